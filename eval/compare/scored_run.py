"""What a comparison needs to know of one run."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tablehand.envs.scene.data import Scene
from tablehand.envs.suites.suite import MAX_EPISODES, episode_id, parse_indexes
from tablehand.errors import InputError
from tablehand.eval.compare.causes import GROUP_OF, GROUPS, cause_of
from tablehand.eval.record import Record
from tablehand.eval.record_reader import Damaged, motion_of, read_record, scene_of
from tablehand.eval.statistics import possible_range
from tablehand.eval.stored_runs import StoredRun
from tablehand.eval.summary import PROTOCOL, summarize
from tablehand.files import fingerprint

_FROM_SUMMARY = (
    *("total_num_tasks", "num_success", "success_rate", "ci95", "first_plan", "by_task", "by_relation"),
    *("num_errors", "num_unjudged", "replies", "tokens", "policy", "versions", *PROTOCOL),
)


@dataclass(frozen=True)
class Played:
    """`key` is the same in two runs if they played this ID with the same objects in the same places."""

    key: tuple[str, str]
    folder: Path
    task: str
    instruction: str
    goals: str
    success: int | None
    outcome: str
    cause: str | None
    actions: int
    seconds: tuple[float, ...]

    @property
    def id(self) -> str:
        return self.key[0]


@dataclass
class ScoredRun:
    """`damaged` has the files that could not be read."""

    run: StoredRun
    played: dict[tuple[str, str], Played] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)
    summary: Record = field(default_factory=dict)

    def note_damage(self, error: Damaged) -> None:
        self.damaged.append(error.path.relative_to(self.run.path).as_posix())


def score(run: StoredRun, tasks: Collection[str] | None = None) -> ScoredRun:
    scored = ScoredRun(run)
    summary = summarize(_records(scored, tasks), (), {"label": "unknown"})
    causes = Counter(each.cause for each in scored.played.values())
    seconds = [wait for each in scored.played.values() for wait in each.seconds]
    pending = _pending(run)
    missing = pending + summary["num_errors"] + sum(name.endswith(".json") for name in scored.damaged)
    scored.summary = {
        "name": run.name,
        **{key: summary[key] for key in _FROM_SUMMARY},
        "strict": summary.get("strict"),
        "possible_range": possible_range(summary["num_success"], summary["total_num_tasks"], missing),
        "num_pending": pending,
        "damaged": scored.damaged,
        "causes": {cause: causes[cause] for cause in GROUP_OF},
        "cause_groups": {group: sum(causes[cause] for cause in members) for group, members in GROUPS.items()},
        "seconds_per_reply": sum(seconds) / len(seconds) if seconds else None,
    }
    return scored


def _records(scored: ScoredRun, tasks: Collection[str] | None) -> Iterator[Record]:
    """One at a time, as a large run's would fill the memory."""
    for folder in scored.run.episodes.values():
        try:
            record = read_record(folder)
            scene = scene_of(record, folder)
        except Damaged as error:
            scored.note_damage(error)
            continue
        if tasks is not None and record["task"] not in tasks:
            continue
        layout = [[item.shape, item.color, *map(float, (*item.at, item.yaw, item.scale))] for item in scene.objects]
        played = Played(
            key=(record["id"], fingerprint(layout)),
            folder=folder,
            task=record["task"],
            instruction=record["instruction"],
            goals=str(scene.goals),
            success=record["task_success"],
            outcome=record["outcome"],
            cause=_cause(scored, record, scene, folder),
            actions=record["num_steps"],
            seconds=tuple(turn["seconds"] for turn in record["turns"]),
        )
        scored.played[played.key] = played
        yield record


def _cause(scored: ScoredRun, record: Record, scene: Scene, folder: Path) -> str | None:
    if record["task_success"] != 0 or record["has_own_judge"]:
        return None
    try:
        return cause_of(record, scene, motion_of(record, folder))
    except Damaged as error:
        # The loss still counts: only losses need their poses, so leaving it out would raise the rate.
        scored.note_damage(error)
        return None


def _pending(run: StoredRun) -> int:
    asked = run.settings.get("episodes")
    if isinstance(named := run.settings.get("indexes"), str):
        with suppress(InputError):
            return sum(episode_id(index) not in run.episodes for index in parse_indexes(named, "indexes", MAX_EPISODES))
    if not isinstance(asked, int):
        return int(not run.episodes)
    # One task's IDs are not the first ones.
    return max(asked - sum(bool(run.settings.get("task")) or int(name) < asked for name in run.episodes), 0)

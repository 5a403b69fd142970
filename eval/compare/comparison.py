"""The form of `comparison.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from pydantic import Field

from tablehand.config import flatten
from tablehand.eval.compare.paired import difference_interval, episodes_needed, holm, mcnemar_p
from tablehand.eval.compare.scored_run import RunScores, ScoredRun
from tablehand.eval.run_folder import RunFolder
from tablehand.records import Record

_UNSHOWN = RunFolder.free_settings - {"model.batch_size"} | {"format_version", "fingerprints.first_scene"}
_PROMPT_TEXT = "fingerprints.prompt"
_PROMPT_SETTINGS = ("prompt.", "n_shots", "suite", "viewpoint")
_MOST_NAMED = 5
_PROTOCOL_NOTES = {
    "rules": ("their rules", "A wrong placement loses only under the strict ones, so the rates do not compare."),
    "viewpoint": ("their viewpoint", "The same word can name another object."),
    "source": ("the source of their episodes", "Their rates are of different scenes."),
}


class Pair(Record):
    """Two runs, on the episodes that both have judged. `difference` is B's rate less A's."""

    a: str
    b: str
    episodes: int
    unpaired_a: int
    unpaired_b: int
    other_instruction: int
    other_goal: int
    both: int
    only_a: int
    only_b: int
    neither: int
    difference: float | None
    ci95: list[float] | None
    p_value: float | None
    p_holm: float | None = None
    episodes_needed: int | None


class Comparison(Record):
    """The result of comparing runs. `path` is the folder that holds its files and its report."""

    format_version: int = 1
    tasks: list[str] | None
    runs: list[RunScores]
    pairs: list[Pair]
    differing_settings: dict[str, list[object]]
    notes: list[str]
    path: Path = Field(exclude=True)


def compare(runs: Sequence[ScoredRun], tasks: list[str] | None, path: Path) -> Comparison:
    pairs = [_pair(a, b) for a, b in combinations(runs, 2)]
    tested = [(pair, pair.p_value) for pair in pairs if pair.p_value is not None]
    for (pair, _), adjusted in zip(tested, holm([p for _, p in tested]), strict=True):
        pair.p_holm = adjusted
    notes = [f"Only these tasks count: {', '.join(tasks)}."] if tasks else []
    notes += _protocol_notes(runs)
    notes += [f"{run.run.name}: {note}" for run in runs for note in _run_notes(run)]
    notes += [f"{pair.a} and {pair.b}: {note}" for pair in pairs for note in _pair_notes(pair)]
    scores, differing = [run.summary for run in runs], _differences(runs)
    return Comparison(tasks=tasks, runs=scores, pairs=pairs, differing_settings=differing, notes=notes, path=path)


def _pair(a: ScoredRun, b: ScoredRun) -> Pair:
    first, second = ({key: each for key, each in run.played.items() if each.success is not None} for run in (a, b))
    shared = [(first[key], second[key]) for key in first if key in second]
    counts = Counter((x.success, y.success) for x, y in shared)
    table = only_a, only_b, episodes = counts[1, 0], counts[0, 1], len(shared)
    return Pair(
        a=a.run.name,
        b=b.run.name,
        episodes=episodes,
        unpaired_a=len(first) - episodes,
        unpaired_b=len(second) - episodes,
        other_instruction=sum(x.instruction != y.instruction for x, y in shared),
        other_goal=sum(x.goals != y.goals for x, y in shared),
        both=counts[1, 1],
        only_a=only_a,
        only_b=only_b,
        neither=counts[0, 0],
        difference=(only_b - only_a) / episodes if episodes else None,
        ci95=list(difference_interval(*table)) if episodes else None,
        p_value=mcnemar_p(only_a, only_b) if episodes else None,
        episodes_needed=episodes_needed(*table),
    )


def _protocol_notes(runs: Sequence[ScoredRun]) -> Iterator[str]:
    for key, (what, consequence) in _PROTOCOL_NOTES.items():
        names = defaultdict[str, list[str]](list)
        for run in (each for each in runs if getattr(each.summary, key)):
            names[str(getattr(run.summary, key))].append(run.run.name)
        if len(names) > 1:
            listed = "; ".join(f"{value} in {_some(own)}" for value, own in names.items())
            yield f"The runs differ in {what}: {listed}. {consequence}"


def _run_notes(run: ScoredRun) -> list[str]:
    summary = run.summary
    pending, errors, unjudged = summary.num_pending, summary.num_errors, summary.num_unjudged
    records, poses = ([each for each in summary.damaged if each.endswith(end)] for end in (".json", ".npz"))
    notes = {
        f"unfinished, and compared on what it has. Episodes not yet played: {pending}. "
        "Wins tend to end sooner than losses, so its rates may be too high.": pending,
        f"episodes that met an outage, and are in no rate: {errors}.": errors,
        f"episodes with no goal, which are in no rate: {unjudged}.": unjudged,
        "its config.yaml is missing or damaged, so its settings and its length are unknown.": not run.run.config,
        f"damaged and skipped: {_some(records)}.": records,
        f"damaged, so these losses count but have no cause: {_some(poses)}.": poses,
    }
    return [note for note, applies in notes.items() if applies]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f", and {more} more that comparison.json names" if more > 0 else "")


def _pair_notes(pair: Pair) -> Iterator[str]:
    shared, left_out = pair.episodes, f"{pair.unpaired_a} and {pair.unpaired_b}"
    if not shared:
        yield "not paired, as no episode has the same scene and a verdict in both. Match suite, split and seed."
    elif pair.unpaired_a or pair.unpaired_b:
        yield f"paired on the {shared} episodes that both have, which leaves out {left_out}."
    if pair.other_goal:
        yield f"paired by scene. The goal differs in {pair.other_goal} of {shared} episodes."
    elif pair.other_instruction:
        yield f"the instruction's words differ in {pair.other_instruction} of {shared} episodes."


def _differences(runs: Sequence[ScoredRun]) -> dict[str, list[object]]:
    """Each setting that is not the same in all runs, with its value in each. Weights and libraries count too."""
    facts = [
        (run.run.config.flat() if run.run.config else {})
        | flatten({"dtype": run.summary.policy.get("dtype"), "versions": run.summary.versions})
        for run in runs
    ]
    keys = dict.fromkeys(key for each in facts for key in each if key not in _UNSHOWN)
    values = {key: [each.get(key) for each in facts] for key in keys}
    differing = {key: own for key, own in values.items() if any(value != own[0] for value in own)}
    # The text's hash is news only where a template was edited under the same settings.
    named = [[value for key, value in each.items() if key.startswith(_PROMPT_SETTINGS)] for each in facts]
    texts = values.get(_PROMPT_TEXT, [None] * len(runs))
    if all(x[1] == y[1] for x, y in combinations(zip(named, texts, strict=True), 2) if x[0] == y[0]):
        differing.pop(_PROMPT_TEXT, None)
    return differing

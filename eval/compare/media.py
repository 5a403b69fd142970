"""The report's `media/`: a folder for each episode, with its pictures and the details that the page loads."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tablehand.envs.scene.camera import Camera
from tablehand.envs.sim.action import Action
from tablehand.eval.compare.ending import ShapeList, ending_of, in_picture
from tablehand.eval.compare.scored_run import Played, ScoredRun
from tablehand.eval.cost import dollars
from tablehand.eval.record import Exchange, TurnRecord
from tablehand.eval.record_reader import Damaged, motion_of, read_record
from tablehand.eval.run_folder import PICTURES
from tablehand.eval.video import VIDEO_NAME
from tablehand.own_files import remove_own

_MEDIA = "media"
_IMAGE_NAME = re.compile(r"turn-[\w-]+\.png")
_FRONT_VIEW = re.compile(r"/turn-\d+\.png$")


def write_media(runs: Sequence[ScoredRun], shapes: ShapeList, out: Path) -> None:
    for earlier in list(out.glob(f"{_MEDIA}/[0-9]*/[0-9]*/")):
        remove_own(earlier, "episode.js", *PICTURES, VIDEO_NAME)
        remove_own(earlier.parent)
    for number, run in enumerate(runs):
        control = str(run.run.config and run.run.config.get("control"))
        shows_the_scene = "other_image" not in control and "blank_images" not in control
        for played in run.played.values():
            _write_episode(played, shows_the_scene, shapes, out, f"{_MEDIA}/{number}/{played.id}")


def _write_episode(played: Played, shows_the_scene: bool, shapes: ShapeList, out: Path, place: str) -> None:
    record, folder, ending = read_record(played.folder, played.scene), out / place, None
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(Damaged):
        ending = ending_of(record, motion_of(record, played.folder), shapes)

    def carried(name: str) -> str | None:
        source = played.folder / name
        if not (name == VIDEO_NAME or _IMAGE_NAME.fullmatch(name)) or not source.is_file():
            return None
        if not (folder / name).exists():
            _link_or_copy(source, folder / name)
        return f"{place}/{name}"

    def exchange(each: Exchange) -> dict[str, object]:
        images = list(filter(None, map(carried, each.images)))
        view = next(filter(_FRONT_VIEW.search, images), None)
        return {"prompt": each.prompt, "reply": each.reply, "reasoning": each.reasoning, "images": images, "view": view}

    turns = [
        {
            **exchange(turn),
            **turn.model_dump(include={"reading", "refusal", "cut_off", "plan", "seconds", "completion_tokens"}),
            "path": _path(turn, record.scene.camera),
            "results": [result.feedback for result in turn.results],
            "calls": list(map(exchange, turn.calls)),
        }
        for turn in record.turns
    ]
    details = {
        "instruction": record.instruction,
        "player": record.policy.label,
        "cost": None if played.cost is None else dollars(played.cost),
        "isModel": record.policy.is_model,
        "verdict": record.verdict,
        "error": record.error,
        "video": carried(VIDEO_NAME),
        "start": turns[0]["view"] if turns and shows_the_scene else None,
        "ending": ending,
        "turns": turns,
    }
    # A script, because a page that is opened from a file may not fetch JSON.
    (folder / "episode.js").write_text(f"showEpisode({json.dumps(place)}, {json.dumps(details)});\n", encoding="ascii")


def _link_or_copy(source: Path, target: Path) -> None:
    """Hard-link a file if possible: a link takes no room, and outlives the run as a copy would."""
    try:
        os.link(source.resolve(), target)
    except OSError:
        shutil.copyfile(source, target)


def _path(turn: TurnRecord, camera: Camera) -> object:
    return in_picture([Action(*action).position for action in turn.plan], camera) if turn.plan else []

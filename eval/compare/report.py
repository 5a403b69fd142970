"""`index.html`, and beside it all that it shows. An episode's details are a file that loads when it is opened."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import jinja2

from tablehand.envs.scene.camera import Camera
from tablehand.envs.sim.action import Action
from tablehand.eval.compare.causes import GROUP_OF, GROUPS
from tablehand.eval.compare.comparison import Comparison
from tablehand.eval.compare.scored_run import Played, ScoredRun
from tablehand.eval.compare.tables import range_text, rate_text, spoken, tables
from tablehand.eval.record import Exchange
from tablehand.eval.record_reader import read_record
from tablehand.eval.run_folder import PICTURES
from tablehand.eval.video import VIDEO_NAME
from tablehand.files import write_text
from tablehand.own_files import remove_own
from tablehand.text import printable

REPORT, MEDIA = "index.html", "media"
_PAGE = Path(__file__).with_name("page")
_IMAGE_NAME = re.compile(r"turn-[\w-]+\.png")
_FRONT_VIEW = re.compile(r"/turn-\d+\.png$")


def write_report(comparison: Comparison, runs: Sequence[ScoredRun], out: Path) -> None:
    for earlier in list(out.glob(f"{MEDIA}/[0-9]*/[0-9]*/")):
        remove_own(earlier, "episode.js", *PICTURES, VIDEO_NAME)
        remove_own(earlier.parent)
    for number, run in enumerate(runs):
        for played in run.played.values():
            _write_episode(played, out, f"{MEDIA}/{number}/{played.id}")
    for name in "report.css", "report.js":
        shutil.copyfile(_PAGE / name, out / name)
    jinja = jinja2.Environment(loader=jinja2.FileSystemLoader(_PAGE), autoescape=True, undefined=jinja2.StrictUndefined)
    jinja.filters |= {"spoken": spoken, "rate_text": rate_text, "range_text": range_text}
    page = jinja.get_template("index.html.j2").render(
        dict(comparison), tables=tables(comparison), groups=GROUPS, grid=_grid(runs)
    )
    write_text(out / REPORT, printable(page))


def _grid(runs: Sequence[ScoredRun]) -> dict[str, object]:
    """A row for each scene: runs that played other scenes under one ID do not share it."""
    keys = dict.fromkeys(key for run in runs for key in run.played)
    rows = []
    for key in sorted(keys, key=lambda key: (len(key[0]), key[0])):
        cells = [run.played.get(key) for run in runs]
        first = next(filter(None, cells))
        rows.append([first.id, first.task, first.instruction, [each and [each.success, each.cause] for each in cells]])
    return {"runs": [run.run.name for run in runs], "groupOf": GROUP_OF, "rows": rows}


def _write_episode(played: Played, out: Path, place: str) -> None:
    record, folder = read_record(played.folder), out / place
    folder.mkdir(parents=True, exist_ok=True)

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
            "path": [_in_picture(Action(*action), record.scene.camera) for action in turn.plan or ()],
            "results": [result.feedback for result in turn.results],
            "calls": list(map(exchange, turn.calls)),
        }
        for turn in record.turns
    ]
    details = {
        "instruction": record.instruction,
        "player": record.policy.label,
        "isModel": record.policy.is_model,
        "verdict": record.verdict,
        "error": record.error,
        "video": carried(VIDEO_NAME),
        "turns": turns,
    }
    # A script, because a page that is opened from a file may not fetch JSON.
    (folder / "episode.js").write_text(f"showEpisode({json.dumps(place)}, {json.dumps(details)});\n", encoding="ascii")


def _link_or_copy(source: Path, target: Path) -> None:
    """A hard link takes no room, and outlives the run as a copy would."""
    try:
        os.link(source.resolve(), target)
    except OSError:
        shutil.copyfile(source, target)


def _in_picture(action: Action, camera: Camera) -> list[float]:
    """Column and row, in percent of the picture."""
    column, row = camera.project(action.position).tolist()
    return [round(100 * column / camera.width, 2), round(100 * row / camera.height, 2)]

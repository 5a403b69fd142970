"""`tablehand qa`: a model's scores on a file of questions."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tablehand.agent.models.training_record import RECORD_FILE, folder_of, training_record
from tablehand.cli.model_source import source_fingerprint
from tablehand.cli.models import make_asker
from tablehand.cli.overrides import Settings, Variant
from tablehand.errors import InputError, unknown
from tablehand.files import file_fingerprint
from tablehand.recipe.samples import DataSet
from tablehand.recipe.scoring.exam import SCORES_FILE, Exam, ExamFolder, Grounding, sit
from tablehand.recipe.scoring.study import MEASURES, STUDY_FILES, Entry, percent, table, write_radar, write_study
from tablehand.terminal import Bar, say, say_table
from tablehand.text import one_line


def prepare(settings: Settings) -> Callable[[], int]:
    data = DataSet(Path(settings["data"]).expanduser())
    exam = Exam(data, settings["samples"], settings["images"], settings["circular"], _grounding(settings))
    asker, total = make_asker(settings["model"], settings["seed"]), exam.check()["questions"]
    fingerprints = {"data": exam.data.fingerprint, "training": _training_fingerprint(asker.label)}
    fingerprints |= source_fingerprint(settings["model"]["_target_"])
    folder = ExamFolder(Path(settings["out"]), {"command": "qa", **settings, "fingerprints": fingerprints})
    folder.check()

    def execute() -> int:
        with folder, Bar("Questions", total) as bar:
            scores = sit(exam, asker, folder, bar.advance)
            write_radar([Entry(scores["model"]["label"], scores)], folder.path)
        _say_scores(scores)
        say(f"Saved in {folder.path}")
        return 0

    return execute


def _grounding(settings: Settings) -> Grounding | None:
    if settings["perception"] not in ("none", "rgbd"):
        raise unknown("perception", settings["perception"], ("none", "rgbd"))
    if settings["perception"] == "none":
        if settings["marks"] is not None or settings["views"] is not None:
            raise InputError("marks and views belong to the scene's description. Add perception=rgbd.")
        return None
    if not settings["images"]:
        raise InputError("perception=rgbd describes the images, and images=false has none. Leave out one of them.")
    # Late, so that plain questions need none of perception's libraries.
    from tablehand.recipe.grounding import Gr3dGrounding

    return Gr3dGrounding(settings["marks"] or "ids", settings["views"])


def sweep_files(runs: Sequence[Settings], varied: Sequence[str]) -> Sequence[str]:
    return STUDY_FILES if len(runs) > 1 else ()


def conclude_sweep(runs: Sequence[Variant], root: Path) -> None:
    if len(runs) > 1:
        report([Entry(run.name, stored_scores(Path(run.settings["out"]))) for run in runs], runs[0].varied, root)


def stored_scores(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / SCORES_FILE).read_bytes()))


def report(entries: Sequence[Entry], varied: Sequence[str], root: Path) -> None:
    headings, *rows = table(entries)
    say("\n=== In percent, with 95% intervals. By capability (questions): chance-adjusted accuracy ===")
    say_table(headings, rows)
    say(f"Saved {', '.join(path.name for path in write_study(entries, varied, root))} in {root}")


def _training_fingerprint(name: str) -> str | None:
    """Replies that are all in need no model, so a folder that was trained anew would otherwise go unnoticed."""
    return file_fingerprint(folder_of(name) / RECORD_FILE) if training_record(name) else None


def _say_scores(scores: Mapping[str, Any]) -> None:
    overall = scores["all"]
    measures = [key for key in MEASURES if overall[key]]
    sections = [
        [[name, str(row["questions"]), *(percent(row[key]) for key in measures)] for name, row in section.items()]
        for section in ({"all": overall}, scores["by_capability"], scores["by_kind"])
        if len(section) > 1 or "all" in section
    ]
    say(f"\nAnswered by: {one_line(scores['model']['label'], 200)}" + ("" if scores["images"] else ", without images"))
    say_table(["", "Questions", *(MEASURES[key] for key in measures)], *sections)
    say("In percent, with 95% intervals. Adjusted is 0 at chance. MRA is mean relative accuracy, for numbers.")
    cut_off = f" {scores['cut_off']} met model.max_tokens." if scores["cut_off"] else ""
    say(f"Replies with no clear answer, scored as wrong: {overall['unreadable']}.{cut_off}")
    for limit, count in scores["stopped_by"].items():
        say(f"Of these, stopped by the server's {limit.replace('_', ' ')}: {count}.")
    if scores["without_scene"]:
        say(f"Asked without a description, as no supporting plane was found: {scores['without_scene']}.")
    for what, count in scores["data"]["not_asked"].items():
        say(f"Not asked: {count:,} {what}.")

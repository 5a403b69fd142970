"""The eight benchmarks of SenseNova-SI, and how a file is recognised as one of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tablehand.errors import InputError
from tablehand.recipe.scoring.benchmarks.cells import Cells, first_given
from tablehand.recipe.scoring.benchmarks.rows import Rows
from tablehand.recipe.words import composed
from tablehand.text.escaping import one_line

SUFFIXES = (".tsv", ".csv")
VSI_NUMBERS = ("object_counting", "object_abs_distance", "object_size_estimation", "room_size_estimation")
VSI_DIRECTIONS = tuple(f"object_rel_direction_{level}" for level in ("easy", "medium", "hard"))
_VSI_CHOICES = ("object_rel_distance", *VSI_DIRECTIONS, "route_planning", "obj_appearance_order")


class Form(NamedTuple):
    """A prompt's layout: `opening`, the question, `heading`, the options with `between` them, and `closing`."""

    opening: str
    heading: str
    label: str
    between: str
    closing: str


# No sentence says "right" for correct, since it is often an option.
_LETTER = "Reply with only the letter of your choice"
_STANDARD = Form("Question: ", "\nOptions:\n", "{}. ", "\n", "\nChoose the correct one of these options.")
_SITE = Form("Question: ", "\nOptions:\n", "{}: ", "\n", f"\n{_LETTER}. The correct option is:")
_MINDCUBE = (
    "[Task]\nThe images show one scene from several viewpoints. Work out how its objects are arranged.\n"
    "[Answer Instruction]\nChoose exactly one option, and write nothing but its letter and text between tags, as in "
    "<answer>B. The lamp</answer>.\n[Question]\n"
)
NUMBER_CLOSING = "\nReply with only one number, which may have decimals."


@dataclass(frozen=True)
class Benchmark:
    """A benchmark. `files` are the stems of EASI's, which `pattern` finds in a name without its punctuation.

    `categories` are the values of the column `grouped_by`. `repository` has the images or videos that rows link to.
    """

    title: str
    files: tuple[str, ...]
    pattern: str
    categories: Sequence[str]
    form: Form = _STANDARD
    video_opening: str = ""
    grouped_by: str = "category"
    measure: Literal["accuracy", "mean_over_types", "chance_adjusted", "circular"] = "accuracy"
    repository: str | None = None

    def category(self, cells: Cells) -> str:
        given = one_line(composed(first_given(cells, self.grouped_by, "category", "question_type", "sub_task")), 200)
        return next((name for name in self.categories if name.lower() == given.lower()), given or "general")

    def is_named_by(self, path: Path) -> bool:
        return bool(re.search(self.pattern, re.sub(r"[\W_]", "", path.stem.lower())))


def _each(text: str, prefix: str = "") -> list[str]:
    return [prefix + name for name in text.split(", ")]


BENCHMARKS = {
    "vsi": Benchmark(
        "VSI-Bench",
        ("VSI-Bench",),
        "vsibench|^vsi$",
        (*VSI_NUMBERS, *_VSI_CHOICES),
        Form("", "\n", "{}. ", "\n", f"\n{_LETTER}."),
        video_opening="The images are frames from one video.\n",
        grouped_by="question_type",
        measure="mean_over_types",
        repository="nyu-visionx/VSI-Bench",
    ),
    "mmsi": Benchmark(
        "MMSI-Bench",
        ("MMSIBench_wo_circular",),
        "mmsibench|^mmsi$",
        _each("Cam-Cam, Obj-Obj, Reg-Reg, Cam-Obj, Obj-Reg, Cam-Reg", "Pos-")
        + _each("Attr-Meas, Attr-Appr, Motion-Cam, Motion-Obj, MSR"),
        Form("", "\nOptions: ", "{}: ", ", ", f"\n{_LETTER}, between backticks."),
    ),
    "mindcube": Benchmark(
        "MindCube",
        ("MindCubeBench_tiny_raw_qa",),
        "mindcube",
        _each("rotation, among, around"),
        Form(_MINDCUBE, " ", "{}. ", " ", ""),
        repository="MLL-Lab/MindCube",
    ),
    "viewspatial": Benchmark(
        "ViewSpatial",
        ("ViewSpatialBench",),
        "viewspatial",
        _each("Relative Direction, Object View Orientation", "Camera perspective - ")
        + _each(
            "Object View Orientation, Relative Direction, Scene Simulation Relative Direction", "Person perspective - "
        ),
        Form("Question: ", "\nChoices: ", "{}. ", "\n", "\nGive nothing but the option that fits.\nAnswer:"),
        grouped_by="question_type",
        repository="lidingm/ViewSpatial-Bench",
    ),
    "site": Benchmark(
        "SITE",
        ("SiteBenchImage", "SiteBenchVideo"),
        "^sitebench|^site(image|video)?$",
        _each(
            "counting & existence, object localization & positioning, 3d information understanding, "
            "multi-view & cross-image reasoning, spatial relationship reasoning, movement prediction & navigation"
        ),
        _SITE,
        video_opening="The question below is about this video. Pick the option that fits best, and give its letter.\n",
        measure="chance_adjusted",
        repository="franky-veteran/SITE-Bench",
    ),
    "blink": Benchmark(
        "BLINK",
        ("BLINK",),
        "^blink",
        _each(
            "Art_Style, Counting, Forensic_Detection, Functional_Correspondence, IQ_Test, Jigsaw, "
            "Multi-view_Reasoning, Object_Localization, Relative_Depth, Relative_Reflectance, "
            "Semantic_Correspondence, Spatial_Relation, Visual_Correspondence, Visual_Similarity"
        ),
    ),
    "3dsr": Benchmark(
        "3DSRBench",
        ("3DSRBench",),
        "3dsr",
        _each("height_higher, location_above, location_closer_to_camera, location_next_to")
        + _each("closer_to, facing, parallel, same_direction, viewpoint_towards_object", "multi_object_")
        + _each("in_front_of, on_the_left, viewpoint", "orientation_"),
        measure="circular",
    ),
    "embspatial": Benchmark(
        "EmbSpatial",
        ("EmbSpatialBench",),
        "embspatial",
        _each("mp3d, ai2thor, scannet"),
        _SITE,
        grouped_by="data_source",
    ),
    # Any other multiple-choice file of VLMEvalKit's form.
    "other": Benchmark("Other benchmark", (), "(?!)", ()),
}


def tables_in(folder: Path) -> list[Path]:
    return sorted(table for table in folder.iterdir() if table.suffix.lower() in SUFFIXES and table.name[0] != ".")


def files_of(path: Path, name: str | None) -> list[Path]:
    """The file itself, or a folder's files of one benchmark. Only SITE has two."""
    if not path.is_dir():
        return [path]
    tables = tables_in(path)
    named = {key: list(filter(benchmark.is_named_by, tables)) for key, benchmark in BENCHMARKS.items()}
    named = {key: found for key, found in named.items() if found}
    if name is None and len(named) > 1:
        raise InputError(f"{path} has several benchmarks. Add benchmark=NAME, or -m benchmark={','.join(named)}")
    if (name := name or next(iter(named), None)) in named:
        tables = [table for table in tables if table.stem in BENCHMARKS[name].files] or named[name]
        if len(tables) == 1 or tuple(table.stem for table in tables) == BENCHMARKS[name].files:
            return tables
    elif len(tables) == 1 and not named:
        return tables
    listed = one_line(", ".join(table.name for table in tables), 300) or "no .tsv file"
    raise InputError(f"Cannot tell which file of {path} to ask: it has {listed}. Name the file itself.")


def recognise(rows: Rows) -> str:
    """The benchmark that a file's name gives, or else its categories."""
    named = [key for key, benchmark in BENCHMARKS.items() if benchmark.is_named_by(rows.path)]
    fitting = [key for key in BENCHMARKS if _fits(key, rows)]
    found = [key for key in named if key in fitting] or named + fitting
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"benchmark={key}" for key in found)
        raise InputError(f"The name and the rows of {rows.path} point to different benchmarks. Add {choices}.")
    raise InputError(
        f"Neither the name nor the categories of {rows.path} say which benchmark it is, and each has its own prompt "
        f"and measure. Add benchmark=NAME, with one of: {', '.join(BENCHMARKS)}."
    )


def _fits(key: str, rows: Rows) -> bool:
    benchmark = BENCHMARKS[key]
    # Benchmarks on single images have borrowed VSI-Bench's types.
    if key == "vsi" and not any(entry.video for entry in rows.entries.values()):
        return False
    categories = (benchmark.category(entry.cells) for entry in rows.entries.values())
    return benchmark.grouped_by in rows.columns and all(category in benchmark.categories for category in categories)

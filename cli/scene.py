"""`tablehand scene`: the objects in RGB-D images, as annotated pictures and text, and a model's answer about them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
import shapely
from pydantic import model_validator

from tablehand.agent.models.config import QuestionModel
from tablehand.agent.models.interface import Model, Outage, generate
from tablehand.config import CommandConfig, optional, setting
from tablehand.envs.scene_file import MAX_INSTRUCTION_CHARS
from tablehand.errors import InputError, TablehandError
from tablehand.perception.gr3d.analysis import (
    Description,
    Segmenter,
    SurfaceKind,
    analyse,
    analyse_to_scale,
    is_doubtful,
    remembering,
)
from tablehand.perception.gr3d.arrangement import one_arrangement
from tablehand.perception.gr3d.capture.arrays import MAX_VIEWS, named_unit
from tablehand.perception.gr3d.capture.poses import Convention, fitting_views
from tablehand.perception.gr3d.capture.reading import USUAL_VIEWS, Selection, read_views
from tablehand.perception.gr3d.table.model_segmenter import named_segmenter
from tablehand.perception.gr3d.view import View
from tablehand.prompts import references
from tablehand.prompts.prompter import Prompt
from tablehand.recipe.scoring.config import SceneMarks
from tablehand.storage.files import as_json, replacing, write_text
from tablehand.storage.folders import OutputFolder
from tablehand.storage.own_files import delete_own
from tablehand.storage.records import Record
from tablehand.text.escaping import one_line
from tablehand.text.terminal import Bar, note, say, say_table
from tablehand.text.thinking import without_thinking

FORMAT_VERSION = 1
_ANSWER, _PICTURE = "answer.json", "{}-annotated.png"
_PIXEL = re.compile(r"[\[(\s]*([0-9]{1,6})[\s,]+([0-9]{1,6})[\])\s]*")


class SceneConfig(CommandConfig):
    command = "scene"
    capture: str = setting(..., "a folder of colour and depth images and their cameras; one such image; or an .npz")
    frames: str | None = setting(None, "use only these of the folder's views, as in A+B")
    views: int | None = setting(None, f"thin the frames to this (default: {USUAL_VIEWS}, or all named)", 1, MAX_VIEWS)
    surface: SurfaceKind = setting("auto", "what the objects are measured from: a table, or a room's floor")
    depth_unit: str = setting("auto", "m, cm, mm, or the metres in one unit")
    poses: Literal["auto", Convention] = optional("the camera's axes; _inverse for world to camera", default="auto")
    known_height: float | None = setting(None, "the tallest object's, in centimetres, which sets the scale", 1, 300)
    known_at: str | None = setting(None, "COLUMN,ROW in the first view: known_height is that of the object there")
    segmenter: str = setting("auto", "masks if any, or else Segment Anything; builtin; masks; or a model's ID")
    marks: SceneMarks = setting("ids", "what ties the description to the images")
    question: str | None = setting(None, "ask a model about the scene")
    model: QuestionModel = setting(None, "who answers it (default: hf)", validate_default=True)
    seed: int = setting(0, "for a model.temperature above 0")

    @property
    def known_pixel(self) -> tuple[int, int] | None:
        return (int(found[1]), int(found[2])) if (found := _PIXEL.fullmatch(self.known_at or "")) else None

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.question is not None and not 0 < len(self.question.strip()) <= MAX_INSTRUCTION_CHARS:
            raise InputError(f"The question must be text of 1 to {MAX_INSTRUCTION_CHARS} characters.")
        if self.marks == "description" and not self.question:
            raise InputError("marks=description has a model describe the images before it answers. Add question=TEXT.")
        if self.known_at is not None and not (self.known_height and self.known_pixel):
            raise InputError("known_at is a column and a row, and needs known_height: known_height=21 known_at=496,238")
        return self


class SurfaceRecord(Record):
    kind: str = "table"
    outline: list[list[float]]
    area: int


class SceneFile(Record):
    """The form of `scene.json`, in centimetres. `poses` has each view's matrix from camera to world."""

    format_version: int = FORMAT_VERSION
    surface: SurfaceRecord
    poses: dict[str, list[list[float]]]


class AnswerFile(Record):
    format_version: int = FORMAT_VERSION
    question: str
    description: str | None
    reply: str
    model: str


class SceneFolder(OutputFolder):
    outputs = ("prompt.txt", "objects.json", "scene.json")
    occasional_outputs = (_ANSWER, _PICTURE.format("*"))


def prepare(config: SceneConfig) -> Callable[[], None]:
    folder, path = SceneFolder(config), Path(config.capture).expanduser()
    folder.check()
    selection = Selection(config.frames.split("+") if config.frames else None, config.views, bool(config.known_at))
    views = read_views(path, selection, named_unit(config.depth_unit), config.known_height is None, config.segmenter)
    folder.will_write(folder.path / _PICTURE.format(view.name) for view in views)
    folder.will_write([folder.path / _ANSWER] if config.question else [])
    folder.check_outputs()

    def execute() -> None:
        scene, question = _analysed(views, path, config), config.question
        pictures, text = references.pictures(scene, config.marks), references.reference_text(scene, config.marks)
        prompt = Prompt((*pictures, f"\n{text}" + (f"\n\n{question}" if question else "")))
        with folder:
            with folder.writing():
                _write(scene, prompt, folder)
            _say_objects(scene)
            if question:
                _answer(config, prompt, question, folder, scene.surface.is_floor)
        say(f"Saved in {folder.path}")

    return execute


def _analysed(views: Sequence[View], path: Path, config: SceneConfig) -> Description:
    segmenter = named_segmenter(config.segmenter, has_masks=views[0].labels is not None)
    # The views may be analysed a second time, without some of them.
    segmenter = remembering(segmenter) if segmenter else None
    try:
        scene = _of_one_arrangement(fitting_views(views, config.poses), segmenter, config)
        if config.known_at and scene.views[0].name != views[0].name:
            raise InputError(f"known_at is a pixel of the view {views[0].name}, which does not fit the others")
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    if config.surface == "auto" and config.known_height is None and is_doubtful(scene):
        note(
            "No floor was found, and the plane that was taken for a table may be a wall. Add views that show the "
            "floor. If it is a table, surface=table says so."
        )
    return scene


def _of_one_arrangement(views: Sequence[View], segmenter: Segmenter | None, config: SceneConfig) -> Description:
    scene, kept = _found_in(views, segmenter, config), views
    while len(kept) > 1 and len(numbers := one_arrangement(scene, keeps_first=bool(config.known_at))) < len(kept):
        kept = [kept[number] for number in numbers]
        scene = _found_in(kept, segmenter, config)
    if len(kept) < len(views):
        note(
            "The views disagree: things were moved, some poses are wrong, or some do not show the table. "
            f"The description is of one arrangement, from {len(kept)} of the {len(views)}: "
            f"{one_line(', '.join(view.name for view in kept), 200)}. frames=A+B chooses others."
        )
    return scene


def _found_in(views: Sequence[View], segmenter: Segmenter | None, config: SceneConfig) -> Description:
    with Bar("Finding the objects", len(views) + 1) as bar:
        bar.draw(0)
        if config.known_height is None:
            scene = analyse(views, segmenter, config.surface, bar.advance)
        else:
            height, pixel = config.known_height / 100, config.known_pixel
            scene = analyse_to_scale(views, height, pixel, segmenter, config.surface, bar.advance)
        bar.advance()
    return scene


def _write(scene: Description, prompt: Prompt, folder: OutputFolder) -> None:
    out = folder.path
    delete_own([out / _ANSWER, *out.glob(_PICTURE.format("*"))])
    folder.write_config()
    write_text(out / "prompt.txt", prompt.text + "\n")
    write_text(out / "objects.json", as_json(references.object_records(scene)))
    corners = np.round(100 * shapely.get_coordinates(scene.surface.outline)[:-1], 1).tolist()
    surface = SurfaceRecord(kind=scene.surface.kind, outline=corners, area=round(10_000 * scene.surface.outline.area))
    poses = {view.name: references.pose_in_centimetres(view).round(4).tolist() for view in scene.views}
    write_text(out / "scene.json", as_json(SceneFile(surface=surface, poses=poses)))
    for view, picture in zip(scene.views, prompt.images, strict=True):
        with replacing(out / _PICTURE.format(view.name)) as partial:
            picture.save(partial)


def _say_objects(scene: Description) -> None:
    objects = references.object_records(scene)
    rows = [[str(each.id), each.type, str(each.center), str(each.lengths), str(each.yaw)] for each in objects]
    say_table(["ID", "Type", "Centre (cm)", "Lengths (cm)", "Yaw"], rows)
    where = "floor. For a table in the room alone, add surface=table" if scene.surface.is_floor else "surface"
    say(f"Objects: {len(rows)}, on {scene.surface.outline.area:.2f} square metres of {where}.")


def _answer(config: SceneConfig, prompt: Prompt, question: str, folder: OutputFolder, is_room: bool) -> None:
    model, description = config.model.load(), None
    if config.marks == "description":
        description = _ask(model, config, Prompt((*prompt.images, f"\n{references.describe(is_room)}")))
        text = str(prompt.parts[-1]).removesuffix(question).strip()
        prompt = Prompt((f"{text}\n\n{references.described(description)}\n\n{question}",))
    reply = _ask(model, config, prompt)
    label = config.model.label if getattr(model, "is_model", True) else f"scripted {config.model.label} (no model)"
    answer = AnswerFile(question=question, description=description, reply=reply, model=label)
    with folder.writing():
        write_text(folder.path / "prompt.txt", prompt.text + "\n")
        write_text(folder.path / _ANSWER, as_json(answer))
    say(f"\nAnswered by {one_line(label, 200)}:" + "".join(f"\n  | {line}" for line in reply.splitlines()))


def _ask(model: Model, config: SceneConfig, prompt: Prompt) -> str:
    (reply,) = generate(model, [config.model.request(prompt.parts, config.seed, "")])
    if isinstance(reply, Outage):
        raise TablehandError(f"The description is saved, but the model gave no reply: {reply.reason}")
    if reply.stopped_by:
        raise TablehandError(f"The description is saved, but the reply met a limit: {reply.stopped_by}.")
    if reply.cut_off and not without_thinking(reply.text).strip():
        raise TablehandError(
            "The description is saved, but the reply met model.max_tokens before any answer. Raise it."
        )
    if reply.cut_off:
        note("The reply met model.max_tokens.")
    return reply.text

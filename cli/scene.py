"""`tablehand scene`: the objects in RGB-D images, as annotated pictures and text, and a model's answer about them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import shapely

from tablehand.agent.models import Model, Outage, Request
from tablehand.agent.models.interface import generate, seed_for
from tablehand.cli.models import make_asker
from tablehand.cli.overrides import Settings
from tablehand.envs.scene_file import MAX_INSTRUCTION_CHARS
from tablehand.errors import InputError, TablehandError, check_range
from tablehand.files import as_json, write_text
from tablehand.folders import OutputFolder
from tablehand.own_files import check_replaceable, own_json
from tablehand.perception.gr3d.analysis import Description, analyse, analyse_to_scale, stray_views
from tablehand.perception.gr3d.arrays import named_unit
from tablehand.perception.gr3d.capture import Folder, ReadOptions, frame_name
from tablehand.perception.gr3d.model_segmenter import labelled
from tablehand.perception.gr3d.reconstruction import read_reconstruction
from tablehand.perception.gr3d.view import View
from tablehand.prompts import references
from tablehand.prompts.prompter import Prompt
from tablehand.recipe.asking import Asker
from tablehand.terminal import note, say, say_table
from tablehand.text import one_line

FORMAT_VERSION = 1
_ANSWER = "answer.json"


class SceneFolder(OutputFolder):
    """All of it is derived, so any later description may take its place."""

    work = ()


def prepare(settings: Settings) -> Callable[[], int]:
    marks, question = references.checked_marks(settings["marks"]), settings["question"]
    if question is not None and not 0 < len(question.strip()) <= MAX_INSTRUCTION_CHARS:
        raise InputError(f"The question must be text of 1 to {MAX_INSTRUCTION_CHARS} characters.")
    if marks == "description" and not question:
        raise InputError("marks=description has a model describe the images before it answers. Add question=TEXT.")
    asker = make_asker(settings["model"], settings["seed"])
    folder = SceneFolder(Path(settings["out"]), {"command": "scene", **settings})
    folder.check()
    path, pixel = Path(settings["capture"]).expanduser(), _known_pixel(settings)
    views = _views(path, settings)

    def execute() -> int:
        scene = _analysed(views, path, settings, pixel)
        pictures, text = references.pictures(scene, marks), references.reference_text(scene, marks)
        prompt = Prompt((*pictures, f"\n{text}" + (f"\n\n{question}" if question else "")))
        with folder:
            with folder.writing():
                _write(scene, prompt, folder)
            _say_objects(scene)
            if question:
                _answer(asker, prompt, question, marks, folder)
        say(f"Saved in {folder.path}")
        return 0

    return execute


def _known_pixel(settings: Settings) -> tuple[int, int] | None:
    height, text = settings["known_height"], settings["known_at"]
    if height is not None:
        check_range("known_height, in centimetres,", height, 1, 300)
    if text is None:
        return None
    if height is None or not (found := re.fullmatch(r"[\[(\s]*([0-9]{1,6})[\s,]+([0-9]{1,6})[\])\s]*", text)):
        raise InputError("known_at is a column and a row, and goes with known_height: known_height=21 known_at=496,238")
    return int(found[1]), int(found[2])


def _views(path: Path, settings: Settings) -> list[View]:
    unit, has_height = named_unit(settings["depth_unit"]), settings["known_height"] is not None
    names = settings["frames"] and settings["frames"].split("+")
    if path.suffix.lower() == ".npz":
        if names or settings["segmenter"] == "masks":
            raise InputError("frames and segmenter=masks are for a folder of images. Leave them out.")
        views = read_reconstruction(path)
        if not (unit or has_height):
            raise InputError(f"A reconstruction has no scale, so {path} needs known_height=CM, or else depth_unit.")
        return [view.scaled(unit or 1) for view in views]
    folder = Folder(path.parent if path.is_file() else path)
    images = folder.frames([frame_name(path)] if path.is_file() else names)
    has_masks = settings["segmenter"] == "auto" and any(folder.beside(image, "mask") for image in images)
    return folder.views(images, ReadOptions(unit, not has_height, has_masks or settings["segmenter"] == "masks"))


def _analysed(views: Sequence[View], path: Path, settings: Settings, pixel: tuple[int, int] | None) -> Description:
    if settings["segmenter"] not in ("auto", "builtin", "masks"):
        views = labelled(views, settings["segmenter"])
    try:
        height = settings["known_height"]
        scene = analyse(views) if height is None else analyse_to_scale(views, height / 100, pixel)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    if strays := stray_views(scene):
        note(
            f"These views hardly show the surface that the others do: {one_line(', '.join(strays), 200)}. "
            "Check that each pose takes the camera to the world, in metres."
        )
    return scene


def _write(scene: Description, prompt: Prompt, folder: SceneFolder) -> None:
    out = folder.path
    described = own_json(out / "scene.json").get("poses", ())
    earlier = {path for path in out.iterdir() if path.name in {f"{name}-annotated.png" for name in described}}
    earlier |= {out / _ANSWER} if own_json(out / _ANSWER) else set()
    pictures = [out / f"{view.name}-annotated.png" for view in scene.views]
    check_replaceable({*pictures, *[out / _ANSWER] * bool(folder.settings["question"])} - earlier)
    for path in earlier:
        path.unlink()
    folder.write_config()
    write_text(out / "prompt.txt", prompt.text + "\n")
    write_text(out / "objects.json", as_json(references.object_records(scene)))
    outline = scene.surface.outline
    surface = {
        "outline": np.round(100 * shapely.get_coordinates(outline)[:-1], 1).tolist(),
        "area": round(10_000 * outline.area),
    }
    poses = {view.name: references.pose_in_centimetres(view).round(4).tolist() for view in scene.views}
    write_text(out / "scene.json", as_json({"format_version": FORMAT_VERSION, "surface": surface, "poses": poses}))
    # Last, so that scene.json names every picture that is ours.
    for path, picture in zip(pictures, prompt.images, strict=True):
        picture.save(path)


def _say_objects(scene: Description) -> None:
    rows = [
        [str(each.id), each.type, str(each.center), str(each.lengths), str(each.yaw)]
        for each in references.object_records(scene)
    ]
    say_table(["ID", "Type", "Centre (cm)", "Lengths (cm)", "Yaw"], rows)
    say(f"Objects: {len(rows)}, on {scene.surface.outline.area:.2f} square metres of surface.")


def _answer(asker: Asker, prompt: Prompt, question: str, marks: str, folder: SceneFolder) -> None:
    model, description = asker.load(), None
    if marks == "description":
        description = _ask(model, asker, Prompt((*prompt.images, f"\n{references.DESCRIBE}")))
        text = str(prompt.parts[-1]).removesuffix(question).strip()
        prompt = Prompt((f"{text}\n\n{references.described(description)}\n\n{question}",))
    reply = _ask(model, asker, prompt)
    label = asker.label if getattr(model, "is_model", True) else f"scripted {asker.label} (no model)"
    answer = {"question": question, "description": description, "reply": reply, "model": label}
    with folder.writing():
        write_text(folder.path / "prompt.txt", prompt.text + "\n")
        write_text(folder.path / _ANSWER, as_json({"format_version": FORMAT_VERSION, **answer}))
    say(f"\nAnswered by {one_line(label, 200)}:" + "".join(f"\n  | {line}" for line in reply.splitlines()))


def _ask(model: Model, asker: Asker, prompt: Prompt) -> str:
    (reply,) = generate(model, [Request(prompt.parts, asker.max_tokens, asker.temperature, seed_for(asker.seed, ""))])
    if isinstance(reply, Outage):
        raise TablehandError(f"The description is saved, but the model gave no reply: {reply.reason}")
    if reply.stopped_by:
        raise TablehandError(f"The description is saved, but the reply met a limit: {reply.stopped_by}.")
    if reply.cut_off:
        note("The reply met model.max_tokens.")
    return reply.text

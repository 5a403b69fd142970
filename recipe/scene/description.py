"""From a capture's files to its objects, and to the prompt that describes them."""

from collections.abc import Sequence

from tablehand.errors import InputError
from tablehand.perception.gr3d.analysis import (
    Description,
    Segmenter,
    analyse,
    analyse_to_scale,
    is_doubtful,
    remembering,
)
from tablehand.perception.gr3d.arrangement import one_arrangement
from tablehand.perception.gr3d.capture.arrays import named_unit
from tablehand.perception.gr3d.capture.poses import fitting_views
from tablehand.perception.gr3d.capture.reading import Selection, read_views
from tablehand.perception.gr3d.pretrained import named_segmenter
from tablehand.perception.gr3d.view import View
from tablehand.prompts import references
from tablehand.prompts.prompter import Prompt
from tablehand.recipe.scene.config import SceneConfig
from tablehand.text.escaping import one_line
from tablehand.text.terminal import Bar, note


def read_capture(config: SceneConfig) -> Sequence[View]:
    """The views of the capture that the settings choose."""
    selection = Selection(config.frames.split("+") if config.frames else None, config.views, bool(config.known_at))
    needs_unit = config.known_height is None
    return read_views(config.capture_path, selection, named_unit(config.depth_unit), needs_unit, config.segmenter)


def scene_prompt(scene: Description, config: SceneConfig) -> Prompt:
    """The annotated pictures, the text that lists the objects, and the question if there is one."""
    text = references.reference_text(scene, config.marks)
    if config.question:
        text += f"\n\n{config.question}"
    return Prompt((*references.pictures(scene, config.marks), f"\n{text}"))


def find_objects(views: Sequence[View], config: SceneConfig) -> Description:
    """The surface and the objects in these views. Views that disagree with the others are left out."""
    segmenter = named_segmenter(config.segmenter, views[0].labels is not None, config.detector, config.seat_detector)
    # The views may be analysed a second time, without some of them.
    segmenter = remembering(segmenter) if segmenter else None
    try:
        scene = _of_one_arrangement(fitting_views(views, config.poses), segmenter, config)
        if config.known_at and scene.views[0].name != views[0].name:
            raise InputError(f"known_at is a pixel of the view {views[0].name}, which does not fit the others")
    except InputError as error:
        raise InputError(f"{config.capture_path}: {error}.") from None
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

"""The settings of `tablehand scene`."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from tablehand.agent.models.config import QuestionModel
from tablehand.config import CommandConfig, optional, setting
from tablehand.envs.scene_file import MAX_INSTRUCTION_CHARS
from tablehand.errors import InputError
from tablehand.perception.gr3d.analysis import SurfaceKind
from tablehand.perception.gr3d.capture.arrays import MAX_VIEWS
from tablehand.perception.gr3d.capture.poses import Convention
from tablehand.perception.gr3d.capture.reading import USUAL_VIEWS
from tablehand.perception.gr3d.pretrained import DETECTOR, SEAT_DETECTOR
from tablehand.recipe.scoring.config import SceneMarks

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
    detector: str = optional("the OWL-ViT that helps Segment Anything: an ID or folder", default=DETECTOR)
    seat_detector: str = optional("the DETR that finds a room's seats: an ID or folder", default=SEAT_DETECTOR)
    marks: SceneMarks = setting("ids", "what ties the description to the images")
    question: str | None = setting(None, "ask a model about the scene")
    model: QuestionModel = setting(None, "who answers it (default: hf)", validate_default=True)
    seed: int = setting(0, "for a model.temperature above 0")

    @property
    def capture_path(self) -> Path:
        return Path(self.capture).expanduser()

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

"""The settings of `tablehand qa`."""

from typing import Literal, Self

from pydantic import model_validator

from tablehand.agent.models.config import PricedQuestionModel
from tablehand.config import CommandConfig, optional, setting
from tablehand.errors import InputError

SceneMarks = Literal["ids", "none", "cameras", "description"]
BenchmarkName = Literal["vsi", "mmsi", "mindcube", "viewspatial", "site", "blink", "3dsr", "embspatial", "other"]


class QaConfig(CommandConfig):
    command = "qa"
    data: str = setting(..., "a folder from `tablehand data`, a .jsonl file of that form, or a benchmark's .tsv")
    model: PricedQuestionModel = setting(None, "who answers (default: hf)", validate_default=True)
    samples: int | None = setting(None, "ask the first N only", 1, 10**8)
    images: bool = setting(True, "false is the control: the same questions with no image")
    circular: bool = setting(False, "true also asks each choice with its options rotated")
    perception: Literal["none", "rgbd"] = setting("none", "rgbd adds the scene's description, from the images' depth")
    marks: SceneMarks | None = setting(None, "what ties that description to the images (default: ids)")
    views: int | None = setting(None, "describe only the first N images of a question")
    benchmark: BenchmarkName | None = optional("which one a .tsv file is (default: by its name or rows)")
    media: str | None = optional("the folder of a benchmark's linked images and videos (default: the file's)")
    frames: int = optional("shown of each video", 1, 512, default=32)
    frame_size: int = optional("in pixels, to which a larger frame is shrunk", 16, 8192, default=1024)
    seed: int = setting(0, "for a model.temperature above 0")
    max_cost: float | None = optional(
        "dollars at which the whole command stops; needs the model's prices", 0, 1_000_000
    )

    @model_validator(mode="after")
    def _check_cost(self) -> Self:
        self.model.check_cap(self.max_cost)
        return self

    @model_validator(mode="after")
    def _check_perception(self) -> Self:
        if self.perception == "none" and (self.marks or self.views is not None):
            raise InputError("marks and views belong to the scene's description. Add perception=rgbd.")
        if self.perception == "rgbd" and not self.images:
            raise InputError("perception=rgbd describes the images, and images=false has none. Leave out one of them.")
        return self

"""From an observation to the text and images that a model gets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import Image

from tablehand.envs.action import MAX_ACTIONS, Action, ActionResult
from tablehand.envs.colors import COLORS
from tablehand.envs.suite import Suite
from tablehand.envs.tabletop import ListedObject, Tabletop
from tablehand.errors import InputError, check_range, unknown
from tablehand.files import fingerprint
from tablehand.perception.observation import Observation
from tablehand.prompts import PROMPTS
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import MAX_REFUSALS, History, describe_result
from tablehand.prompts.names import NAMINGS, Naming, input_line
from tablehand.prompts.template import BUILT_IN, Template
from tablehand.text import one_line

MAX_SHOTS = 64
# Runs take seeds from 0 up, so no run is shown its own episode as an example, even on the train split.
_EXAMPLE_SEED = -1
# No template or instruction can contain this, so text that says "<image>" stays text.
_RESERVED = "\0"
_IMAGE_SLOT = re.compile(f"{_RESERVED}(\\d+){_RESERVED}")
_CLOSE_UP_QUESTION = "What is in the middle of this close-up? Give only its colour and kind.\n"
_MAX_DESCRIPTION = 100


@dataclass(frozen=True)
class Prompt:
    parts: tuple[str | Image.Image, ...]

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else "<image>" for part in self.parts)

    @property
    def images(self) -> list[Image.Image]:
        return [part for part in self.parts if not isinstance(part, str)]


def close_up_question(close_up: Image.Image) -> Prompt:
    return Prompt((_CLOSE_UP_QUESTION, close_up))


class Prompter:
    """`template` replaces the wording of the prompt `name`, and keeps its way of naming objects.

    With `ask_first`, a prompt that has close-ups shows the model's own descriptions in their place.
    """

    def __init__(
        self,
        name: str = "op",
        n_shots: int = 4,
        template: Path | str | None = None,
        ask_first: bool = False,
        blank_images: bool = False,
        is_sorted: bool = True,
    ) -> None:
        if name not in PROMPTS:
            raise unknown("prompt", name, PROMPTS)
        check_range("n_shots", n_shots, 0, MAX_SHOTS)
        self.names = NAMINGS[PROMPTS[name]]
        self._has_close_ups, self._is_blank = name == "op_closeups", blank_images
        self._is_sorted = is_sorted
        self.asks_first = ask_first and self._has_close_ups
        self._path = BUILT_IN / f"{name}.j2" if template is None else Path(template)
        self._template = Template(self._path)
        self.examples = [_example(index, self.names) for index in range(n_shots)]
        self._rehearse()

    @property
    def fingerprint(self) -> str:
        """Changes when the template or the examples do."""
        return fingerprint([self._template.sources, self.examples])

    def questions(self, observation: Observation) -> list[Prompt | None]:
        """What to ask first of each object, if it is in view."""
        close_ups = self._shown(observation).close_ups() if self.asks_first else []
        return [close_up_question(each) if each else None for each in close_ups]

    def build(
        self, instruction: str, observation: Observation, history: History, answers: Sequence[str] | None = None
    ) -> Prompt:
        """`answers` are the replies to `questions`."""
        shown = self._shown(observation)
        images = [shown.image, *(shown.close_ups() if self._has_close_ups and answers is None else [])]
        close_ups = _close_ups([each is not None for each in images[1:]], answers)
        text = self._template.fill(
            self._variables(instruction.replace(_RESERVED, ""), shown.objects, history, close_ups)
        )
        pieces = _IMAGE_SLOT.split(text if _slot(0) in text else _slot(0) + text)
        parts = (images[int(piece)] if place % 2 else piece for place, piece in enumerate(pieces))
        return Prompt(tuple(filter(None, parts)))

    def _shown(self, observation: Observation) -> Observation:
        return observation.blanked() if self._is_blank else observation

    def _variables(
        self, instruction: str, objects: tuple[ListedObject, ...], history: History, close_ups: list[dict[str, object]]
    ) -> dict[str, object]:
        names = self.names(objects)
        return {
            "instruction": instruction,
            "input": input_line(names, [entry.cell for entry in objects]),
            "starting_input": input_line(names, [entry.start for entry in objects]),
            "objects": [{"name": names[entry.index], "position": list(entry.cell)} for entry in objects],
            "image": _slot(0),
            "close_ups": close_ups,
            "examples": self.examples,
            "is_sorted": self._is_sorted,
            "history": [
                {"action": list(result.action), "result": describe_result(result, names)} for result in history.results
            ],
            "refusal": history.refusals[-1] if history.refusals else "",
            "tries_left": MAX_REFUSALS - len(history.refusals),
            "actions_left": MAX_ACTIONS - len(history.results),
            "max_actions": MAX_ACTIONS,
            "colors": list(COLORS),
        }

    def _rehearse(self) -> None:
        """Fill in a first and a later turn now, so that a mistake shows before a model has loaded."""
        with Tabletop(Suite(split="train", seed=_EXAMPLE_SEED).episode(0).scene) as table:
            objects = table.listed_objects()
        result = ActionResult(Action(50, 50, 30, 0, 60, 60, 1), "reached", (50, 50, 30), None, None, None, 0)
        instruction = "A rehearsal of the template."
        answers = ["a rehearsed answer"] * len(objects) if self.asks_first else None
        close_ups = _close_ups([True] * len(objects) * self._has_close_ups, answers)
        for history in History(), History((result,), ("It has no plan.",)):
            variables = self._variables(instruction, objects, history, close_ups)
            text = self._template.fill(variables)
            self._template.check_names(variables)
            if text.count(_slot(0)) > 1:
                raise InputError(f"{self._path} shows {{{{ image }}}} more than once. Keep one.")
            if instruction.lower() not in text.lower():
                raise InputError(f"{self._path} never shows the instruction. Add {{{{ instruction }}}} to it.")
            if close_ups and not history.results and (answers[0] if answers else _slot(1)) not in text.lower():
                part = "description" if answers else "image"
                raise InputError(f"{self._path} never shows the close-ups. Show the {part} of each of close_ups.")


def _slot(number: int) -> str:
    return f"{_RESERVED}{number}{_RESERVED}"


def _close_ups(in_view: Sequence[bool], answers: Sequence[str] | None) -> list[dict[str, object]]:
    if answers is None:
        return [
            {"image": _slot(n) if is_seen else "", "description": None} for n, is_seen in enumerate(in_view, start=1)
        ]
    return [
        {"image": "", "description": one_line(each.rpartition("</think>")[2], _MAX_DESCRIPTION)} for each in answers
    ]


@cache
def _example(index: int, naming: Naming) -> dict[str, str]:
    scene = Suite(split="train", seed=_EXAMPLE_SEED).episode(index).scene
    with Tabletop(scene) as table:
        objects = table.listed_objects()
        names = naming(objects)
        cells = [entry.cell for entry in objects]
        return {
            "instruction": scene.instruction,
            "input": input_line(names, cells),
            "output": expert_reply(table, names),
        }

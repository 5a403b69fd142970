"""From an observation to the text and images that a model gets."""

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

MAX_SHOTS = 64
# Runs take seeds from 0 up, so no run is shown its own episode as an example, even on the train split.
_EXAMPLE_SEED = -1
# No template or instruction can contain this, so text that says "<image>" stays text.
_IMAGE_SLOT = "\0"


@dataclass(frozen=True)
class Prompt:
    parts: tuple[str | Image.Image, ...]

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else "<image>" for part in self.parts)

    @property
    def images(self) -> list[Image.Image]:
        return [part for part in self.parts if not isinstance(part, str)]


class Prompter:
    """`template` replaces the wording of the prompt `name`, and keeps its way of naming objects."""

    def __init__(self, name: str = "op", n_shots: int = 4, template: Path | str | None = None) -> None:
        if name not in PROMPTS:
            raise unknown("prompt", name, PROMPTS)
        check_range("n_shots", n_shots, 0, MAX_SHOTS)
        self.names = NAMINGS[PROMPTS[name]]
        self._path = BUILT_IN / f"{name}.j2" if template is None else Path(template)
        self._template = Template(self._path)
        self._examples = [_example(index, self.names) for index in range(n_shots)]
        self._rehearse()

    @property
    def fingerprint(self) -> str:
        """Changes when the template or the examples do."""
        return fingerprint([self._template.sources, self._examples])

    def build(self, instruction: str, observation: Observation, history: History) -> Prompt:
        text = self._template.fill(self._variables(instruction.replace(_IMAGE_SLOT, ""), observation.objects, history))
        before, slot, after = text.partition(_IMAGE_SLOT)
        parts = (before, observation.image, after) if slot else (observation.image, text)
        return Prompt(tuple(part for part in parts if part != ""))

    def _variables(self, instruction: str, objects: tuple[ListedObject, ...], history: History) -> dict[str, object]:
        names = self.names(objects)
        return {
            "instruction": instruction,
            "input": input_line(names, [entry.cell for entry in objects]),
            "starting_input": input_line(names, [entry.start for entry in objects]),
            "objects": [{"name": names[entry.index], "position": list(entry.cell)} for entry in objects],
            "image": _IMAGE_SLOT,
            "examples": self._examples,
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
        for history in History(), History((result,), ("It has no plan.",)):
            variables = self._variables(instruction, objects, history)
            text = self._template.fill(variables)
            self._template.check_names(variables)
            if text.count(_IMAGE_SLOT) > 1:
                raise InputError(f"{self._path} shows {{{{ image }}}} more than once. Keep one.")
            if instruction.lower() not in text.lower():
                raise InputError(f"{self._path} never shows the instruction. Add {{{{ instruction }}}} to it.")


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

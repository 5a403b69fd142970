"""Auxiliary tasks: short samples that each teach one step of a brief reply, for a fraction of its tokens."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tablehand.envs.scene.layout import Rng
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import observe
from tablehand.prompts.brief_reply import brief_kind, brief_names, comparison, placed, restatement
from tablehand.prompts.names import by_number, input_line
from tablehand.prompts.prompter import Prompt, close_up_question


@dataclass(frozen=True)
class AuxiliaryTask:
    """A kind of short sample. `write` gives None if the episode has nothing to ask, and `tasks` weighs episodes."""

    write: Callable[[Tabletop, Rng, str], tuple[Prompt, str] | None]
    tasks: Mapping[str, float]


def description(table: Tabletop, index: int) -> str:
    """The right answer about a close-up."""
    item = table.scene.objects[index]
    return f"{item.color} {brief_kind(item.geometry.label)}"


def _close_up(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str] | None:
    seen = observe(table)
    entry, image = rng.choice(list(zip(seen.objects, seen.close_ups(), strict=True)))
    return (close_up_question(image), description(table, entry.index)) if image else None


def _naming(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str]:
    seen = observe(table)
    question = f"\nHuman Instruction: {table.scene.instruction}\nName the objects."
    return Prompt((seen.image, question)), "; ".join(brief_names(seen.objects).values())


def _listing(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str]:
    objects = table.listed_objects()
    lines = "".join(f"{number}. {description(table, entry.index)}\n" for number, entry in enumerate(objects, start=1))
    question = f"{lines}Human Instruction: {table.scene.instruction}\nName the objects."
    return Prompt((question,)), "; ".join(brief_names(objects).values())


def _heights(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str]:
    objects = table.listed_objects()
    listed = input_line(by_number(objects), [entry.cell for entry in objects])
    question = f"Human Instruction: {table.scene.instruction}\nInput: {listed}\nName the objects."
    return Prompt((question,)), "; ".join(brief_names(objects).values())


def _restating(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str]:
    return Prompt((f"Human Instruction: {table.scene.instruction}\nRestate it.",)), restatement(table.scene, viewpoint)


def _comparing(table: Tabletop, rng: Rng, viewpoint: str) -> tuple[Prompt, str] | None:
    objects = table.listed_objects()
    names = brief_names(objects)
    for entry in rng.shuffled(objects):
        if reply := comparison(table.scene, objects, entry.index, viewpoint):
            twins = "; ".join(placed(names[each.index], each.cell) for each in objects if each.label == entry.label)
            return Prompt((f"{twins}\nWhich is {reply.split()[1]}?",)), reply
    return None


AUXILIARY_TASKS = {
    "close_up": AuxiliaryTask(_close_up, {"pick": 2, "stack": 4, "sort": 1, "wipe": 1}),
    # In the other two tasks, the listed heights give the kinds away.
    "naming": AuxiliaryTask(_naming, {"pick": 7, "stack": 3}),
    "listing": AuxiliaryTask(_listing, {"pick": 1, "stack": 1}),
    "heights": AuxiliaryTask(_heights, {"sort": 1, "wipe": 2}),
    "restating": AuxiliaryTask(_restating, {"pick": 2, "stack": 4, "sort": 1, "wipe": 1}),
    "comparing": AuxiliaryTask(_comparing, {"pick": 1, "stack": 1, "sort": 1, "wipe": 1}),
}

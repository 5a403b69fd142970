"""Auxiliary tasks: short samples that each teach one step of a brief reply, for a fraction of its tokens."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.naming import look_of, references_of
from tablehand.envs.suites.suite import Suite
from tablehand.envs.suites.wordings import can_reword, wordings
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import observe
from tablehand.prompts.brief_reply import comparison, description, needs_look, restatement, said
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.feedback import History
from tablehand.prompts.names import by_number, input_line
from tablehand.prompts.prompter import Prompt, Prompter, close_up_question

Samples = Iterator[tuple[Prompt, str]]


@dataclass(frozen=True)
class AuxiliaryTask:
    """A kind of short sample. `write` gives an episode's, if any. `tasks` weighs episodes, by default with 1."""

    write: Callable[[Tabletop, Rng, Suite], Samples]
    tasks: Mapping[str, float] = field(default_factory=dict)


@cache
def directions(suite: Suite) -> str:
    """What the prompt says that left and front mean. No sample that compares can do without it."""
    with suite.episode(0).tabletop() as table:
        text = Prompter(PromptingConfig(n_shots=0), WAYPOINTS, suite).build("", observe(table), History()).text
    return str(re.findall(r"## Directions\n.*\n", text)[0])


def _close_up(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    seen = observe(table)
    for entry, image in zip(seen.objects, seen.close_ups(), strict=True):
        if image:
            yield close_up_question(image), look_of(table.scene.objects[entry.index]).look


def _describing(table: Tabletop, prompt: str) -> tuple[str, str]:
    """The end of a prompt, and the first field of its reply."""
    objects = table.listed_objects()
    listed = input_line(by_number(objects), [entry.cell for entry in objects])
    question = f"Human Instruction: {table.scene.instruction}\nInput: {listed}\nName the objects."
    return question, description(table.scene, objects, prompt, {})


def _naming(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    question, answer = _describing(table, "op")
    yield Prompt((observe(table).image, f"\n{question}")), answer


def _locating(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    """They share their image, which the trainer then reads once."""
    image = observe(table).image
    for entry in rng.shuffled(table.listed_objects()):
        item, place = table.scene.objects[entry.index], ",".join(map(str, entry.cell))
        yield Prompt((image, f"\nWhat is at {place}")), f"{item.geometry.noun}, {item.color}"


def _listing(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    question, answer = _describing(table, "op_closeups")
    looks = (look_of(table.scene.objects[entry.index]).look for entry in table.listed_objects())
    yield Prompt(("".join(f"{number}. {each}\n" for number, each in enumerate(looks, start=1)) + question,)), answer


def _heights(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    if suite.name == "spatial" and not needs_look(table.scene):
        question, answer = _describing(table, "op")
        yield Prompt((question,)), answer


def _restating(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    """The episode's own words, and others. What is on the table comes first, as a colour must be one of those."""
    scenes = [table.scene]
    if can_reword(table.scene):
        styles = ("common_sense", "common_sense", "visual") if needs_look(table.scene) else ("plain", "visual")
        scenes += [wordings("train").reword(table.scene, rng, suite.viewpoint, style) for style in styles]
    looks = "; ".join(look_of(item).look for item in table.scene.listed)
    for scene in scenes:
        yield (
            Prompt((f"{looks}\nHuman Instruction: {scene.instruction}\nRestate it.",)),
            restatement(scene, suite.viewpoint),
        )


def _comparing(table: Tabletop, rng: Rng, suite: Suite) -> Samples:
    scene, objects, goal = table.scene, table.listed_objects(), table.scene.goals[0]
    seen = description(scene, objects, "sip", {})
    for index, named in zip(goal.objects, references_of(scene, goal), strict=True):
        if named.relation:
            question = f"{directions(suite)}{seen}\nFind {said(named, suite.viewpoint)}."
            yield Prompt((question,)), comparison(scene, objects, index, named, suite.viewpoint)


AUXILIARY_TASKS = {
    "close_up": AuxiliaryTask(_close_up, {"pick": 3, "stack": 4, "sort": 1, "wipe": 2}),
    # In the other two tasks, the listed heights give the kinds away.
    "naming": AuxiliaryTask(_naming, {"pick": 1, "stack": 1, "sort": 0, "wipe": 0}),
    "locating": AuxiliaryTask(_locating, {"pick": 1, "stack": 1, "sort": 0, "wipe": 0}),
    "listing": AuxiliaryTask(_listing),
    "heights": AuxiliaryTask(_heights, {"pick": 0, "stack": 0, "sort": 1, "wipe": 2}),
    "restating": AuxiliaryTask(_restating, {"pick": 3, "stack": 4, "sort": 1, "wipe": 1}),
    "comparing": AuxiliaryTask(_comparing),
}

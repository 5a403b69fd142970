"""Auxiliary tasks: short samples that each teach one step of a brief reply, for a fraction of its tokens."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tablehand.envs.expert.listed_plan import listed_plan
from tablehand.envs.scene.naming import fits, references_of
from tablehand.envs.scene.reference import Reference
from tablehand.envs.scene.relations import RELATIONS
from tablehand.envs.suites import arrange
from tablehand.envs.suites.wordings import can_reword, wordings
from tablehand.prompts.brief_reply import Unteachable, description, finding, plan_in_words, restatement, said
from tablehand.prompts.names import by_number, input_line
from tablehand.prompts.prompter import Prompt, close_up_questions
from tablehand.recipe.data.turns import Turn, directions

Samples = Iterator[tuple[Prompt, str]]


@dataclass(frozen=True)
class AuxiliaryTask:
    """A kind of short sample. `write` gives a turn's, if any. `tasks` weighs episodes, by default with 1."""

    write: Callable[[Turn], Samples]
    tasks: Mapping[str, float] = field(default_factory=dict)


def _close_up(turn: Turn) -> Samples:
    if turn.results and turn.table.scene.protocol == "tablehand":
        return
    for entry, question in zip(turn.seen.objects, close_up_questions(turn.seen, turn.prompt), strict=True):
        if question:
            yield question, turn.looks[entry.index].answer(turn.prompt.ask_yaw)


def _describing(turn: Turn, prompt: str) -> tuple[str, str]:
    """The end of a prompt, and the first field of its reply."""
    objects = turn.table.listed_objects()
    listed = input_line(by_number(objects), [entry.cell for entry in objects])
    question = f"Human Instruction: {turn.table.scene.instruction}\nInput: {listed}\nName the objects."
    return question, description(turn.situation(turn.looks), turn.looks, prompt)


def _about_the_image(turn: Turn, question: str) -> Prompt:
    """It starts as a bare plan's prompt does, so that the trainer reads the image once for both."""
    return Prompt((directions(turn.suite), turn.seen.image, f"\n{question}"))


def _naming(turn: Turn) -> Samples:
    if not turn.results:
        question, answer = _describing(turn, "op")
        yield _about_the_image(turn, question), answer


def _surveying(turn: Turn) -> Samples:
    """The list itself, from the image alone. To say where a box is, the model must read places off the picture."""
    if not turn.results:
        answer = description(turn.situation(turn.looks), turn.looks, "op_closeups")
        yield _about_the_image(turn, "List the boxes."), answer


def _locating(turn: Turn) -> Samples:
    for entry in turn.rng.shuffled(turn.table.listed_objects()):
        question = f"What is at {','.join(map(str, entry.cell))}"
        yield _about_the_image(turn, question), turn.looks[entry.index].answer(with_yaw=True)


def _listing(turn: Turn) -> Samples:
    if not turn.results:
        question, answer = _describing(turn, "op_closeups")
        lines = (f"{n}. {look.answer(turn.prompt.ask_yaw)}\n" for n, look in enumerate(turn.looks.values(), start=1))
        yield Prompt(("".join(lines) + question,)), answer


def _heights(turn: Turn) -> Samples:
    """What a listed Z gives away of an object's kind."""
    objects, things = turn.table.listed_objects(), turn.table.scene.objects
    listed = input_line(by_number(objects), [entry.cell for entry in objects])
    kinds = (f"{n} {things[entry.index].geometry.kind}" for n, entry in enumerate(objects, start=1))
    yield Prompt((f"Input: {listed}\nName their kinds.",)), "; ".join(kinds)


def _restating(turn: Turn) -> Samples:
    """The episode's own words, and others. What is on the table comes first, as a colour must be one of those."""
    if turn.results:
        return
    scene, viewpoint, rng = turn.table.scene, turn.suite.viewpoint, turn.rng
    scenes = [scene]
    if turn.suite.name == arrange.ARRANGE.name:
        scenes += [arrange.reworded(scene, rng, "train", viewpoint) for _ in range(3)]
    elif can_reword(scene):
        has_relation = any(named.relation for named in references_of(scene, scene.goals[0]))
        styles = ("plain", "complex") if has_relation else ("common_sense", "common_sense", "shape_hint", "visual")
        scenes += [wordings("train").reword(scene, rng, viewpoint, style) for style in styles]
    looks = "; ".join(look.name for look in turn.looks.values())
    for worded in scenes:
        yield (
            Prompt((f"{looks}\nHuman Instruction: {worded.instruction}\nRestate it.",)),
            restatement(worded, viewpoint),
        )


def _comparing(turn: Turn) -> Samples:
    """The instruction's relations and others of the same table. They share all but the question."""
    if turn.results:
        return
    now, viewpoint = turn.situation(turn.looks), turn.suite.viewpoint
    start = directions(turn.suite) + description(now, turn.looks, "op_closeups")
    for named in references_of(now.scene, turn.goal):
        for varied in dict.fromkeys([named, *_other_relations(turn, named)]):
            with suppress(Unteachable):
                yield Prompt((f"{start}\nFind {said(varied, viewpoint)}.",)), finding(now, varied, viewpoint)


def _other_relations(turn: Turn, named: Reference) -> Iterator[Reference]:
    """Other ways to single out one of three or more look-alikes."""
    things, plain = turn.table.scene.listed, Reference(named.noun)
    if not named.relation or sum(fits(plain, item) for item in things) < 3:
        return
    looks = [Reference(item.geometry.noun, item.color) for item in turn.rng.shuffled(things)]
    anchors = [look for look in looks if sum(fits(look, item) for item in things) == 1]
    others = [anchor for anchor in anchors if anchor.noun != named.noun]
    for rank in 2, 3:
        yield replace(plain, relation=turn.rng.choice(RELATIONS), rank=rank)
    for anchor in others[:2]:
        yield replace(plain, relation=turn.rng.choice(("nearest", "farthest")), anchors=(anchor,))
    if len(others) > 1:
        yield replace(plain, relation="between", anchors=tuple(others[-2:]))


def _moving(turn: Turn) -> Samples:
    """The end of a reply, where it takes arithmetic. The words are said again, so that it reads as in a whole reply."""
    now, viewpoint, things = turn.situation(turn.looks), turn.suite.viewpoint, turn.table.scene.objects
    if turn.results or not now.listed.keys() >= set(turn.goal.objects):
        return
    goal = replace(turn.goal, references=tuple(Reference(things[index].geometry.noun) for index in turn.goal.objects))
    plan = listed_plan(now, goal)
    # A remark on the grasp goes by neighbours, which these words leave out.
    given = replace(plan, remarks={index: text for index, text in plan.remarks.items() if index == goal.move})
    has_direction = now.scene.task == "wipe" and turn.looks[goal.to].yaw
    if has_direction or (given != plan and now.scene.task != "gather"):
        question, words = (plan_in_words(now, goal, turn.looks, viewpoint, each) for each in (given, plan))
        answer = json.dumps({"language_plan": words, "executable_plan": plan.actions}, separators=(",", ":"))
        yield Prompt((directions(turn.suite) + question,)), answer


AUXILIARY_TASKS = {
    "close_up": AuxiliaryTask(_close_up, {"pick": 3, "stack": 4, "sort": 1, "wipe": 2}),
    "naming": AuxiliaryTask(_naming),
    "surveying": AuxiliaryTask(_surveying),
    "locating": AuxiliaryTask(_locating),
    "listing": AuxiliaryTask(_listing),
    "heights": AuxiliaryTask(_heights, {"pick": 0, "stack": 0, "sort": 1, "wipe": 2}),
    "restating": AuxiliaryTask(_restating, {"pick": 3, "stack": 4, "sort": 1, "wipe": 1}),
    "comparing": AuxiliaryTask(_comparing),
    "moving": AuxiliaryTask(_moving, {"pick": 0, "order": 0, "gather": 0, "decline": 0}),
}

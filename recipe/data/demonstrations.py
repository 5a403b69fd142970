"""The expert's turns as training samples, in the agent's own prompt and reply format, and drills for them."""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from tablehand.agent.reply import parse_reply
from tablehand.envs.expert import planner
from tablehand.envs.expert.short_plan import short_plan
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.sim.action import Action, ActionResult
from tablehand.envs.suites.suite import Suite
from tablehand.envs.suites.wordings import TRAINING
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError, check_range, unknown
from tablehand.perception.observation import observe
from tablehand.perception.sight import Sight
from tablehand.prompts import PROMPTS
from tablehand.prompts.brief_reply import brief_reply
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompt, Prompter
from tablehand.recipe.data.drills import DRILLS, description
from tablehand.recipe.data.mishaps import MISHAPS, clumsy_plan, reflection

REPLIES = ("full", "brief")
# How many turns go wrong in an episode that has a mishap.
_CLUMSY_TURNS = (1, 1, 1, 1, 1, 2, 2, 3)
# A model misnames some close-ups, and can often tell which from the instruction.
_MISNAMED = 0.08


@dataclass(frozen=True)
class Demonstration:
    """`kind` is a drill's name, or the prompt's followed by plan or by the mishap that the reply recovers from."""

    episode: int
    kind: str
    prompt: Prompt
    reply: str


@dataclass(frozen=True)
class Demonstrator:
    """`recoveries` and `rewordings` are shares of the episodes. `lessons` weighs prompts and drills.

    `tasks` weighs the tasks of the episodes that are played under a prompt; those left out have the weight 1.
    A `bare` prompt lacks all that precedes the image, and the image too unless it alone tells what the objects are.
    """

    suite: Suite
    prompt: str
    n_shots: int
    template: Path | None
    recoveries: float
    ask_first: bool = False
    replies: str = "full"
    rewordings: float = 0.0
    bare: bool = False
    lessons: Mapping[str, float] = field(default_factory=dict)
    tasks: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_range("recoveries", self.recoveries, 0, 1)
        check_range("rewordings", self.rewordings, 0, 1)
        if self.replies not in REPLIES:
            raise unknown("form of replies", self.replies, REPLIES)
        if self.suite.is_own and self.suite.episode(0).judge:
            raise InputError("Demonstrations come from the expert, which follows goals and not a task's own is_won.")
        if self.suite.name != "spatial" and (
            self.replies == "brief" or self.rewordings or self.lessons.keys() & DRILLS
        ):
            raise InputError("Brief replies, rewordings and drills are written for suite=spatial only.")
        _check_weights("lesson", self.lessons, [*PROMPTS, *DRILLS])
        _check_weights("task", self._task_weights, self.suite.tasks)

    @property
    def _task_weights(self) -> dict[str, float]:
        return {**dict.fromkeys(self.suite.tasks, 1), **self.tasks}

    def demonstrate(self, number: int) -> Demonstration | None:
        """None if the plan did not win in physics. No two numbers share an episode."""
        rng = Rng(f"lesson/{self.suite.split}/{self.suite.seed}/{number}")
        lesson, tasks = _weighted(rng, self.lessons or {self.prompt: 1}), self.suite.tasks
        drill = DRILLS.get(lesson)
        weights = drill.tasks if drill else self.tasks and self._task_weights
        task = _weighted(rng, weights) if weights else rng.choice(tasks)
        index = number * len(tasks) + tasks.index(task)
        spec = self.suite.episode(index)
        if rng.uniform() < self.rewordings or lesson == "restating":
            spec = replace(spec, scene=TRAINING.reword(spec.scene, rng, self.suite.viewpoint))
        with spec.tabletop() as table:
            if drill:
                written = drill.write(table, rng, self.suite.viewpoint)
                return written and Demonstration(index, lesson, *written)
            return self._turn(index, lesson, table, rng)

    def _turn(self, index: int, name: str, table: Tabletop, rng: Rng) -> Demonstration | None:
        """A mishap shows in the prompt's history, and is never a reply."""
        template = self.template if name == self.prompt else None
        prompter = _prompter(name, self.n_shots, template, self.ask_first, Sight.for_prompt(name), None, self.suite)
        goal = planner.next_goal(table) or table.scene.goals[0]
        mishap, results, latest = None, list[ActionResult](), list[ActionResult]()
        for _ in range(rng.choice(_CLUMSY_TURNS) if rng.uniform() < self.recoveries else 0):
            steps = (short_plan if self.replies == "brief" else planner.plan)(table, goal)
            mishap = rng.choice(MISHAPS)
            latest = _executed(table, clumsy_plan(mishap, steps, table, goal, rng, self.suite.rules))
            results += latest
            if table.is_over() or table.world.held() is not None:
                return None
        seen = observe(table, prompter.sight)
        described = [_as_answered(table, entry.index, rng) for entry in seen.objects] if prompter.asks_first else None
        prompt = prompter.build(table.scene.instruction, seen, History(tuple(results)), described)
        if self.bare:
            start = prompt.parts.index(seen.image) + (name != "op")
            prompt = replace(prompt, parts=prompt.parts[start:])
        if self.replies == "brief":
            reply = brief_reply(table, self.suite.viewpoint, reflection(latest, goal))
        else:
            reply = expert_reply(table, prompter.names(seen.objects), self.suite.viewpoint)
        _executed(table, parse_reply(reply).plan or ())
        is_done = table.is_met(goal) and not table.is_lost()
        return Demonstration(index, f"{name}_{mishap or 'plan'}", prompt, reply) if is_done else None


_prompter = cache(Prompter)


def _check_weights(what: str, weights: Mapping[str, float], known: Sequence[str]) -> None:
    for name, weight in weights.items():
        if name not in known:
            raise unknown(what, name, known)
        check_range(f"{what}s.{name}", weight, 0, 10**6)
    if weights and not any(weights.values()):
        raise InputError(f"Every {what} has the weight 0. Give one of them more.")


def _weighted(rng: Rng, weights: Mapping[str, float]) -> str:
    names = sorted(weights)
    ends = list(accumulate(weights[name] for name in names))
    return names[bisect(ends, rng.uniform(0, ends[-1]))]


def _executed(table: Tabletop, plan: Iterable[Action]) -> list[ActionResult]:
    """As the loop does, it stops once the episode is over."""
    return [table.execute(action) for action in plan if not table.is_over()]


def _as_answered(table: Tabletop, index: int, rng: Rng) -> str:
    item = table.scene.objects[index]
    is_misnamed = item.shape in ORIGINAL_PIECES and rng.uniform() < _MISNAMED
    return f"{item.color} {rng.choice(ORIGINAL_PIECES)}" if is_misnamed else description(table, index)

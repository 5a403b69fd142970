"""The expert's turns as training samples, in the agent's own prompt and reply format, and auxiliary tasks."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from tablehand.agent.reply import parse_reply
from tablehand.envs.expert import planner
from tablehand.envs.expert.short_plan import short_plan
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.sim.action import Action, ActionResult
from tablehand.envs.suites.wordings import TRAINING
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import observe
from tablehand.prompts.brief_reply import brief_reply
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompt, Prompter
from tablehand.recipe.data.auxiliary_tasks import AUXILIARY_TASKS, description
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.failures import FAILURES, failed_plan, reflection

# How many turns go wrong in an episode that has a failure.
_FAILED_TURNS = (1, 1, 1, 1, 1, 2, 2, 3)
# A model misnames some close-ups, and can often tell which from the instruction.
_MISNAMED = 0.08
_prompter = cache(Prompter)


@dataclass(frozen=True)
class Demonstration:
    """A prompt and its reply. `kind` is an auxiliary task, or a prompt with "plan" or the failure to recover from."""

    episode: int
    kind: str
    prompt: Prompt
    reply: str


def demonstrate(config: DataConfig, number: int) -> Demonstration | None:
    """A demonstration on an episode of its own, or None if the plan did not win in physics."""
    suite, rng = config.make_suite(), Rng(f"lesson/{config.split}/{config.seed}/{number}")
    lesson = _weighted(rng, config.lessons or {config.prompt.name: 1})
    auxiliary = AUXILIARY_TASKS.get(lesson)
    weights = auxiliary.tasks if auxiliary else config.tasks and config.task_weights
    task = _weighted(rng, weights) if weights else rng.choice(suite.tasks)
    index = number * len(suite.tasks) + suite.tasks.index(task)
    spec = suite.episode(index)
    if rng.uniform() < config.rewordings or lesson == "restating":
        spec = replace(spec, scene=TRAINING.reword(spec.scene, rng, config.viewpoint))
    with spec.tabletop() as table:
        if auxiliary:
            written = auxiliary.write(table, rng, config.viewpoint)
            return written and Demonstration(index, lesson, *written)
        return _expert_turn(config, index, lesson, table, rng)


def _expert_turn(config: DataConfig, index: int, name: str, table: Tabletop, rng: Rng) -> Demonstration | None:
    """The expert's turn, perhaps after failed plans. Those show in the prompt's history, and are never a reply."""
    suite = config.make_suite()
    prompter, goal = _prompter(config.prompting(name), suite), planner.next_goal(table) or table.scene.goals[0]
    failure, results, latest = None, list[ActionResult](), list[ActionResult]()
    for _ in range(rng.choice(_FAILED_TURNS) if rng.uniform() < config.recoveries else 0):
        steps = (short_plan if config.replies == "brief" else planner.plan)(table, goal)
        failure = rng.choice(FAILURES)
        latest = _executed(table, failed_plan(failure, steps, table, goal, rng, suite.rules))
        results += latest
        if table.is_over() or table.world.held() is not None:
            return None
    seen = observe(table, prompter.config)
    described = [_as_answered(table, entry.index, rng) for entry in seen.objects] if prompter.asks_first else None
    prompt = prompter.build(table.scene.instruction, seen, History(tuple(results)), described)
    if config.bare:
        # Without all that precedes the image, and the image too unless it alone tells what the objects are.
        prompt = replace(prompt, parts=prompt.parts[prompt.parts.index(seen.image) + (name != "op") :])
    if config.replies == "brief":
        reply = brief_reply(table, config.viewpoint, reflection(latest, goal))
    else:
        reply = expert_reply(table, prompter.names(seen.objects), config.viewpoint)
    _executed(table, parse_reply(reply).plan or ())
    is_done = table.is_met(goal) and not table.is_lost()
    return Demonstration(index, f"{name}_{failure or 'plan'}", prompt, reply) if is_done else None


def _weighted(rng: Rng, weights: Mapping[str, float]) -> str:
    names = sorted(weights)
    ends = list(accumulate(weights[name] for name in names))
    return names[bisect(ends, rng.uniform(0, ends[-1]))]


def _executed(table: Tabletop, plan: Iterable[Action]) -> list[ActionResult]:
    """The results of a plan, which stops once the episode is over, as it does in an evaluation."""
    return [table.execute(action) for action in plan if not table.is_over()]


def _as_answered(table: Tabletop, index: int, rng: Rng) -> str:
    item = table.scene.objects[index]
    is_misnamed = item.shape in ORIGINAL_PIECES and rng.uniform() < _MISNAMED
    return f"{item.color} {rng.choice(ORIGINAL_PIECES)}" if is_misnamed else description(table, index)

"""The expert's turns as training samples, in the agent's own prompt and reply format, and auxiliary tasks."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from PIL import Image

from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.agent.reply import parse_reply
from tablehand.envs.expert import planner
from tablehand.envs.scene.colors import ORIGINAL_COLORS, are_alike
from tablehand.envs.scene.data import Goal, SceneObject
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.naming import look_of
from tablehand.envs.scene.reference import Reference
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.sim.action import Action, ActionResult
from tablehand.envs.suites.suite import SPATIAL_SUITES, Suite
from tablehand.envs.suites.wordings import can_reword, wordings
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import Observation, observe
from tablehand.prompts.brief_reply import brief_reply, needs_look
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompt, Prompter
from tablehand.recipe.data.auxiliary_tasks import AUXILIARY_TASKS, directions
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.failures import failed_plan, reflection

# How many turns go wrong in an episode that has a failure.
_FAILED_TURNS = (1, 1, 1, 1, 1, 2, 2, 3)
# A model misnames some close-ups. The instruction often tells the right kind, and the nearest colour is the one meant.
_MISNAMED_KIND, _MISNAMED_COLOR = 0.02, 0.1
_prompter = cache(Prompter)


@dataclass(frozen=True)
class Demonstration:
    """A prompt and its reply. `kind` is an auxiliary task, or a prompt with "plan" or the failure to recover from."""

    episode: int
    kind: str
    prompt: Prompt
    reply: str


def demonstrate(config: DataConfig, number: int) -> list[Demonstration]:
    """The samples of one episode: an auxiliary task's few, or a turn of the expert unless it is seen to fail."""
    rng = Rng(f"lesson/{config.split}/{config.seed}/{number}")
    lesson = _weighted(rng, config.lessons or {config.prompt.name: 1})
    name, viewpoint = (_weighted(rng, mix) if mix else None for mix in (config.suites, config.viewpoints))
    name = config.taught_in.get(lesson, name)
    # The robot's viewpoint is for suites that name directions.
    suite = config.make_suite(name, viewpoint if (name or config.suite) in SPATIAL_SUITES else None)
    auxiliary = AUXILIARY_TASKS.get(lesson)
    weights = {task: auxiliary.tasks.get(task, 1) for task in suite.tasks} if auxiliary else config.task_weights(suite)
    if not any(weights.values()):
        return []
    # Suites that share their scenes get other ones, since no two samples have the same number.
    index = number * len(suite.tasks) + suite.tasks.index(_weighted(rng, weights))
    spec = suite.episode(index)
    if rng.uniform() < config.rewordings and not suite.has_own_words and can_reword(spec.scene):
        spec = replace(spec, scene=wordings("train").reword(spec.scene, rng, suite.viewpoint))
    with spec.tabletop() as table:
        if auxiliary:
            return [Demonstration(index, lesson, *exchange) for exchange in auxiliary.write(table, rng, suite)]
        turn = _expert_turn(config, suite, lesson, table, rng)
        return [Demonstration(index, *turn)] if turn else []


def verified_reply(table: Tabletop, reply: str) -> str | None:
    """The reply, if its plan meets the next goal. The table is left as the plan leaves it."""
    goal = _next_goal(table)
    executed(table, parse_reply(reply).plan or ())
    return reply if table.is_met(goal) and not table.is_lost() else None


def executed(table: Tabletop, plan: Iterable[Action]) -> list[ActionResult]:
    """The results of a plan, which stops once the episode is over, as it does in an evaluation."""
    return [table.execute(action) for action in plan if not table.is_over()]


def _expert_turn(
    config: DataConfig, suite: Suite, name: str, table: Tabletop, rng: Rng
) -> tuple[str, Prompt, str] | None:
    """The kind, prompt and reply of a turn, perhaps after failed plans. Those are in the history, and never a reply."""
    prompter = _prompter(config.prompting(name), WAYPOINTS, suite)
    plan = planner.brief_plan if config.replies == "brief" else planner.plan
    failure, results, latest = None, list[ActionResult](), list[ActionResult]()
    if config.replies == "brief" and len(table.scene.goals) > 1:
        # A reply is for one goal, and a small model must be shown the later ones too.
        for _ in range(rng.choice(range(len(table.scene.goals)))):
            results += executed(table, (step.action for step in plan(table, _next_goal(table))))
    goal = _next_goal(table)
    for _ in range(rng.choice(_FAILED_TURNS) if rng.uniform() < config.recoveries else 0):
        failure, actions = failed_plan(plan(table, goal), table, rng, suite.rules)
        latest = executed(table, actions)
        results += latest
        if table.is_over() or table.world.held() is not None:
            return None
    has_image = not config.bare or not (prompter.asks_first or (name == "sip" and not needs_look(table.scene)))
    seen = observe(table, prompter.config) if has_image else _unseen(table)
    looks = {entry.index: _as_answered(table.scene.objects[entry.index], rng) for entry in seen.objects}
    answers = [reference.look for reference in looks.values()] if prompter.asks_first else None
    prompt = prompter.build(table.scene.instruction, seen, History(tuple(results)), answers)
    if config.bare:
        parts = prompt.parts[prompt.parts.index(seen.image) + (not has_image) :]
        prompt = replace(prompt, parts=(directions(suite), *parts))
    if config.replies == "brief":
        colors = {index: str(each.color) for index, each in looks.items() if answers}
        reply = brief_reply(table, suite.viewpoint, name, reflection(latest, table), colors)
    else:
        reply = expert_reply(table, prompter.names(seen.objects), suite.viewpoint)
    return (f"{name}_{failure or 'plan'}", prompt, reply) if not config.verify or verified_reply(table, reply) else None


def _next_goal(table: Tabletop) -> Goal:
    return planner.next_goal(table) or table.scene.goals[0]


def _unseen(table: Tabletop) -> Observation:
    """For a sample that keeps no image, and so need not wait for one."""
    objects, nothing = table.listed_objects(), Image.new("RGB", (1, 1))
    return Observation(nothing, objects, nothing, (None,) * len(objects))


def _weighted(rng: Rng, weights: Mapping[str, float]) -> str:
    names = sorted(weights)
    ends = list(accumulate(weights[name] for name in names))
    return names[bisect(ends, rng.uniform(0, ends[-1]))]


def _as_answered(item: SceneObject, rng: Rng) -> Reference:
    look = look_of(item)
    if item.shape in ORIGINAL_PIECES and rng.uniform() < _MISNAMED_KIND:
        return replace(look, noun=rng.choice(ORIGINAL_PIECES))
    alike = [color for color in ORIGINAL_COLORS if are_alike(color, item.color) and item.geometry.kind != "sponge"]
    return replace(look, color=rng.choice(alike)) if alike and rng.uniform() < _MISNAMED_COLOR else look

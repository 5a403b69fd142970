"""The expert's turns as training samples, in the agent's own prompt and reply format, and auxiliary tasks."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.agent.reply import parse_reply
from tablehand.envs.expert import planner
from tablehand.envs.expert.listed_plan import can_be_planned, listed_plan, takes_two_turns
from tablehand.envs.mishaps import execute_plan
from tablehand.envs.scene.layout import Rng
from tablehand.envs.sim.action import CLOSE, Action
from tablehand.envs.suites.suite import SPATIAL_SUITES, EpisodeSpec, Suite
from tablehand.envs.suites.wordings import can_reword, wordings
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import Observation
from tablehand.prompts.brief_reply import Unteachable, brief_reply
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompt, Prompter
from tablehand.recipe.data.auxiliary_tasks import AUXILIARY_TASKS
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.crowding import crowded
from tablehand.recipe.data.failures import fail
from tablehand.recipe.data.turns import Turn, directions

# How many turns go wrong in an episode that has a failure.
_FAILED_TURNS = (1, 1, 1, 1, 2)
# The share of episodes at the original's sorter in which the second plan is played too.
_THIRD_TURNS = 0.5
# An episode that brief plans cannot win is passed over for one of these many others.
_SPARE_EPISODES = 16
# The original's stored episodes are played by its own rules, and generated ones by strict rules.
_RULES_OF_THE_ORIGINAL = ("original", "original", "original", "strict")
_prompter = cache(Prompter)


@dataclass(frozen=True)
class Demonstration:
    """A prompt and its reply. `kind` is an auxiliary task, or a prompt with "plan" or the failure to recover from."""

    episode: int
    kind: str
    prompt: Prompt
    reply: str


def demonstrate(config: DataConfig, number: int) -> list[Demonstration]:
    """The samples of one episode. Those on one image are neighbours, so that a trainer reads it once."""
    rng = Rng(f"lesson/{config.split}/{config.seed}/{number}")
    suite, lessons = _suite_and_lessons(config, rng)
    auxiliary = None if config.share_episodes else AUXILIARY_TASKS.get(lessons[0])
    weights = {task: auxiliary.tasks.get(task, 1) for task in suite.tasks} if auxiliary else config.task_weights(suite)
    if not lessons or not any(weights.values()):
        return []
    spec = _episode(config, suite, number, _weighted(rng, weights))
    if rng.uniform() < config.rewordings and not suite.has_own_words and can_reword(spec.scene):
        spec = replace(spec, scene=wordings("train").reword(spec.scene, rng, suite.viewpoint))
    if config.crowded and rng.uniform() < config.crowded:
        spec = replace(spec, scene=crowded(spec.scene, rng))
    samples: list[Demonstration] = []
    with spec.tabletop() as table:
        first = Turn(table, suite, config.prompt, rng)
        if table.has_own_expert:
            plans = _plans_of_own_expert(config, lessons[0], first)
            return [Demonstration(spec.index, f"{lessons[0]}_plan", *made) for made in plans]
        # Auxiliary tasks alone are not worth the physics of later turns.
        for turn, after in [(first, "plan")] if AUXILIARY_TASKS.keys() >= set(lessons) else _turns(config, first):
            for lesson in lessons:
                if lesson in AUXILIARY_TASKS:
                    samples += [
                        Demonstration(spec.index, lesson, *made) for made in AUXILIARY_TASKS[lesson].write(turn)
                    ]
                else:
                    kind = f"{lesson}_{after}"
                    samples += [Demonstration(spec.index, kind, *made) for made in _plans(config, lesson, turn)]
    images = [[id(image) for image in sample.prompt.images] for sample in samples]
    return [samples[place] for place in sorted(range(len(samples)), key=lambda place: images.index(images[place]))]


def verified_reply(table: Tabletop, reply: str) -> str | None:
    """The reply, if its plan meets the next goal or the first half of one. The table is left as the plan leaves it."""
    goal, plan = planner.next_goal(table) or table.scene.goals[0], parse_reply(reply).plan or ()
    was_empty = table.world.held() is None
    execute_plan(table, plan)
    if not plan:
        table.stop()
    is_first_half = takes_two_turns(table.scene) and was_empty and table.world.held() == goal.move
    return reply if (table.is_met(goal) or is_first_half) and not table.is_lost() else None


def _suite_and_lessons(config: DataConfig, rng: Rng) -> tuple[Suite, list[str]]:
    weights = config.lessons or {config.prompt.name: 100}
    lessons = [_weighted(rng, weights)]
    name, viewpoint = (_weighted(rng, mix) if mix else None for mix in (config.suites, config.viewpoints))
    if config.share_episodes:
        name = name or config.suite
        # One draw for all, so that the rarer lessons use images which the commoner ones need anyway.
        drawn = rng.uniform(0, 100)
        lessons = [lesson for lesson, weight in weights.items() if drawn < weight]
        lessons = [lesson for lesson in lessons if name in config.taught_in.get(lesson, name).split("+")]
    elif lessons[0] in config.taught_in:
        name = rng.choice(config.taught_in[lessons[0]].split("+"))
    suite = config.make_suite(name)
    if suite.protocol == "embodiedbench":
        # Its instructions have one reading.
        return replace(suite, rules=config.rules or rng.choice(_RULES_OF_THE_ORIGINAL)), lessons
    # The robot's viewpoint is for suites that name directions.
    return config.make_suite(name, viewpoint if suite.name in SPATIAL_SUITES else None), lessons


def _episode(config: DataConfig, suite: Suite, number: int, task: str) -> EpisodeSpec:
    """Suites that share their scenes get other ones, since no two samples have the same number."""
    spares = _SPARE_EPISODES if config.replies == "brief" and suite.protocol == "embodiedbench" else 1
    # An odd multiple, so that the spares do not fall in step with a suite's cycles of relations.
    for cycle in range(number * (spares | 1), number * (spares | 1) + spares):
        spec = suite.episode(cycle * len(suite.tasks) + suite.tasks.index(task))
        if can_be_planned(spec.scene):
            break
    return spec


def _turns(config: DataConfig, first: Turn) -> Iterator[tuple[Turn, str]]:
    """The turns to learn from, each with what came before it. A plan that went wrong is only ever in the history.

    They are all of an episode's under `share_episodes`, and else the last.
    """
    table, rng, turn, after = first.table, first.rng, first, "plan"
    turns = len(table.scene.goals) + takes_two_turns(table.scene) if config.replies == "brief" else 1
    # A first try at that sorter often fails by itself.
    turns += config.share_episodes and takes_two_turns(table.scene) and rng.uniform() < _THIRD_TURNS
    # A brief reply is for one goal, and a small model must be shown the later ones too.
    go_wrong = [False] * (turns - 1 if config.share_episodes else rng.choice(range(turns)))
    if rng.uniform() < config.recoveries:
        go_wrong = rng.shuffled(go_wrong + [True] * rng.choice(_FAILED_TURNS))
    for goes_wrong in go_wrong:
        if config.share_episodes:
            yield turn, after
        plan = _plan(config, turn)
        if not any(action.gripper == CLOSE for action in plan):
            if config.share_episodes:
                return
            break
        if goes_wrong:
            after, results = fail(table, turn.goal, plan, rng, first.suite.rules)
        else:
            after, results = "plan", execute_plan(table, plan)[0]
        if table.is_over() or not planner.next_goal(table) or table.world.held() not in (None, *turn.goal.objects[:1]):
            return
        turn = Turn(table, first.suite, first.prompt, rng, (*turn.results, *results), first)
    yield turn, after


def _plan(config: DataConfig, turn: Turn) -> Sequence[Action]:
    if config.replies == "brief":
        return listed_plan(turn.situation(turn.answers), turn.goal).actions
    return [step.action for step in planner.plan(turn.table, turn.goal)]


def _plans(config: DataConfig, name: str, turn: Turn) -> Iterator[tuple[Prompt, str]]:
    """A turn's prompts of one kind, with their replies."""
    prompter, viewpoint = _prompter(config.prompting(name), WAYPOINTS, turn.suite), turn.suite.viewpoint
    seen = turn.seen_by(prompter.config)
    looks = turn.answers if prompter.asks_first else turn.looks
    for scene, goal in turn.instructions(config.instructions):
        with suppress(Unteachable):
            if config.replies == "brief":
                reply = brief_reply(turn.situation(looks, scene), goal, looks, viewpoint, name)
            else:
                reply = expert_reply(turn.table, prompter.names(seen.objects), viewpoint)
            prompt = _prompt(config, prompter, turn, seen, scene.instruction)
            if not config.verify or verified_reply(turn.table, reply):
                yield prompt, reply


def _plans_of_own_expert(config: DataConfig, name: str, first: Turn) -> list[tuple[Prompt, str]]:
    """All the turns of a task file's expert if it wins, and else none. Nothing else tells that a plan was right."""
    prompter, table = _prompter(config.prompting(name), WAYPOINTS, first.suite), first.table
    turn, plans = first, []
    while not table.is_over():
        seen = turn.seen_by(prompter.config)
        reply = expert_reply(table, prompter.names(seen.objects))
        plans.append((_prompt(config, prompter, turn, seen, table.scene.instruction), reply))
        if not (plan := parse_reply(reply).plan):
            table.stop()
            break
        results = (*turn.results, *execute_plan(table, plan)[0])
        turn = Turn(table, first.suite, first.prompt, first.rng, results, first)
    return plans if table.is_won() else []


def _prompt(config: DataConfig, prompter: Prompter, turn: Turn, seen: Observation, instruction: str) -> Prompt:
    answers = None
    if prompter.asks_first:
        in_view = zip(seen.objects, seen.boxes, strict=True)
        answers = [turn.answers[entry.index].answer(config.prompt.ask_yaw) if box else "" for entry, box in in_view]
    prompt = prompter.build(instruction, seen, History(tuple(turn.results)), answers)
    if turn.lot < config.bare:
        # The text before the first image is fixed. Answers about close-ups make that image needless too.
        start = prompt.parts.index(prompt.images[0]) + prompter.asks_first
        prompt = replace(prompt, parts=(directions(turn.suite), *prompt.parts[start:]))
    return prompt


def _weighted(rng: Rng, weights: Mapping[str, float]) -> str:
    names = sorted(weights)
    ends = list(accumulate(weights[name] for name in names))
    return names[bisect(ends, rng.uniform(0, ends[-1]))]

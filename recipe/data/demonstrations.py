"""The expert's turns as training samples, in the agent's own prompt and reply format."""

import json
import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from PIL import Image

from tablehand.agent.loop import play
from tablehand.agent.policy import ExpertPolicy
from tablehand.envs import expert
from tablehand.envs.action import OPEN, Action
from tablehand.envs.layout import Dice
from tablehand.envs.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.names import Naming
from tablehand.prompts.prompter import Prompter

_MISS_CELLS = 7


@dataclass(frozen=True)
class Demonstration:
    """`kind` is plan, or the mishap that the reply recovers from: missed_grasp or drop."""

    kind: str
    prompt: str
    image: Image.Image
    reply: str


@dataclass(frozen=True)
class Demonstrator:
    """`recoveries` is the share of episodes that start with a mishap."""

    suite: Suite
    prompt: str
    n_shots: int
    template: Path | None
    recoveries: float

    def episode(self, index: int) -> list[Demonstration]:
        """Empty unless it was won in physics. A mishap shows in the next prompt's history, and is never a reply."""
        dice = Dice(f"mishap/{self.suite.split}/{self.suite.seed}/{index}")
        mishap = dice.choice(("missed_grasp", "drop")) if dice.uniform() < self.recoveries else None
        prompter = _prompter(self.prompt, self.n_shots, self.template)
        policy = ExpertPolicy(prompter)
        if mishap:
            policy.peek = partial(_clumsy_reply, prompter.names, mishap, dice.uniform(0, 2 * math.pi))
        (episode,) = play([self.suite.episode(index)], policy)
        # A turn of the expert's own that needed another after it is no example either.
        if not episode.success or len(episode.turns) != 1 + bool(mishap):
            return []
        answer = episode.turns[-1].answer
        return [Demonstration(mishap or "plan", answer.prompt.text, answer.prompt.images[0], answer.completion.text)]


_prompter = cache(Prompter)


def _clumsy_reply(naming: Naming, mishap: str, direction: float, table: Tabletop) -> tuple[str, float]:
    goal = expert.next_goal(table)
    if table.world.steps or goal is None:
        return expert_reply(table, naming(table.listed_objects())), 0.0
    approach, grasp, lift, onward, *_ = (step.action for step in expert.plan(table, goal))
    if mishap == "drop":
        x, y = (round(start + (end - start) / 3) for start, end in zip(lift[:2], onward[:2], strict=True))
        plan = [approach, grasp, lift, Action(x, y, *lift[2:6], OPEN)]
    else:
        x, y = grasp.x + round(_MISS_CELLS * math.cos(direction)), grasp.y + round(_MISS_CELLS * math.sin(direction))
        plan = [action._replace(x=x, y=y) for action in (approach, grasp, lift)]
    return json.dumps({"executable_plan": plan}), 0.0

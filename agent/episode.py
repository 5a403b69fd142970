"""One episode of the closed loop: observe, take a reply, validate it, execute it, judge."""

from dataclasses import dataclass
from typing import Literal

from tablehand.agent.models import Outage
from tablehand.agent.policy import Answer, Situation
from tablehand.agent.reply import ParsedReply, parse_reply
from tablehand.envs.action import ActionResult
from tablehand.envs.suite import EpisodeSpec
from tablehand.envs.tabletop import Tabletop
from tablehand.perception.observation import Observation, observe
from tablehand.prompts.feedback import MAX_REFUSALS, History

Outcome = Literal["success", "out_of_steps", "gave_up", "invalid_replies", "error"]


@dataclass(frozen=True)
class Turn:
    answer: Answer
    parsed: ParsedReply
    results: tuple[ActionResult, ...]


class Episode:
    """It waits between `situation` and `take`, so that many episodes can share one batch of requests."""

    def __init__(self, spec: EpisodeSpec) -> None:
        self.spec = spec
        self.table = Tabletop(spec.scene)
        self.turns: list[Turn] = []
        self.outcome: Outcome | None = None
        self.error: str | None = None
        self._history = History()
        self._observation: Observation | None = None

    @property
    def success(self) -> bool | None:
        """None where there is no verdict: the episode is unfinished, met an outage or has no goal."""
        return None if self.outcome in (None, "error") or not self.spec.scene.goals else self.outcome == "success"

    def situation(self) -> Situation:
        self._observation = self._observation or observe(self.table)
        key = f"{self.spec.id}/{len(self.turns)}"
        return Situation(key, self.spec.scene.instruction, self._observation, self._history, self.table)

    def take(self, answer: Answer | Outage) -> None:
        if isinstance(answer, Outage):
            self.outcome, self.error = "error", answer.reason
            return
        parsed = parse_reply(answer.completion.text)
        results = []
        for action in parsed.plan or ():
            results.append(self.table.execute(action))
            self._observation = None
            if self.table.is_won():
                self.outcome = "success"
            elif self.table.actions_left == 0:
                self.outcome = "out_of_steps"
            if self.outcome:
                break
        self.turns.append(Turn(answer, parsed, tuple(results)))
        refusals: tuple[str, ...] = ()
        if parsed.refusal:
            hint = " It met the length limit, so write less." if answer.completion.cut_off else ""
            refusals = (*self._history.refusals, parsed.refusal + hint)
        self._history = History((*self._history.results, *results), refusals)
        if len(refusals) == MAX_REFUSALS:
            self.outcome = "invalid_replies"
        elif parsed.plan == ():
            self.outcome = "gave_up"

"""The physics and the camera of a turn, run in this process or in workers."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from uuid import uuid4

from tablehand.envs.render.renderer import warm_up
from tablehand.envs.sim.action import Action, ActionResult
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.suites.suite import EpisodeSpec
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks.rules import WrongPlacement
from tablehand.perception.config import ObservationConfig
from tablehand.perception.observation import Observation, observe_episode
from tablehand.perception.perceived import TrackerState
from tablehand.workers import Pool

# Writes a script's reply from the goals and the true state. It runs where the table is, so it must pickle.
Oracle = Callable[[Tabletop], str]


@dataclass(frozen=True)
class StepRequest:
    """All that it takes to execute `plan`. Physics is deterministic, so a lost table is rebuilt from `done`."""

    spec: EpisodeSpec
    done: tuple[Action, ...] = ()
    plan: tuple[Action, ...] = ()
    memory: TrackerState | None = None


@dataclass(frozen=True)
class StepResult:
    """The outcome of a StepRequest. `frames` are the new ones. There is no observation once the episode is over."""

    results: tuple[ActionResult, ...]
    frames: list[Snapshot]
    is_won: bool
    wrong_placement: WrongPlacement | None = None
    observation: Observation | None = None
    oracle: str | None = None


# The tables that this process keeps between turns. Each takes 40 MB.
_MAX_TABLES = 6
_tables: dict[str, Tabletop] = {}


def _advance(key: str, request: StepRequest, config: ObservationConfig, oracle: Oracle | None) -> StepResult:
    if key not in _tables:
        if len(_tables) >= _MAX_TABLES:
            _clear(min(reversed(_tables), key=lambda each: _tables[each].world.steps))  # The quickest to rebuild.
        _tables[key] = request.spec.tabletop()
        for action in request.done:
            _tables[key].execute(action)
    table = _tables[key]
    known_frames = len(table.world.frames) if request.plan else 0
    results = []
    for action in request.plan:
        results.append(table.execute(action))
        if table.is_over():
            return StepResult(tuple(results), table.world.frames[known_frames:], table.is_won(), table.wrong_placement)
    seen = observe_episode(table, request.spec, config, request.memory)
    frames = table.world.frames[known_frames:]
    return StepResult(tuple(results), frames, False, table.wrong_placement, seen, oracle and oracle(table))


def _clear(key: str) -> None:
    if table := _tables.pop(key, None):
        table.close()


class Simulator(AbstractContextManager["Simulator"]):
    """Runs episodes' physics: in this process with one worker, or else each in the worker that has its table.

    The workers start at once, so that they are ready when a model has loaded.
    """

    def __init__(self, workers: int = 1) -> None:
        self.size = workers
        self._workers = [Pool(1, is_apart=workers > 1) for _ in range(workers)]
        for worker in self._workers if workers > 1 else ():
            worker.submit(warm_up)
        self._tables: dict[object, tuple[str, int]] = {}

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.close()
        for key, _ in self._tables.values():
            _clear(key)

    def advance(
        self, episode: object, request: StepRequest, config: ObservationConfig, oracle: Oracle | None
    ) -> Future[StepResult]:
        if episode not in self._tables:
            loads = Counter(number for _, number in self._tables.values())
            self._tables[episode] = uuid4().hex, min(range(self.size), key=loads.__getitem__)
        key, number = self._tables[episode]
        return self._workers[number].submit(_advance, key, request, config, oracle)

    def clear(self, episode: object) -> None:
        key, number = self._tables.pop(episode)
        self._workers[number].submit(_clear, key)

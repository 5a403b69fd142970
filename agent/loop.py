"""The closed loop over many episodes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from tablehand.agent.episode import Episode
from tablehand.agent.policy import Policy
from tablehand.envs.suite import EpisodeSpec


def play(
    specs: Iterable[EpisodeSpec],
    policy: Policy,
    batch_size: int = 1,
    on_turn: Callable[[Episode], None] = lambda episode: None,
) -> Iterator[Episode]:
    """Yield each episode as it ends. Up to `batch_size` are under way, and the policy answers them together."""
    waiting = iter(specs)
    active: list[Episode] = []
    try:
        while active := active + [Episode(spec) for spec in islice(waiting, batch_size - len(active))]:
            answers = policy.answer([episode.situation() for episode in active])
            for episode, answer in zip(active, answers, strict=True):
                episode.take(answer)
                on_turn(episode)
                if episode.outcome:
                    episode.table.close()
                    yield episode
            active = [episode for episode in active if not episode.outcome]
    finally:
        for episode in active:
            episode.table.close()

"""What a model is told of its earlier turns. It never learns whether it chose the right object."""

from dataclasses import dataclass

from PIL import Image

from tablehand.envs.sim.action import OPEN, ActionResult
from tablehand.prompts.names import Names, with_article

MAX_REFUSALS = 3


@dataclass(frozen=True)
class History:
    """An episode's earlier turns. `refusals` has the reason for each reply refused since the last accepted one.

    `exchanges` has each earlier message with its reply. The first `told` of `results` were known before the last.
    """

    results: tuple[ActionResult, ...] = ()
    refusals: tuple[str, ...] = ()
    exchanges: tuple[tuple[tuple[str | Image.Image, ...], str], ...] = ()
    told: int = 0


def describe_result(result: ActionResult, names: Names) -> str:
    if result.status == "unreachable":
        return "That pose is out of the arm's reach, so nothing moved."
    sentences = ["Arrived." if result.status == "reached" else f"Stopped by contact at {list(result.gripper_at)}."]
    if result.dropped is not None:
        sentences.append(f"Dropped {_named(result.dropped, names)}.")
    if result.holding is not None:
        sentences.append(f"Holding {_named(result.holding, names)}.")
    elif result.released is not None:
        sentences.append(f"Released {_named(result.released, names)}.")
    else:
        sentences.append(f"The gripper is {'open' if result.action.gripper == OPEN else 'closed and empty'}.")
    if result.swept:
        sentences.append("Swept up some dirt.")
    return " ".join(sentences)


def _named(index: int, names: Names) -> str:
    """An object's name in a sentence. The depth cameras may have missed it."""
    return with_article(names[index]) if index in names else "an object that is not listed"

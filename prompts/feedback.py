"""What a model is told of its earlier turns. It never learns whether it chose the right object."""

from dataclasses import dataclass

from tablehand.envs.action import OPEN, ActionResult
from tablehand.prompts.names import Names, with_article

MAX_REFUSALS = 3


@dataclass(frozen=True)
class History:
    """`refusals` has the reason for each reply refused since the last accepted one."""

    results: tuple[ActionResult, ...] = ()
    refusals: tuple[str, ...] = ()


def describe_result(result: ActionResult, names: Names) -> str:
    if result.status == "unreachable":
        return "That pose is out of the arm's reach, so nothing moved."
    sentences = ["Arrived." if result.status == "reached" else f"Stopped by contact at {list(result.gripper_at)}."]
    if result.dropped is not None:
        sentences.append(f"Dropped {with_article(names[result.dropped])}.")
    if result.holding is not None:
        sentences.append(f"Holding {with_article(names[result.holding])}.")
    elif result.released is not None:
        sentences.append(f"Released {with_article(names[result.released])}.")
    else:
        sentences.append(
            "The gripper is open." if result.action.gripper == OPEN else "The gripper is closed and empty."
        )
    if result.swept:
        sentences.append("Swept up some dirt.")
    return " ".join(sentences)

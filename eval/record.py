"""The form of `episode.json`."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from tablehand.agent.episode import Episode, Turn
from tablehand.agent.policy import Policy
from tablehand.prompts.feedback import describe_result

FORMAT_VERSION = 1
Record = dict[str, Any]

_PACKAGES = (
    *("tablehand", "pybullet", "numpy", "scipy", "shapely", "pillow"),
    *("torch", "transformers", "peft", "llguidance", "openai"),
)
_ENDINGS = {
    "out_of_steps": "out of actions",
    "gave_up": "ended with an empty plan",
    "invalid_replies": "three replies in a row were refused",
    "error": "an outage",
}


def image_name(turn: int) -> str:
    return f"turn-{turn}.png"


def policy_record(policy: Policy) -> Record:
    return {**policy.info, "label": policy.label, "is_model": policy.is_model}


@cache
def versions() -> dict[str, str]:
    return {**{package: version(package) for package in _PACKAGES}, "python": platform.python_version()}


def episode_record(episode: Episode, policy: Policy) -> Record:
    scene = episode.spec.scene
    return {
        "format_version": FORMAT_VERSION,
        "id": episode.spec.id,
        "policy": policy_record(policy),
        "task": scene.task,
        "relations": list(episode.spec.relations),
        "instruction": scene.instruction,
        "task_success": None if episode.success is None else int(episode.success),
        "num_steps": sum(len(turn.results) for turn in episode.turns),
        "planner_steps": len(episode.turns),
        "outcome": episode.outcome,
        "error": episode.error,
        "scene": scene.to_dict(),
        "turns": [turn_record(turn, number) for number, turn in enumerate(episode.turns, start=1)],
        "versions": versions(),
    }


def turn_record(turn: Turn, number: int) -> Record:
    answer, plan = turn.answer, turn.parsed.plan
    return {
        "prompt": answer.prompt.text,
        "images": [image_name(number)],
        "reply": answer.completion.text,
        "cut_off": answer.completion.cut_off,
        "reading": turn.parsed.reading,
        "refusal": turn.parsed.refusal,
        "plan": None if plan is None else [list(action) for action in plan],
        "results": [
            {
                **vars(result),
                "action": list(result.action),
                "gripper_at": list(result.gripper_at),
                "feedback": describe_result(result, answer.names),
            }
            for result in turn.results
        ],
        "prompt_tokens": answer.completion.prompt_tokens,
        "completion_tokens": answer.completion.completion_tokens,
        "seconds": round(answer.seconds, 3),
    }


def verdict(record: Record) -> str:
    """The one wording of a verdict, for the terminal and the video alike."""
    if record["task_success"] == 1:
        return "Success"
    standing = (
        "Failure" if record["task_success"] == 0 else "No verdict" if record["outcome"] == "error" else "Unjudged"
    )
    return f"{standing}: {_ENDINGS[record['outcome']]}"

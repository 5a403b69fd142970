"""The form of `episode.json`."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from PIL import Image

from tablehand.agent.episode import Episode, Turn
from tablehand.agent.models import Completion
from tablehand.agent.policy import Policy
from tablehand.prompts.feedback import describe_result
from tablehand.prompts.names import by_kind
from tablehand.prompts.prompter import Prompt

FORMAT_VERSION = 2
Record = dict[str, Any]

_PACKAGES = (
    *("tablehand", "pybullet", "numpy", "scipy", "shapely", "pillow"),
    *("torch", "transformers", "peft", "llguidance", "openai"),
)
_ENDINGS = {
    "wrong_placement": "a wrong placement",
    "out_of_steps": "out of actions",
    "out_of_plans": "no further plan was allowed",
    "gave_up": "ended with an empty plan",
    "invalid_replies": "three replies in a row were refused",
    "output_limit": "the reply met the token limit",
    "context_limit": "its turns outgrew the context",
    "content_filter": "a content filter stopped the reply",
    "moderation": "moderation refused a later turn",
    "error": "an outage",
}


def named_images(prompt: Prompt, turn: int, call: int | None = None) -> dict[str, Image.Image]:
    """A prompt's images in their order, under their files' names."""
    stem = f"turn-{turn}" + (f"-call-{call}" if call else "")
    return {
        f"{stem}.png" if n == prompt.front else f"{stem}-image-{n + 1}.png": each
        for n, each in enumerate(prompt.images)
    }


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
        "suite": episode.spec.suite,
        "source": episode.spec.source,
        "stored_as": episode.spec.stored_as,
        "rules": episode.spec.rules,
        "viewpoint": policy.prompter.suite.viewpoint,
        "perception": _perception(policy),
        "task": scene.task,
        "relations": list(episode.spec.relations),
        "instruction": scene.instruction,
        "task_success": None if episode.success is None else int(episode.success),
        "strict_success": None if episode.strict_success is None else int(episode.strict_success),
        "wrong_placement": episode.wrong_placement and episode.wrong_placement._asdict(),
        "num_steps": sum(len(turn.results) for turn in episode.turns),
        "planner_steps": len(episode.turns),
        "outcome": episode.outcome,
        "error": episode.error,
        "scene": scene.to_dict(),
        "has_own_judge": episode.spec.judge is not None,
        "turns": [turn_record(turn, number) for number, turn in enumerate(episode.turns, start=1)],
        "versions": versions(),
    }


def _perception(policy: Policy) -> Record:
    """Where the prompt's facts about the objects came from."""
    is_perceived, has_kinds = policy.prompter.sight.perception == "rgbd", policy.prompter.names is by_kind
    from_simulator = "simulator, by nearest match" if is_perceived else "simulator"
    return {
        "coordinates": "rgbd" if is_perceived else "simulator",
        "names": from_simulator if has_kinds else None,
        "feedback": from_simulator,
    }


def turn_record(turn: Turn, number: int) -> Record:
    answer, plan = turn.answer, turn.parsed.plan
    return {
        "calls": [_exchange(each.prompt, each.completion, number, n) for n, each in enumerate(answer.calls, start=1)],
        **_exchange(answer.prompt, answer.completion, number),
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
        "seconds": round(answer.seconds, 3),
    }


def _exchange(prompt: Prompt, completion: Completion, turn: int, call: int | None = None) -> Record:
    return {
        "prompt": prompt.text,
        "images": list(named_images(prompt, turn, call)),
        "reply": completion.text,
        "cut_off": completion.cut_off,
        "prompt_tokens": completion.prompt_tokens,
        "completion_tokens": completion.completion_tokens,
    }


def verdict(record: Record) -> str:
    """The one wording of a verdict, for the terminal and the video alike."""
    if record["task_success"] == 1:
        return "Success"
    standing = (
        "Failure" if record["task_success"] == 0 else "No verdict" if record["outcome"] == "error" else "Unjudged"
    )
    return f"{standing}: {_ENDINGS[record['outcome']]}"

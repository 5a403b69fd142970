"""The form of `episode.json`."""

from typing import Any

from tablehand.agent.episode import Episode, Turn
from tablehand.agent.policy import Policy
from tablehand.prompts.feedback import describe_result

FORMAT_VERSION = 1
Record = dict[str, Any]

_ENDINGS = {
    "out_of_steps": "out of actions",
    "gave_up": "ended with an empty plan",
    "invalid_replies": "three replies in a row were refused",
    "error": "the model could not be reached",
}


def image_name(turn: int) -> str:
    return f"turn-{turn}.png"


def policy_record(policy: Policy) -> Record:
    return {"label": policy.label, "is_model": policy.is_model}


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

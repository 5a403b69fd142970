"""Asking a model about a described scene."""

from tablehand.agent.models.interface import Model, Outage, generate
from tablehand.errors import TablehandError
from tablehand.prompts import references
from tablehand.prompts.prompter import Prompt
from tablehand.recipe.scene.config import SceneConfig
from tablehand.recipe.scene.folder import AnswerFile
from tablehand.text.terminal import note
from tablehand.text.thinking import without_thinking


def answer_question(config: SceneConfig, prompt: Prompt, is_room: bool) -> tuple[AnswerFile, Prompt]:
    """The model's answer, and the prompt that it answered. With marks=description it first describes the images."""
    assert config.question
    question = config.question
    model, description = config.model.load(), None
    if config.marks == "description":
        description = _ask(model, config, Prompt((*prompt.images, f"\n{references.describe(is_room)}")))
        text = str(prompt.parts[-1]).removesuffix(question).strip()
        prompt = Prompt((f"{text}\n\n{references.described(description)}\n\n{question}",))
    reply = _ask(model, config, prompt)
    label = config.model.label if getattr(model, "is_model", True) else f"scripted {config.model.label} (no model)"
    return AnswerFile(question=question, description=description, reply=reply, model=label), prompt


def _ask(model: Model, config: SceneConfig, prompt: Prompt) -> str:
    (reply,) = generate(model, [config.model.request(prompt.parts, config.seed, "")])
    if isinstance(reply, Outage):
        raise TablehandError(f"The description is saved, but the model gave no reply: {reply.reason}")
    if reply.stopped_by:
        raise TablehandError(f"The description is saved, but the reply met a limit: {reply.stopped_by}.")
    if reply.cut_off and not without_thinking(reply.text).strip():
        raise TablehandError(
            "The description is saved, but the reply met model.max_tokens before any answer. Raise it."
        )
    if reply.cut_off:
        note("The reply met model.max_tokens.")
    return reply.text

"""Asking a model about a described scene."""

from tablehand.agent.models.budget import Budget
from tablehand.agent.models.cache import Meter, ReplyCache, request_fingerprint
from tablehand.agent.models.interface import Model, Outage, info_of
from tablehand.errors import TablehandError
from tablehand.prompts import references
from tablehand.prompts.prompter import Prompt
from tablehand.recipe.scene.config import SceneConfig
from tablehand.recipe.scene.folder import AnswerFile, SceneFolder
from tablehand.storage.code_fingerprint import source_fingerprint
from tablehand.storage.files import fingerprint
from tablehand.storage.weights_fingerprint import weights_fingerprint
from tablehand.text.redaction import without_secrets
from tablehand.text.terminal import note
from tablehand.text.thinking import without_thinking


def answer_question(config: SceneConfig, folder: SceneFolder, prompt: Prompt, is_room: bool) -> AnswerFile:
    """Ask the model, and write its answer. With marks=description it first describes the images.

    Its replies are cached until then, so that a kill or an outage loses none.
    """
    assert config.question
    question, cache = config.question, ReplyCache(folder.path)
    model, description = config.model.load(), None
    if config.marks == "description":
        description = _ask(model, config, cache, Prompt((*prompt.images, f"\n{references.describe(is_room)}")))
        text = str(prompt.parts[-1]).removesuffix(question).strip()
        prompt = Prompt((f"{text}\n\n{references.described(description)}\n\n{question}",))
    reply = _ask(model, config, cache, prompt)
    label = config.model.label if getattr(model, "is_model", True) else f"scripted {config.model.label} (no model)"
    answer = AnswerFile(question=question, description=description, reply=reply, model=label)
    folder.write_answer(answer, prompt)
    cache.path.unlink()
    return answer


def _ask(model: Model, config: SceneConfig, cache: ReplyCache, prompt: Prompt) -> str:
    request = config.model.request(prompt.parts, config.seed, "")
    # Other settings may write over this folder, so the key says whose reply it is.
    settings = without_secrets(config.model.model_dump(exclude={"timeout", "retries"}, fallback=str))
    files = source_fingerprint(config.model.target) | weights_fingerprint(config.model.model_extra)
    player = [settings, files, info_of(model).get("weights")]
    key = fingerprint([player, request_fingerprint(request)])
    (reply,) = Meter(cache, Budget(config.model)).generate(model, [request], [key])
    if isinstance(reply, Outage):
        raise TablehandError(f"The description is saved, but the model gave no reply: {reply.reason}")
    if reply.stopped_by or (reply.cut_off and not without_thinking(reply.text).strip()):
        # It is no answer, so the next command asks again.
        cache.update({key: None})
        limit = f"a limit: {reply.stopped_by}" if reply.stopped_by else "model.max_tokens before any answer. Raise it"
        raise TablehandError(f"The description is saved, but the reply met {limit}.")
    if reply.cut_off:
        note("The reply met model.max_tokens.")
    return reply.text

"""Loading a checkpoint or an adapter, and saying plainly why it does not load."""

import hashlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from transformers.utils.peft_utils import find_adapter_config_file

from tablehand.agent.models.local.hf_device import is_out_of_memory
from tablehand.agent.models.training_record import folder_of
from tablehand.errors import InputError, TablehandError
from tablehand.text.escaping import one_line

_SERVE_IT = "serve it with vLLM or LMDeploy and use model=openai"


class Checkpoint(NamedTuple):
    """`weights` identifies the model's weights."""

    processor: Any
    model: Any
    weights: str


def load_checkpoint(
    name: str,
    revision: str | None,
    device: torch.device,
    dtype: torch.dtype | None,
    trust_remote_code: bool,
    merge: bool = True,
) -> Checkpoint:
    """A merged adapter adds nothing to the time of a token. One that is not merged is ready to learn.

    With no `dtype`, a whole checkpoint keeps its own, and an adapter's base is float32.
    """
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    with _explained(name, device):
        if find_adapter_config_file(_source(name), revision=revision):
            return _load_adapter(name, revision, device, dtype or torch.float32, trust_remote_code, merge)
        return _load_whole(name, revision, device, dtype, trust_remote_code)


def _load_adapter(
    name: str, revision: str | None, device: torch.device, dtype: torch.dtype, trust_remote_code: bool, merge: bool
) -> Checkpoint:
    from peft import PeftConfig, PeftModel

    config = PeftConfig.from_pretrained(_source(name), revision=revision)
    if not config.base_model_name_or_path or config.is_prompt_learning:
        raise InputError(f"{name} must be an adapter that can be merged, such as LoRA, and name its base model.")
    # peft would look for them on the Hub, under the folder's name.
    if (folder := Path(_source(name))).is_dir() and not any(folder.glob("adapter_model.*")):
        raise InputError(f"The folder {name} has no adapter_model.safetensors. Save or fetch it again.")
    try:
        with _explained(config.base_model_name_or_path, device):
            base = _load_whole(config.base_model_name_or_path, config.revision, device, dtype, trust_remote_code)
    except InputError as error:
        raise InputError(f"{name} is an adapter, and its base model did not load.\n{error}") from None
    with warnings.catch_warnings():
        # peft would go on without them, and the score would be the base model's.
        warnings.filterwarnings("error", message=".*missing adapter keys")
        try:
            adapted = PeftModel.from_pretrained(base.model, _source(name), revision=revision, is_trainable=not merge)
        except UserWarning:
            raise InputError(f"{name} lacks some of its adapter's weights. Save or fetch it again.") from None
    weights = f"{base.weights} + {_identity(name, revision, 'adapter_config.json')}"
    return Checkpoint(base.processor, adapted.merge_and_unload(safe_merge=True).eval() if merge else adapted, weights)


def _load_whole(
    name: str, revision: str | None, device: torch.device, dtype: torch.dtype | None, trust_remote_code: bool
) -> Checkpoint:
    """The cheap parts load first."""
    source = _source(name)
    if Path(source).is_dir() and not Path(source, "config.json").is_file():
        raise InputError(f"The folder {name} has no config.json. Give model.name a folder saved by transformers.")
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": trust_remote_code}
    config = AutoConfig.from_pretrained(source, **options)
    if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not trust_remote_code:
        raise InputError(f"{name} is a {config.model_type} model, which takes no images. Choose an image-text model.")
    processor = AutoProcessor.from_pretrained(source, **options)
    if not getattr(processor, "chat_template", None) or not hasattr(processor, "image_processor"):
        raise InputError(f"{name} has no chat template for images. Choose an instruction-tuned checkpoint.")
    # transformers would fetch kernels from the Hub and run them, and reset our own layers at each change of mode.
    loaded: Any = AutoModelForImageTextToText.from_pretrained(
        source, dtype=dtype or "auto", device_map=device, output_loading_info=True, use_kernels=False, **options
    )
    model, report = loaded
    # transformers would go on with random values in their place, and the score would be nobody's.
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}. Save or fetch it again.")
    return Checkpoint(processor, model.eval(), _identity(name, revision, "config.json"))


def _source(name: str) -> str:
    folder = folder_of(name)
    return str(folder) if folder.is_dir() else name


@contextmanager
def _explained(name: str, device: torch.device) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ImportError,
        LookupError,
        MemoryError,
        OSError,
        RuntimeError,
        SafetensorError,
        TypeError,
        ValueError,
    ) as error:
        if is_out_of_memory(error):
            raise TablehandError(f"{name} does not fit on {device}. Choose a smaller model, or {_SERVE_IT}.") from None
        raise _explain(name, Path(_source(name)).is_dir(), error) from None


def _explain(name: str, is_folder: bool, error: Exception) -> InputError:
    causes, cause = [], error
    while cause is not None:
        causes.append(str(cause))
        cause = cause.__cause__  # type: ignore[assignment]
    message, detail = " ".join(causes).lower(), one_line(str(error).strip().partition("\n")[0], 240)
    if "torchvision" in message:
        return InputError(f'{name} needs torchvision. In the tablehand checkout, run: pip install ".[vision]"')
    if "trust_remote_code" in message:
        return InputError(f"{name} runs code of its own. Either {_SERVE_IT}, or set model.trust_remote_code=true.")
    if isinstance(error, OSError) and not is_folder:
        return InputError(
            f"Cannot find the model {name}: it is no folder, and the Hugging Face Hub did not supply it.\n"
            f"Check model.name and the network, and run `hf auth login` if the model is gated.\n({detail})"
        )
    return InputError(f"Cannot load the model {name}: {detail}")


def _identity(name: str, revision: str | None, config_name: str) -> str:
    """A Hub model's commit, or the digest of a folder's weights."""
    folder = Path(_source(name))
    if not folder.is_dir():
        config = try_to_load_from_cache(name, config_name, revision=revision)
        return f"{name}@{Path(config).parent.name}" if isinstance(config, str) else name
    digest = hashlib.sha256()
    # An adapter's config has its scale, which is as much a part of it as its weights.
    patterns = "*.safetensors", "pytorch_model*.bin", "adapter_model.bin", "adapter_config.json"
    for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"

"""Finding a checkpoint, choosing where and how precisely it runs, and saying plainly why it does not load."""

import hashlib
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from tablehand.errors import InputError, TablehandError, unknown
from tablehand.text import one_line

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_SERVE_IT = "serve it with vLLM or LMDeploy and use model=openai"


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if kind not in counts or not (number or "0").isdecimal():
        raise unknown("model.device", name, ["auto", "cpu", "cuda", "cuda:N", "mps"])
    if int(number or 0) >= counts[kind]:
        raise InputError(f"PyTorch finds no device {name} on this machine. Use model.device=auto.")
    return torch.device(kind, int(number)) if number else torch.device(kind)


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    if name in _DTYPES:
        return _DTYPES[name]
    if name != "auto":
        raise unknown("model.dtype", name, ["auto", *_DTYPES])
    # Where the hardware lacks bf16 it is emulated, more slowly than fp32.
    if device.type == "cuda":
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bf16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bf16 else torch.float32


def load_checkpoint(
    name: str, revision: str | None, device: torch.device, dtype: torch.dtype, trust_remote_code: bool
) -> tuple[Any, Any, str]:
    """The processor, the model and a string that identifies its weights. The cheap parts load first."""
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    if folder.is_dir() and not (folder / "config.json").is_file():
        raise InputError(f"The folder {name} has no config.json. Give model.name a folder saved by transformers.")
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": trust_remote_code}
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(source, **options)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not trust_remote_code:
            raise InputError(
                f"{name} is a {config.model_type} model, which takes no images. Choose an image-text model."
            )
        processor = AutoProcessor.from_pretrained(source, **options)
        if not getattr(processor, "chat_template", None) or not hasattr(processor, "image_processor"):
            raise InputError(f"{name} has no chat template for images. Choose an instruction-tuned checkpoint.")
        loaded: Any = AutoModelForImageTextToText.from_pretrained(
            source, dtype=dtype, device_map=device, output_loading_info=True, **options
        )
    except InputError:
        raise
    except torch.OutOfMemoryError:
        raise TablehandError(f"{name} does not fit on {device}. Choose a smaller model, or {_SERVE_IT}.") from None
    except (ImportError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise _explain(name, folder.is_dir(), error) from None
    model, report = loaded
    # transformers would go on with random values in their place, and the score would be nobody's.
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}. Save or fetch it again.")
    return processor, model.eval(), _folder_digest(folder) if folder.is_dir() else _hub_commit(name, revision)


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


def _hub_commit(name: str, revision: str | None) -> str:
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    return f"{name}@{Path(config).parent.name}" if isinstance(config, str) else name


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"

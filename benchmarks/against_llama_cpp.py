"""The shipped model beside llama.cpp's `llama-server`, which must be on the PATH, on the same episodes and cores."""

import base64
import io
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import torch
from against_release import same_replies
from PIL import Image
from to_gguf import write_language_model, write_tower

import tablehand
from tablehand.agent.models import Completion
from tablehand.agent.models.config import choose_model
from tablehand.agent.models.local.hf_loading import load_checkpoint
from tablehand.agent.models.training_record import TUNED, training_record
from tablehand.runtime.workers import default_workers

SIZE = training_record(TUNED).images.max_image_size
# Each slot reads the prompt's fixed text for itself, so fewer can be faster.
SLOTS, OPTIONS = (1, 4), ["--flash-attn", "off"]
EPISODES = {"prompt": {"name": "op_closeups", "ask_first": True}, "n_shots": 0, "split": "dev"}
_open = build_opener(ProxyHandler({})).open


class Timed:
    """Counts only the time that a loaded model takes to answer."""

    def __init__(self, generate):
        self._generate, self.seconds = generate, 0.0

    def generate(self, requests):
        started = time.perf_counter()
        replies = self._generate(requests)
        self.seconds += time.perf_counter() - started
        return replies


class LlamaCpp:
    def __init__(self, address):
        self._address = address
        self._marker = json.load(_open(f"{address}/props")).get("media_marker", "<__media__>")

    def generate(self, requests):
        with ThreadPoolExecutor(len(requests)) as threads:
            return list(threads.map(self._answer, requests))

    def _answer(self, request):
        (image,) = (part for part in request.parts if not isinstance(part, str))
        image.resize((SIZE, SIZE), Image.Resampling.LANCZOS).save(png := io.BytesIO(), "PNG", compress_level=1)
        text = "".join(part if isinstance(part, str) else self._marker for part in request.parts)
        prompt = {
            "prompt_string": f"<|im_start|>User: {text}<end_of_utterance>\nAssistant:",
            "multimodal_data": [base64.b64encode(png.getvalue()).decode()],
        }
        body = json.dumps({"prompt": prompt, "temperature": 0, "top_k": 1, "n_predict": request.max_tokens})
        reply = json.load(_open(f"{self._address}/completion", body.encode()))
        return Completion(reply["content"].strip(), reply["tokens_evaluated"], reply["tokens_predicted"])


@contextmanager
def _server(language_model: Path, tower: Path, slots: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--offline", "--host", "127.0.0.1", "--port", port, "--model", language_model]
    command += ["--mmproj", tower, "--threads", default_workers(), "--parallel", slots, "--ctx-size", 2048 * slots]
    command += OPTIONS
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError):
                    _open(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextmanager
def llama_cpp(precision: str, slots: int, folder: Path) -> Iterator[LlamaCpp]:
    processor, model, _ = load_checkpoint(TUNED, None, torch.device("cpu"), torch.float32, False)
    write_language_model(model, processor.tokenizer, folder / "model.gguf", precision)
    write_tower(model, SIZE, folder / "tower.gguf", precision)
    with _server(folder / "model.gguf", folder / "tower.gguf", slots) as address:
        yield LlamaCpp(address)


def played(name: str, model, episodes: int, scratch: Path) -> tuple[float, str]:
    """The seconds, and a line. Its count of prompt tokens shows if a server cuts an image into tiles."""
    timed = Timed(model.generate)
    limits = {"model.max_tokens": choose_model("tuned").max_tokens, "model.batch_size": 24}
    summary = tablehand.evaluate(
        model=timed, **limits, **EPISODES, episodes=episodes, video="none", out=scratch / name
    ).summary
    same = same_replies(scratch / "tablehand", scratch / name)
    counts = f"{summary.num_success} won, {summary.tokens['prompt']} prompt tokens"
    return timed.seconds, f"{name}: {timed.seconds:.0f} s, {counts}, {same} as tablehand."


def llama(episodes: int) -> Iterator[str]:
    if not shutil.which("llama-server"):
        yield "Not run: there is no llama-server on the PATH. conda-forge has it as llama.cpp."
        return
    episodes = max(episodes // 12, 1)
    with tempfile.TemporaryDirectory() as name:
        for label, dtype in ("tablehand", "auto"), ("tablehand in float32", "float32"):
            yield played(label, choose_model("tuned").with_changes(dtype=dtype).load(), episodes, Path(name))[1]
        seconds = {}
        for precision, slots in *(("F32", each) for each in SLOTS), ("Q8_0", None):
            slots = slots or min(SLOTS, key=lambda each: seconds["F32", each])
            with llama_cpp(precision, slots, Path(name)) as model:
                label = f"llama.cpp {precision}, {slots} slots"
                seconds[precision, slots], line = played(label, model, episodes, Path(name))
            yield line

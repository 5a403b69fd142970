"""The shipped model beside transformers and OpenVINO, on the requests of a real run: `make peers`.

Each side gets the same merged weights, images, batches and cores, in a process of its own. Only the time that the
loaded model takes to answer counts. `peers_sides.py` has the sides, and `peers.txt` OpenVINO's environment.
"""

import argparse
import hashlib
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

import tablehand
from tablehand.agent.models.config import choose_model
from tablehand.agent.models.local.hf_device import choose_dtype
from tablehand.agent.models.training_record import TUNED, folder_of, training_record

ROOT = Path(__file__).parents[1]
SIDES = ROOT / "benchmarks" / "peers_sides.py"
PEERS = "transformers", "openvino", "openvino_with_prefix"


class Recorder:
    """The shipped model, keeping each batch that it is asked."""

    def __init__(self):
        self.config, self.batches = choose_model("tuned"), []
        self._model = self.config.load()

    def generate(self, requests):
        self.batches.append([(request.parts, request.max_tokens) for request in requests])
        return self._model.generate(requests)


def record(episodes: int, folder: Path) -> list:
    """Play the default evaluation on `dev`, and return its batches."""
    recorder, prompt = Recorder(), training_record(TUNED).prompt
    tablehand.evaluate(
        model=recorder,
        **{"model.max_tokens": recorder.config.max_tokens, "model.batch_size": recorder.config.batch_size},
        prompt={"name": prompt.name, "ask_first": prompt.ask_first},
        n_shots=prompt.n_shots,
        split="dev",
        episodes=episodes,
        video="none",
        out=folder,
    )
    return recorder.batches


def prepare(folder: Path, openvino_python: Path) -> None:
    """Merge the weights and export them for OpenVINO, unless that is done."""
    if not (folder / "merged").exists():
        subprocess.run([sys.executable, ROOT / "scripts" / "merge.py", "tuned", folder / "merged"], check=True)
    if not (folder / "openvino").exists():
        subprocess.run([openvino_python, SIDES, "export", folder], check=True)


def measure(python: Path | str, side: str, dtype: str, folder: Path) -> dict:
    return json.loads(subprocess.check_output([python, SIDES, side, folder, dtype]).splitlines()[-1])


def table_row(side: str, dtype: str, result: dict, ours: dict) -> str:
    same = sum(reply == our_reply for reply, our_reply in zip(result["replies"], ours["replies"], strict=True))
    times = f"{result['seconds']:.1f} | {result['cpu_seconds']:.1f} | {result['seconds'] / ours['seconds']:.2f}"
    return f"| {dtype} | {side} | {times} | {same} of {len(ours['replies'])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=16, help="the length of the run whose requests are answered")
    parser.add_argument("--dtype", choices=("bfloat16", "float32"), help="of all sides (default: this CPU's faster)")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--openvino-python", type=Path, default=ROOT / ".venv-peers" / "bin" / "python")
    parser.add_argument("--cache", type=Path, default=ROOT / "runs" / "peers", help="keeps 2 GB of weights")
    given = parser.parse_args()
    if not given.openvino_python.exists():
        parser.error(f"{given.openvino_python} does not exist. `make peers` sets it up.")
    if given.episodes < 1:
        parser.error("--episodes must be at least 1")
    dtype = given.dtype or str(choose_dtype("auto", torch.device("cpu"))).removeprefix("torch.")
    adapter = hashlib.sha256((folder_of(TUNED) / "adapter_model.safetensors").read_bytes())
    folder = given.cache / adapter.hexdigest()[:12]
    prepare(folder, given.openvino_python)
    with tempfile.TemporaryDirectory() as scratch:
        batches = record(given.episodes, Path(scratch, "run"))
    (folder / "requests.pickle").write_bytes(pickle.dumps(batches))
    print(f"{given.episodes} episodes asked batches of {[len(batch) for batch in batches]} requests.\n")
    print("| Precision | Side | Seconds | CPU seconds | Times tablehand's seconds | Replies as tablehand's |")
    print("|---|---|---|---|---|---|")
    ours = measure(sys.executable, "tablehand", dtype, folder)
    print(table_row("tablehand", dtype, ours, ours), flush=True)
    for side in given.peers:
        python = given.openvino_python if side.startswith("openvino") else sys.executable
        result = measure(python, side, dtype, folder)
        if result["prompt_tokens"] != ours["prompt_tokens"]:
            sys.exit(f"{side} read {result['prompt_tokens']} prompt tokens, and tablehand {ours['prompt_tokens']}.")
        print(table_row(side, dtype, result, ours), flush=True)


if __name__ == "__main__":
    main()

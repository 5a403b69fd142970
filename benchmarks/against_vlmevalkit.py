"""Whether VLMEvalKit, given the same files and replies as `tablehand qa`, shows the same images and gives its scores.

    pip install --no-deps --target /tmp/kit ms-vlmeval==0.0.20 decord num2words validators portalocker sty tabulate \
        termcolor timeout-decorator xlsxwriter openpyxl et-xmlfile python-dotenv
    PYTHONPATH=/tmp/kit python benchmarks/against_vlmevalkit.py [REPLIES.jsonl]

REPLIES has real replies, each with `options`, `reply` and the letter that it `means`. They try the readers of replies.
"""

import contextlib
import importlib
import importlib.util
import io
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
from benchmark_files import FILES, write_benchmark
from PIL import Image

from tablehand.recipe.scoring.answers import read_choice
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.evaluation import QaEvaluation

CLASSES = {
    "VSI-Bench": "vsibench.VsiBench",
    "MMSIBench_wo_circular": "mmsibench.MMSIBench",
    "MindCubeBench_tiny_raw_qa": "mindcubebench.MindCubeBench",
    "ViewSpatialBench": "viewspatialbench.ViewSpatialBench",
    "SiteBenchImage": "sitebench.SiteBenchImage",
    "SiteBenchVideo": "sitebench.SiteBenchVideo",
    "BLINK": "image_mcq.ImageMCQDataset",
    "3DSRBench": "image_mcq._3DSRBench",
    "EmbSpatialBench": "embspatialbench.EmbSpatialBench",
}
SETTINGS = {"vanilla": "accuracy", "circ_eval": "circular", "flip_eval": "flip", "flip_circ_eval": "flip_circular"}


def import_kit():
    """Its packages import every model and every data set, so they are entered without being run."""
    for name in "vlmeval", "vlmeval.dataset":
        sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))
    sys.modules |= dict.fromkeys(("cv2", "vlmeval.api"), MagicMock())


def their_dataset(stem, folder):
    """The kit's own class on a local file. Only its downloads are replaced."""
    module, name = CLASSES[stem].split(".")
    module = importlib.import_module(f"vlmeval.dataset.{module}")
    module.get_cache_path = lambda *_, **__: str(folder)
    module.snapshot_download = lambda *_, **__: str(folder)
    module.modelscope_flag_set = lambda: False
    kind = getattr(module, name)
    kind.DATASET_MD5 = {stem: None}
    return kind(dataset=stem, **({"nframe": 32} if kind.MODALITY == "VIDEO" else {}))


def their_scores(result, measure):
    """Each figure in percent: those of all rows by measure, and the headline's by category."""
    if isinstance(result, dict):
        ending = "_caa" if measure == "chance_adjusted" else ("_accuracy", "_MRA:.5:.95:.05")
        parts = {key.rpartition("_")[0]: value for key, value in result.items() if key.endswith(ending)}
        return parts | {measure: result.get("overall", parts.pop("overall", None))}
    rows = {SETTINGS[row.pop("setting", "vanilla")]: row for row in result.to_dict("records")}
    overall = {key: row.pop("Overall") for key, row in rows.items()}
    return {key: 100 * value for key, value in (rows[measure] | overall).items() if key != "split"}


def largest_pixel_gap(dataset, evaluation):
    gap = 0
    for number, question in evaluation.questions():
        message = dataset.build_prompt(dataset.data.iloc[number - 1], *[False] * (dataset.MODALITY == "VIDEO"))
        paths = [part["value"] for part in message if part["type"] == "image"]
        for path, load in zip(paths, question.pictures, strict=True):
            gap = max(gap, np.abs(np.asarray(Image.open(path).convert("RGB"), int) - np.asarray(load())).max())
    return gap


def compare(stem, folder):
    model = {"_target_": "benchmark_files.Guesser"}
    config = QaConfig(data=write_benchmark(folder, stem), model=model, out=folder / "runs" / stem)
    with (evaluation := QaEvaluation(config)).folder:
        scores = evaluation.run().benchmark
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        dataset = their_dataset(stem, folder)
        result = dataset.evaluate(str(config.path / f"predictions-{stem}.tsv"), model="exact_matching", nproc=1)
    theirs, ours = their_scores(result, scores.measure), scores.measures | scores.by_category
    gap = max(abs(100 * ours[key].value - value) for key, value in theirs.items())
    headlines = f"ours {100 * scores.headline.value:.6f}, theirs {theirs[scores.measure]:.6f}"
    pixels = largest_pixel_gap(dataset, evaluation)
    print(f"{stem}: {headlines}; largest gap in {len(theirs)} figures {gap:.1g}, and in a pixel {pixels}")
    print("   ", ", ".join(f"{key} {theirs[key]:.6f}" for key in scores.measures if key in theirs))


def compare_readers(path):
    from vlmeval.dataset.utils.spatial_bench.matching_func import can_match_option
    from vlmeval.utils import can_infer

    counts = {name: Counter() for name in ("tablehand", "EASI", "VLMEvalKit without a judge")}
    for row in map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()):
        options = dict(zip("ABCD", row["options"], strict=False))
        ours = read_choice(row["reply"], row["options"])
        read = None if ours is None else "ABCD"[ours], can_match_option(row["reply"]), can_infer(row["reply"], options)
        for counted, letter in zip(counts.values(), read, strict=True):
            if row["means"] in options:
                counted["as meant" if letter == row["means"] else "another" if letter in options else "none"] += 1
    for name, counted in counts.items():
        print(f"{name}: {dict(counted)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["LMUData"] = name  # noqa: SIM112
        import_kit()
        for stem in FILES:
            compare(stem, Path(name))
        for path in sys.argv[1:]:
            compare_readers(path)

"""Writes an adapter and its base model as one checkpoint, for a server such as vLLM: `merge.py tuned runs/merged`."""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

import torch

from tablehand.agent.models.config import choose_model
from tablehand.agent.models.local.hf_encoder import SMOL_FAMILIES
from tablehand.agent.models.local.hf_loading import load_checkpoint
from tablehand.agent.models.training_record import RECORD_FILE, TUNED, folder_of, template_files, training_record
from tablehand.errors import InputError, TablehandError


def merge(name: str, out: Path, side: int | None = None) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is in use. Choose a new or empty folder.")
    # In float32, as bf16 would round away much of what the adapter adds.
    processor, model, _ = load_checkpoint(name, None, torch.device("cpu"), torch.float32, trust_remote_code=False)
    images = choose_model({"name": name}).image_settings(model.config.model_type)
    # A server has only the checkpoint's files to go by, and they give all images one size.
    if model.config.model_type in SMOL_FAMILIES:
        processor.image_processor.do_image_splitting = images["image_splitting"]
        vision, side = model.config.vision_config, side or _side_of_close_ups(name) or images["max_image_size"]
        if not images["enlarge_images"]:
            if side and vision.image_size % side == 0 == side % (vision.patch_size * model.config.scale_factor):
                shrink_tower(model, processor, side)
            print(f"A server will read every image at {vision.image_size} px. Training did not enlarge smaller ones.")
    model.save_pretrained(out)
    processor.save_pretrained(out)
    if record := training_record(name):
        shutil.copyfile(folder_of(name) / RECORD_FILE, out / RECORD_FILE)
        for path, text in template_files(out, record.prompt).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


def _side_of_close_ups(name: str) -> int | None:
    """A model that names close-ups first sees no larger image under its own prompt."""
    trained = (record := training_record(name)) and record.prompt
    if not (trained and trained.ask_first and trained.close_up_size == trained.overview_size):
        return None
    return trained.close_up_size


def shrink_tower(model: Any, processor: Any, side: int) -> None:
    """vLLM takes tiles of the tower's own size only. So keep just the positions that a smaller tile's patches take."""
    vision, table = model.config.vision_config, model.model.vision_model.embeddings.position_embedding
    patches, stride = vision.image_size // vision.patch_size, vision.image_size // side
    table.weight.data = table.weight.data.unflatten(0, (patches, patches))[::stride, ::stride].flatten(0, 1).clone()
    vision.image_size = side
    processor.image_processor.size = processor.image_processor.max_image_size = {"longest_edge": side}
    processor.image_seq_len //= stride**2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter", help="tuned, or an adapter's folder or ID")
    parser.add_argument("out", type=Path)
    parser.add_argument("--side", type=int, choices=(64, 128, 256, 512), help="of every image that SmolVLM will read")
    given = parser.parse_args()
    try:
        merge(TUNED if given.adapter == "tuned" else given.adapter, given.out, given.side)
    except TablehandError as error:
        sys.exit(str(error))

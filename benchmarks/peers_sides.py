"""The sides that `peers.py` times: `peers_sides.py SIDE FOLDER DTYPE`, or `peers_sides.py export FOLDER`.

OpenVINO's environment has an older transformers and no tablehand, so each side imports what it needs for itself.
A side's `answer` takes a batch of (parts, max_tokens), and returns the replies and the number of prompt tokens.
"""

import json
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

# Unless it is told not to, OpenVINO reports to Google Analytics from the moment that it is imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
ADAPTER = Path(__file__).parents[1] / "agent" / "models" / "tuned" / "adapter_config.json"


class Tablehand:
    def __init__(self, folder: Path, dtype: str):
        from tablehand.agent.models.config import choose_model

        self.model = choose_model("tuned").with_changes(device="cpu", dtype=dtype).load()

    def answer(self, batch):
        from tablehand.agent.models import Request

        completions = self.model.generate([Request(parts, max_tokens=most) for parts, most in batch])
        return [reply.text for reply in completions], sum(reply.prompt_tokens for reply in completions)


class Transformers:
    """Batched greedy `generate`, with SDPA and a cache of keys and values. Images are neither tiled nor enlarged."""

    def __init__(self, folder: Path, dtype: str):
        self.processor = AutoProcessor.from_pretrained(folder / "merged", padding_side="left")
        self.model = AutoModelForImageTextToText.from_pretrained(folder / "merged", dtype=getattr(torch, dtype))

    @torch.inference_mode()
    def answer(self, batch):
        chats, images = [], []
        for parts, _ in batch:
            content = [{"type": "text", "text": part} if isinstance(part, str) else {"type": "image"} for part in parts]
            chats.append([{"role": "user", "content": content}])
            images.append([part for part in parts if not isinstance(part, str)])
        texts = self.processor.apply_chat_template(chats, add_generation_prompt=True)
        inputs = self.processor(text=texts, images=images, padding=True, return_tensors="pt")
        tokens = self.generate(inputs, max(max_tokens for _, max_tokens in batch))
        replies = self.processor.batch_decode(tokens, skip_special_tokens=True)
        return [reply.strip() for reply in replies], int(inputs["attention_mask"].sum())

    def generate(self, inputs, max_tokens):
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return tokens[:, inputs["input_ids"].shape[1] :]


class OpenVino(Transformers):
    """optimum-intel's batched `generate`. OpenVINO GenAI has no pipeline for this architecture."""

    def __init__(self, folder: Path, dtype: str):
        from openvino import opset13
        from optimum.intel import OVModelForVisualCausalLM

        # This transformers cannot read the newer one's tokenizer files, so the base model's are given their settings.
        base = json.loads(ADAPTER.read_text())["base_model_name_or_path"]
        saved = json.loads((folder / "merged" / "processor_config.json").read_text())
        images = {key: saved["image_processor"][key] for key in ("do_image_splitting", "size", "max_image_size")}
        self.processor = AutoProcessor.from_pretrained(
            base, image_seq_len=saved["image_seq_len"], padding_side="left", **images
        )
        precision = {"float32": "f32", "bfloat16": "bf16"}[dtype]
        # By default it would keep keys and values in 8 bits, which is not the same precision.
        settings = {"INFERENCE_PRECISION_HINT": precision, "KV_CACHE_PRECISION": precision}
        settings |= {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 0, "INFERENCE_NUM_THREADS": torch.get_num_threads()}
        # torch's idle threads would spin on the cores that OpenVINO is using.
        torch.set_num_threads(1)
        self.model = OVModelForVisualCausalLM.from_pretrained(folder / "openvino", compile=False, ov_config=settings)
        # As exported, it would score every token of the prompt. Only the last is needed.
        graph = self.model.language_model.model
        head = graph.output("logits").get_node().input_value(0).get_node()
        head.input(0).replace_source_output(opset13.gather(head.input_value(0), [-1], 1).output(0))
        graph.validate_nodes_and_infer_types()
        self.model.compile()
        self.model.get_vision_embeddings = self.tower

    def tower(self, pixel_values, input_ids, **options):
        """One image at a time. optimum-intel's own method numbers the patches as only its older transformers does."""
        if input_ids.shape[1] == 1:
            return None
        side = pixel_values.shape[-1] // self.model.config.vision_config.patch_size
        patches = {
            "patch_attention_mask": torch.ones(1, side, side, dtype=torch.bool),
            "patch_position_ids": torch.arange(side**2)[None],
        }
        images = pixel_values.flatten(0, 1).split(1)
        return np.concatenate([self.model.vision_embeddings(image, **patches).last_hidden_state for image in images])


class OpenVinoWithPrefix(OpenVino):
    """More than the library offers: a loop over its model that reads the shared text once, and drops ended replies."""

    def generate(self, inputs, max_tokens):
        prompts = [
            ids[mask == 1].tolist() for ids, mask in zip(inputs["input_ids"], inputs["attention_mask"], strict=True)
        ]
        image_token, language = self.model.config.image_token_id, self.model.language_model
        prefix = prompts[0][: prompts[0].index(image_token)]
        while any(prompt[: len(prefix)] != prefix for prompt in prompts):
            prefix.pop()
        rest = self.processor.tokenizer.pad(
            {"input_ids": [prompt[len(prefix) :] for prompt in prompts]}, return_tensors="np"
        )
        embeddings = language.embed_tokens(rest["input_ids"])
        features = self.tower(inputs["pixel_values"], rest["input_ids"])
        embeddings[rest["input_ids"] == image_token] = features.reshape(-1, features.shape[-1])

        language.request.reset_state()
        self.next_tokens(language.embed_tokens(np.array([prefix])), np.ones((1, len(prefix)), int), [0])
        mask = np.pad(rest["attention_mask"], ((0, 0), (len(prefix), 0)), constant_values=1)
        tokens = self.next_tokens(embeddings, mask, [0] * len(prompts))
        replies = unfinished = [[] for _ in prompts]
        while True:
            for reply, token in zip(unfinished, tokens, strict=True):
                reply.append(int(token))
            kept = np.flatnonzero(tokens != self.processor.tokenizer.eos_token_id)
            if not len(kept) or len(unfinished[0]) == max_tokens:
                return replies
            unfinished = [unfinished[row] for row in kept]
            mask = np.pad(mask[kept], ((0, 0), (0, 1)), constant_values=1)
            tokens = self.next_tokens(language.embed_tokens(tokens[kept, None]), mask, kept)

    def next_tokens(self, embeddings, mask, rows):
        """One pass. `rows` says which row of the last pass each row goes on from."""
        positions = (mask.cumsum(axis=1) - 1)[:, -embeddings.shape[1] :]
        inputs = {"inputs_embeds": embeddings, "attention_mask": mask, "position_ids": positions}
        outputs = self.model.language_model.request.infer(inputs | {"beam_idx": np.int32(rows)}, share_outputs=True)
        return outputs["logits"][:, -1].argmax(axis=-1)


SIDES = {
    "tablehand": Tablehand,
    "transformers": Transformers,
    "openvino": OpenVino,
    "openvino_with_prefix": OpenVinoWithPrefix,
}


def export(folder: Path) -> None:
    """Write the merged weights in OpenVINO's format, in float32."""
    from optimum.exporters.openvino import export_from_model

    config = AutoConfig.from_pretrained(folder / "merged")
    # This transformers looks for it in its older place, and would silently take a default.
    config.text_config.rope_theta = config.text_config.rope_parameters["rope_theta"]
    model = AutoModelForImageTextToText.from_pretrained(folder / "merged", config=config, dtype=torch.float32)
    export_from_model(model, folder / "exporting", task="image-text-to-text")
    (folder / "exporting").rename(folder / "openvino")


def measure(side, batches) -> dict:
    # A first call pages in the weights and starts the threads. It shares nothing with the real requests.
    side.answer([(("Say hello.", Image.new("RGB", (256, 256), "gray")), 2)])
    started, cpu_started = time.perf_counter(), time.process_time()
    answers = [side.answer(batch) for batch in batches]
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu_started,
        "replies": [reply for replies, _ in answers for reply in replies],
        "prompt_tokens": sum(tokens for _, tokens in answers),
    }


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    if name == "export":
        export(folder)
    else:
        batches = pickle.loads((folder / "requests.pickle").read_bytes())
        print(json.dumps(measure(SIDES[name](folder, sys.argv[3]), batches)))

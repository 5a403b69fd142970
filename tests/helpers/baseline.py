"""What transformers' own `generate` answers, and a batch that is awkward in every way."""

import torch
from PIL import Image

from tablehand.agent.models import Request
from tablehand.agent.models.local.hf_loading import load_checkpoint

RED, BLUE = (Image.new("RGB", (500, 500), color) for color in ("red", "blue"))
START = "You control a robot arm that stands at a table. VideoStyle: "
MIXED = [
    Request((START, RED, "Describe the image."), 5),
    Request((START, BLUE, "Describe the image, and then say what a robot could do with it."), 150),
    Request((START, BLUE, "Describe the image."), 20),
    Request((START, RED, "and", BLUE, "Compare them."), 1),
    Request((START + "there is no image.",), 40),
]


def expected_replies(name, requests):
    processor, model, _ = load_checkpoint(name, None, torch.device("cpu"), torch.float32, trust_remote_code=False)
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False
    if model.config.model_type == "internvl":
        processor.images_kwargs = {"crop_to_patches": False}
    stop = processor.tokenizer.eos_token
    replies = one_at_a_time(processor, model, requests, eos_token_id=processor.tokenizer.eos_token_id)
    return [reply.removesuffix(stop).strip() for reply in replies]


def one_at_a_time(processor, model, requests, **options):
    replies = []
    for request in requests:
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image", "image": part}
            for part in request.parts
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(model.device, dtype=model.dtype)
        with torch.inference_mode():
            output = model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False, **options)
        replies.append(processor.tokenizer.decode(output[0, inputs["input_ids"].shape[1] :]).strip())
    return replies

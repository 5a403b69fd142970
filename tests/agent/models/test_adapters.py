import json
import shutil
from pathlib import Path

import peft
import pytest
from baseline import MIXED, expected_replies, one_at_a_time
from safetensors.torch import load_file, save_file
from tables import hf_model
from tiny_models import save_smolvlm
from transformers import AutoModelForImageTextToText, AutoProcessor

from tablehand.errors import InputError

CONFIG, WEIGHTS = Path("adapter/adapter_config.json"), Path("adapter/adapter_model.safetensors")


@pytest.fixture
def unmerged():
    base = AutoModelForImageTextToText.from_pretrained(save_smolvlm("base"))
    model = peft.get_peft_model(base, peft.LoraConfig(target_modules="all-linear", init_lora_weights=False))
    model.save_pretrained("adapter")
    return model.eval()


def edit_config(**changes):
    CONFIG.write_text(json.dumps(json.loads(CONFIG.read_text()) | changes))


@pytest.mark.slow
def test_an_adapter_is_merged_and_answers_as_it_does_unmerged(unmerged):
    model, requests = hf_model("adapter", dtype="float32"), MIXED[::2]
    replies = [reply.text for reply in model.generate(requests)]
    assert replies == one_at_a_time(AutoProcessor.from_pretrained("base"), unmerged, requests)
    assert replies != expected_replies("base", requests)
    assert [name for name, _ in model._model.named_modules() if "lora" in name] == []
    assert (model.info["decoder"], model.info["weights"].count("sha256:")) == ("packed", 2)
    edit_config(lora_alpha=99)
    assert hf_model("adapter").info["weights"] != model.info["weights"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: save_file(dict(list(load_file(WEIGHTS).items())[1:]), WEIGHTS), "lacks some of its adapter's"),
        (lambda: WEIGHTS.write_text("half"), "Cannot load the model adapter"),
        (WEIGHTS.unlink, "has no adapter_model.safetensors"),
        (lambda: CONFIG.write_text("{"), "Cannot load the model adapter"),
        (lambda: edit_config(base_model_name_or_path=None), "name its base model"),
        (lambda: edit_config(r=3), "Cannot load the model adapter"),
        (lambda: shutil.rmtree("base") or Path("base").mkdir(), "its base model did not load"),
    ],
    ids=range(7),
)
def test_a_damaged_adapter_says_why(unmerged, damage, message):
    damage()
    with pytest.raises(InputError, match=message):
        hf_model("adapter")

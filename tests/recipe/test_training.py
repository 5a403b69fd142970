import errno
import json
import os
import re
import shutil
import subprocess
import threading
from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import transformers
import yaml
from data_sets import color_set, read_lines, sample, write_lines
from launching import assert_trained_alike, launch, mixed_set
from packs import check_packs_against_transformers
from PIL import Image
from runs import TABLEHAND, wait_until
from safetensors.torch import load_file, save_file
from tables import hf_model, read_json
from tiny_models import save_smolvlm

from tablehand.agent.models import Request
from tablehand.cli.main import run_command
from tablehand.cli.overrides import compose_variants
from tablehand.errors import TablehandError
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.muon import Muon


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_smolvlm(tmp_path_factory.mktemp("tiny"), few_words=True)


def quick_training(model):
    color_set("data")
    return ["train", "data=data", f"model.name={model}", "model.dtype=float32", "batch_size=4", "validation=4"]


@pytest.fixture
def quick(tiny):
    return quick_training(tiny)


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    """What `quick` trains. Copy it to change it."""
    with chdir(folder := tmp_path_factory.mktemp("trained")):
        assert run_command([*quick_training(tiny), "out=model"]) == 0
    return folder / "model"


def weights(folder):
    (path,) = Path(folder).glob("*.safetensors")
    return load_file(path)


def assert_same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [transformers.Idefics3Config, transformers.SmolVLMConfig])
def test_a_pack_has_each_samples_own_loss_on_its_answers_alone(kind):
    check_packs_against_transformers(save_smolvlm("model", kind))


@pytest.mark.slow
def test_a_training_that_stops_early_takes_the_first_steps_of_the_whole_one(cli, quick, trained):
    assert "Trained on 8 samples" in cli(*quick, "stop_after=2", "out=model")[1]
    short, whole = (
        [(step["loss"], step["learning_rate"]) for step in read_lines(each / "log.jsonl")]
        for each in (Path("model"), trained)
    )
    assert len(whole) > 2 and short == whole[:2]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_compiled_layers_give_the_same_losses(cli, quick, trained):
    assert cli(*quick, "compile=true", "out=model")[0] == 0
    compiled, plain = ([step["loss"] for step in read_lines(each / "log.jsonl")] for each in (Path("model"), trained))
    assert len(plain) > 1 and compiled == pytest.approx(plain, rel=1e-3)


@pytest.mark.slow
def test_the_real_model_learns_to_use_the_image_and_loads_as_it_was_trained(cli):
    entries = read_lines(color_set("data", 8) / "data.jsonl")[::2]
    for entry in entries:
        question, answer = entry["conversations"]
        question["value"], answer["value"] = "<image>Word?", answer["value"] + " indeed"
        del entry["options"], entry["answer"]
    write_lines("data/data.jsonl", entries)
    settings = "batch_size=4", "epochs=24", "validation=0", "learning_rate=2e-3", "model.max_tokens=4"
    assert cli("train", "data=data", *settings, "qa=data", "out=model")[0] == 0
    assert [each["reply"] for each in read_lines("model/qa/answers.jsonl")] == ["red indeed", "blue indeed"] * 2
    assert re.fullmatch("[0-9a-f]{40}", read_json(Path("model/adapter_config.json"))["revision"])
    small, whole = hf_model("model").generate([Request((Image.new("RGB", (side, side)),), 1) for side in (256, 500)])
    assert whole.prompt_tokens - small.prompt_tokens == 64 - 16


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lora", "full"])
def test_a_killed_training_resumes_to_the_same_weights(cli, quick, method):
    settings = [*quick, f"method={method}", "epochs=8", "save_every=3"]
    assert cli(*settings, "cache=none", "out=whole")[0] == 0
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen([TABLEHAND, *settings, "out=broken"], env=os.environ | threads) as process:
        wait_until(lambda: any(Path("broken/unfinished").glob("step-*")), process)
        process.kill()
    assert "learning_rate: was 0.0015, is now 0.1" in cli(*settings, "learning_rate=0.1", "out=broken")[2]
    status, _, error = cli(*settings, "out=broken")
    assert (status, "Going on after step" in error) == (0, True)
    assert_same_weights("broken", "whole")
    assert [entry["loss"] for entry in read_lines("broken/log.jsonl")] == [
        entry["loss"] for entry in read_lines("whole/log.jsonl")
    ]
    assert not Path("broken/unfinished").exists()
    assert hf_model("broken").generate([Request(("Hello",), 2)])[0].completion_tokens > 0


@pytest.mark.slow
def test_two_processes_under_accelerate_launch_train_as_one_does(cli, quick):
    settings = [*quick, f"data={mixed_set()}", "validation=2", "tokens_per_pass=30", "model.device=cpu"]
    assert cli(*settings, "out=one")[0] == 0
    assert launch(*settings, "out=two", how="--multi_gpu").count("Trained on 17 samples") == 1
    assert read_json(Path("two/training.json"))["processes"] == 2
    assert_trained_alike("two", "one")


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["cache=auto", "vision_layers=1"])
def test_workers_change_no_weight(cli, quick, setting):
    settings = [*quick, setting, "epochs=2", "tokens_per_pass=60"]
    assert cli(*settings, "out=thread")[0] == cli(*settings, "workers=2", "out=workers")[0] == 0
    assert_same_weights("workers", "thread")


@pytest.mark.slow
def test_workers_report_bad_samples_as_one_process_does(cli, quick):
    Path("data", read_lines("data/data.jsonl")[5]["image"][0]).write_text("no image")
    alone, shared = (cli(*quick, *extra, "out=model") for extra in ([], ["workers=2"]))
    assert (shared[0], shared[2]) == (alone[0], alone[2])
    assert "line 6: cannot read the image" in shared[2]


@pytest.mark.slow
def test_the_next_batch_is_read_while_the_model_works_on_this_one(cli, quick, monkeypatch):
    read_images, forward = TrainableModel.read_images, TrainableModel.forward
    reads, waits = threading.Semaphore(0), []

    def read(self, packed):
        reads.release()
        return read_images(self, packed)

    def run(self, *inputs):
        if not waits:
            waits.extend(reads.acquire(timeout=60) for _ in range(2))
        return forward(self, *inputs)

    monkeypatch.setattr(TrainableModel, "read_images", read)
    monkeypatch.setattr(TrainableModel, "forward", run)
    assert (cli(*quick, "samples=8", "out=model")[0], waits) == (0, [True, True])


@pytest.mark.slow
def test_no_kernel_from_the_hub_replaces_a_layer():
    config = TrainConfig(data="unread", model={"name": save_smolvlm("own"), "dtype": "bfloat16", "device": "cpu"})
    model = TrainableModel(config, torch.device("cpu"), None).eval().train().model.get_base_model()
    assert model.use_kernels is False


@pytest.mark.slow
def test_a_full_disk_is_named_when_a_state_is_saved(cli, quick, monkeypatch):
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr("torch.distributed.checkpoint.FileSystemWriter.write_data", Mock(side_effect=full))
    status, _, error = cli(*quick, "save_every=1", "out=model")
    assert (status, "Free some space" in error) == (1, True), error


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lora", "full"])
def test_a_state_of_format_1_resumes(cli, quick, monkeypatch, method):
    def save_and_stop(state, log):
        (folder := Path("old/unfinished/step-000000002")).mkdir(parents=True)
        save_file({name: each.detach() for name, each in state._weights.items()}, folder / "weights.safetensors")
        torch.save(state._optimizer.state_dict(), folder / "optimizer.bin")
        saved = {"weights": state._trainable.weights, "log": [entry.model_dump() for entry in log]}
        (folder / "log.json").write_text(json.dumps(saved))
        raise TablehandError("Stopped.")

    settings = *quick, f"method={method}", "save_every=2"
    with monkeypatch.context() as older:
        older.setattr("tablehand.recipe.training.state.TrainingState.save", save_and_stop)
        assert cli(*settings, "out=old")[0] == 1
    assert "Going on after step 2" in cli(*settings, "out=old")[2]
    assert cli(*settings, "out=whole")[0] == 0
    assert_same_weights("old", "whole")


@pytest.mark.slow
def test_accumulation_and_gradient_checkpointing_change_only_rounding(cli, quick, trained):
    assert cli(*quick, "tokens_per_pass=1", "gradient_checkpointing=true", "out=frugal")[0] == 0
    plain, frugal = read_lines(trained / "log.jsonl"), read_lines("frugal/log.jsonl")
    assert frugal[0]["tokens"] > plain[0]["tokens"]
    assert [each["loss"] for each in frugal] == pytest.approx([each["loss"] for each in plain], rel=1e-4)
    assert_same_weights(trained, "frugal", tolerance=1e-4)


@pytest.mark.slow
def test_a_gpus_padded_batches_train_as_a_cpus_trees_do(cli, quick, monkeypatch):
    # With a cache, both round the tower's features alike.
    settings = *quick, f"data={mixed_set()}", "validation=2", "tokens_per_pass=60", "cache=features"
    assert cli(*settings, "out=trees")[0] == 0
    monkeypatch.setattr("tablehand.agent.models.local.hf_device.wants_batches", lambda device: True)
    assert cli(*settings, "gradient_checkpointing=true", "out=padded")[0] == 0
    assert_trained_alike("padded", "trees")
    trees, padded = (sum(entry["tokens"] for entry in read_lines(f"{out}/log.jsonl")) for out in ("trees", "padded"))
    assert padded > trees


@pytest.mark.slow
def test_gradient_checkpointing_sends_no_gradient_through_a_frozen_tower(tiny):
    config = TrainConfig(data="unread", model={"name": tiny, "dtype": "float32"}, gradient_checkpointing=True)
    tower = TrainableModel(config, torch.device("cpu"), None).model.get_base_model().model.vision_model
    assert not tower(torch.zeros(1, 3, 64, 64)).last_hidden_state.requires_grad


@pytest.mark.slow
@pytest.mark.parametrize("train_vision", [False, True])
@pytest.mark.parametrize(("method", "dtype"), [("full", "float32"), ("full", "bfloat16"), ("lora", "bfloat16")])
def test_only_the_chosen_weights_learn(cli, quick, tiny, method, dtype, train_vision):
    assert (
        cli(
            *quick, f"method={method}", f"train_vision={train_vision}", f"model.dtype={dtype}", "samples=8", "out=model"
        )[0]
        == 0
    )
    before, after = weights(tiny), weights("model")
    changed = " ".join(
        name
        for name, each in after.items()
        if (each.any() and "lora_B" in name if method == "lora" else not each.equal(before[name]))
    )
    assert ["text_model" in changed, "connector" in changed, "vision_model" in changed] == [True, True, train_vision]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_vision_layers_adapts_the_towers_last_layers_alone(cli, quick, dtype):
    model = f"model.name={save_smolvlm('deep', depth=3, few_words=True)}", f"model.dtype={dtype}"
    assert cli(*quick, *model, "vision_layers=1", "samples=8", "out=model")[0] == 0
    learnt = [name for name, each in weights("model").items() if "lora_B" in name and "vision" in name and each.any()]
    assert len(learnt) == 6 and all(".layers.2." in name for name in learnt)


def test_the_published_preset_and_its_schedule():
    (variant,) = compose_variants("train", ["data=d", "preset=published", "epochs=2"], sweep=False)
    keys = "method", "train_vision", "learning_rate", "warmup", "weight_decay", "max_length", "epochs"
    assert [getattr(variant.config, key) for key in keys] == ["full", True, 1e-5, 0.01, 0, 16384, 2]
    rates = [TrainConfig(data="d", learning_rate=1).learning_rate_at(step, 200) for step in (0, 5, 6, 103, 199)]
    assert rates == pytest.approx([1 / 6, 1, 1, 0.5, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "enlarges"),
    [
        ([], False),
        (["model.enlarge_images=true"], True),
        (["model.image_splitting=true"], None),
        (["preset=published"], None),
    ],
)
def test_the_cpu_preset_keeps_images_small_unless_the_user_chooses(settings, enlarges):
    (variant,) = compose_variants("train", ["data=d", *settings])
    assert variant.config.model.enlarge_images is enlarges


@pytest.mark.parametrize(
    ("settings", "message"),
    [([], "one out between them"), (["out=m", "qa=d"], "qa takes one process"), (["model=expert"], "Only a local")],
)
def test_what_several_processes_cannot_do_is_refused(cli, monkeypatch, settings, message):
    monkeypatch.setenv("WORLD_SIZE", "2")
    status, _, error = cli("train", "data=d", *settings)
    assert (status, message in error) == (2, True), error


@pytest.mark.slow
def test_an_older_record_means_the_cameras_viewpoint_and_is_copied_as_it_is(cli, quick, trained):
    shutil.copytree(trained, "first")
    older = read_json("first/training.json") | {"prompt": {"name": "sip", "n_shots": 0, "template": None}}
    del older["earlier_training"]
    Path("first/training.json").write_text(json.dumps(older))
    (variant,) = compose_variants("prompt", ["model.name=first"])
    assert (variant.config.viewpoint, variant.config.prompt.name) == ("camera", "sip")
    assert cli(*quick, "samples=4", "model.name=first", "out=second")[0] == 0
    assert read_json("second/training.json")["earlier_training"] == older


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format_version": 3}', "newer tablehand"), ('{"format_version": 1, "images": 3}', "damaged"), ("{", "damaged")],
)
def test_a_record_that_cannot_be_read_is_named(cli, text, message):
    Path("model").mkdir()
    Path("model/training.json").write_text(text)
    status, _, error = cli("prompt", "model.name=model")
    assert (status, message in error) == (2, True), error


@pytest.mark.slow
def test_an_adapter_trains_on_from_where_it_stopped(cli, quick):
    assert cli(*quick, "model.max_image_size=32", "out=first")[0] == 0
    assert cli(*quick, "model.name=first", "learning_rate=0", "out=still")[0] == 0
    assert_same_weights("still", "first")
    assert cli(*quick, "model.name=first", "out=second")[0] == 0
    first, second = (read_json(Path(name, "training.json")) for name in ("first", "second"))
    assert second["validation_loss"] < first["validation_loss"]
    assert (second["earlier_training"], second["images"]["max_image_size"]) == (first, 32)
    assert read_json(Path("second/adapter_config.json"))["base_model_name_or_path"] == first["base_model"]["name"]
    status, _, error = cli(*quick, "model.name=first", "rank=4", "out=other")
    assert (status, "Set rank=16" in error) == (2, True), error


@pytest.mark.slow
def test_an_adapter_grows_into_the_tower_without_losing_what_it_learnt(cli, quick, trained):
    shutil.copytree(trained, "first")
    for out, rate in ("still", 0), ("seeing", 0.01):
        assert cli(*quick, "model.name=first", "vision_layers=1", f"learning_rate={rate}", f"out={out}")[0] == 0
    first, still, seeing = map(weights, ("first", "still", "seeing"))
    added = [name for name in seeing if name not in first and "lora_B" in name]
    assert len(added) == 6 and all("vision_model" in name and seeing[name].any() for name in added)
    assert all(torch.equal(still[name], first[name]) for name in first) and not any(still[n].any() for n in added)
    assert cli(*quick, "model.name=seeing", "learning_rate=0", "out=again")[0] == 0
    assert_same_weights("again", "seeing")


@pytest.mark.slow
def test_a_checkpoint_brings_its_prompt_settings_and_the_users_win(cli):
    tiny = save_smolvlm(Path("tiny").absolute())
    Path("mine.j2").write_text("Do it: {{ instruction }} {{ input }} {{ examples | length }}")
    prompt = "prompt=sip", "n_shots=1", "prompt.template=mine.j2"
    assert cli("data", "samples=2", "actions=1", "recoveries=0", *prompt, "workers=1", "out=data")[0] == 0
    assert cli("train", "data=data", f"model.name={tiny}", "out=first")[0] == 0
    Path("mine.j2").unlink()
    shutil.move("first", "moved, twice")
    record = read_json(Path("moved, twice/training.json"))
    assert (record["base_model"]["name"], record["data"]["mix"]) == (tiny, {"action": {"sip_plan": 2}})
    model = "model=hf", "model.name=moved, twice"
    entry = read_lines("data/data.jsonl")[0]
    episode = entry["scene"].rpartition("-")[2].zfill(4)
    assert (
        cli("run", *model, "split=train", f"episode={episode}", "model.max_tokens=2", "video=none", "out=run")[0] == 0
    )
    asked = read_json(Path("run/episodes", episode, "episode.json"))["turns"][0]["prompt"]
    assert asked == entry["conversations"][0]["value"]
    assert cli("prompt", *model, "n_shots=0")[1].endswith("} 0\n")
    other = cli("prompt", *model, "prompt=op")[1]
    assert ("object 1" in other, "Do it" in other, other.count("Human Instruction")) == (True, False, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sweep", "trained_on"),
    [
        ("samples=4,8", [{"MM": 2, "SR": 2}, {"MM": 4, "SR": 4}]),
        ("capabilities=MM,sr", [{"MM": 10}, {"SR": 10}]),
        ("images=true,false", [{"MM": 10, "SR": 10}] * 2),
    ],
)
def test_a_sweep_with_questions_ends_in_a_study(cli, quick, sweep, trained_on):
    color_set("test", 4)
    status, _, _ = cli(*quick, "-m", sweep, "qa=test", "model.max_tokens=2", "out=study")
    assert status == 0
    key, values = sweep.split("=")
    names = [f"{key}={value}" for value in values.split(",")]
    runs = read_json(Path("study/study.json"))["runs"]
    assert [run["name"] for run in runs] == ["base", *names]
    assert len({run["scores"]["model"]["weights"] for run in runs}) == 3
    assert all(run["scores"]["images"] for run in runs) and Image.open("study/study.png").width > 500
    mixes = [read_json(Path("study", name, "training.json"))["data"]["mix"] for name in names]
    assert [{name: sum(kinds.values()) for name, kinds in mix.items()} for mix in mixes] == trained_on
    assert yaml.safe_load(Path("study/base/config.yaml").read_text())["model"]["enlarge_images"] is False


@pytest.mark.slow
def test_the_public_form_trains_as_people_save_it(cli, quick):
    entries = [sample("<image>\nWhat is this, café?", "red", f"images/{n}.png") for n in range(6)]
    shutil.copytree("data", "public/images")
    write_lines("public/SenseNova-SI-800K.jsonl", entries)
    assert cli(*quick, "data=public", "out=clean")[0] == 0
    text = "\r\n\r\n".join(json.dumps({**entry, "image": entry["image"][0]}, ensure_ascii=False) for entry in entries)
    text = text.replace("images/", "images\\\\").replace('"from": "gpt"', '"From": "GPT"')
    for encoding in "utf-8-sig", "utf-16":
        Path("public/SenseNova-SI-800K.jsonl").write_bytes(text.encode(encoding))
        assert cli(*quick, "data=public", f"out={encoding}")[0] == 0
        assert_same_weights(encoding, "clean")
    Path("public/array.json").write_text(json.dumps(entries, indent=2, ensure_ascii=False), encoding="utf-8")
    assert cli(*quick, "data=public/array.json", "out=array")[0] == 0
    assert_same_weights("array", "clean")


def test_every_fault_is_reported_with_its_line_before_training_starts(cli, quick):
    Path("data/cut.png").write_bytes(Path("data/0.png").read_bytes()[:-40])
    faults = {
        "not valid JSON": json.dumps(sample("Hi", "Ho"))[:-9],
        "gone.png is missing": json.dumps(sample("<image>", "Ho", "gone.png")),
        "cut.png: it is damaged": json.dumps(sample("<image>", "Ho", "cut.png")),
        "has 2 of <image>, but image lists 1": json.dumps(sample("<image><image>", "Ho", "0.png")),
        "tokens, and the limit is 100": json.dumps(sample("word " * 200, "Ho")),
        "end with gpt": json.dumps({"conversations": [{"from": "human", "value": "Hi"}]}),
        "turn 2 has no text": json.dumps(sample("Hi", " ")),
        "nested more than": "[" * 100_000,
    }
    with Path("data/data.jsonl").open("a") as file:
        file.write("\n".join(faults.values()))
    status, _, error = cli(*quick, "max_length=100", "out=model")
    assert (status, Path("model").exists()) == (2, False)
    for number, (line, message) in enumerate(zip(error.splitlines()[-len(faults) :], faults, strict=True), start=25):
        assert f"data.jsonl, line {number}: " in line and message in line, line


@pytest.mark.slow
def test_a_long_sample_is_skipped_only_on_request_and_counted(cli, quick):
    write_lines("data/data.jsonl", [*read_lines("data/data.jsonl"), sample("word " * 200, "Ho")])
    status, _, error = cli(*quick, "max_length=100", "too_long=skip", "out=model")
    assert (status, "20 to train on, 4 held out. Skipped as too long: 1." in error) == (0, True)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("samples=21", "has 20 samples besides those for validation"),
        ("capabilities=PT", "no sample to train on of PT"),
        ("capabilities=XY", "Unknown capability"),
        ("rank=0", "rank must be between 1 and 1024"),
        ("preset=paper", "Unknown preset"),
        ("model.dtype=float16", "overflows"),
        ("qa=nowhere", "Cannot read nowhere"),
        ("out=data", "holds other files"),
    ],
)
def test_a_bad_setting_is_named(cli, quick, setting, message):
    status, _, error = cli(*quick, "out=model", setting)
    assert (status, message in error, Path("model").exists()) == (2, True, False), error


def test_muon_steps_as_pytorchs_does():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.randn(shape)) for shape in ((4, 24), (4, 24), (24, 4))]
    theirs = [torch.nn.Parameter(weight.detach().clone()) for weight in ours]
    options = {"lr": 0.1, "weight_decay": 0.5}
    optimizers = (
        Muon([{"params": ours, **options}]),
        torch.optim.Muon(theirs, momentum=0.9, adjust_lr_fn="match_rms_adamw", **options),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    # A step moves a weight by about 0.02, and PyTorch's rounds to bf16.
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.005)

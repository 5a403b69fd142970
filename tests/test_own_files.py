"""The rule on what may be replaced or deleted, under kills, moves, links and older folders."""

import hashlib
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import save_file
from tables import ROOT, read_json

from tablehand.errors import InputError
from tablehand.storage.files import write_text
from tablehand.storage.own_files import LIST, check_replaceable, delete_own, list_as_own

PLAY = "eval", "model=guess", "n_shots=0", "video=none", "workers=1"


def visible(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def moments_of(action, folder, monkeypatch):
    """Copies of the folder as a kill would leave it: before and after each rename."""
    moments = []

    def between_copies(operation):
        def run(*arguments, **options):
            moments.append(shutil.copytree(folder, f"moment-{len(moments)}"))
            operation(*arguments, **options)
            moments.append(shutil.copytree(folder, f"moment-{len(moments)}"))

        return run

    with monkeypatch.context() as patch:
        for name in "rename", "replace":
            patch.setattr(os, name, between_copies(getattr(os, name)))
        action()
    return moments


@pytest.mark.slow
@pytest.mark.parametrize("has_lists", [True, False])
def test_a_kill_at_any_rename_locks_nobody_out_and_loses_no_edit(cli, monkeypatch, has_lists):
    cli(*PLAY, "episodes=1", "out=run")
    edited = Path("run/summary.json").read_bytes() + b"\n"
    if not has_lists:
        Path("run", LIST).unlink()
        Path("run/summary.json").write_bytes(edited)
    moments = moments_of(lambda: cli(*PLAY, "episodes=2", "out=run"), "run", monkeypatch)
    assert len(moments) >= 8
    for moment in moments:
        assert cli(*PLAY, "episodes=2", f"out={moment}")[0] == 0
        assert read_json(f"{moment}/summary.json")["total_num_tasks"] == 2
        assert (edited in visible(moment).values()) == (not has_lists)


def test_an_edited_config_stays_and_says_how_to_go_on(cli):
    cli(*PLAY, "episodes=1", "out=run")
    config = Path("run").rename("moved") / "config.yaml"
    config.write_text(text := "# For the rebuttal.\n" + config.read_text())
    assert (cli(*PLAY, "episodes=1", "out=moved")[0], config.read_text()) == (0, text)
    status, _, error = cli(*PLAY, "episodes=2", "out=moved")
    assert (status, error.endswith("set in it:\n  episodes: 2\n"), config.read_text()) == (2, True, text)
    config.write_text(text := text.replace("episodes: 1", "episodes: 2"))
    assert (cli(*PLAY, "episodes=2", "out=moved")[0], config.read_text()) == (0, text)
    assert read_json("moved/summary.json")["total_num_tasks"] == 2


def test_an_edit_made_after_the_check_is_still_kept():
    write_text(path := Path("a b%.txt"), "ours")
    check_replaceable([path])
    path.write_text("mine")
    with pytest.raises(InputError, match=r"a b%\.txt would be replaced"):
        write_text(path, "ours again")
    assert visible(".") == {path: b"mine"}


@pytest.mark.parametrize("make", [Path.mkdir, lambda path: path.symlink_to("copy"), lambda path: path.symlink_to("no")])
def test_a_link_or_a_folder_in_a_files_place_is_a_users(make):
    write_text(path := Path("a"), "ours")
    path.rename("copy")
    make(path)
    delete_own([path])
    with pytest.raises(InputError):
        write_text(path, "new")
    assert (path.is_symlink() or path.is_dir(), Path("copy").read_text()) == (True, "ours")


def test_a_line_that_a_full_disk_cut_short_spoils_no_other():
    Path(LIST).write_text("0123")
    for text in "first", "second":
        write_text(Path("a"), text)
    assert Path("a").read_text() == "second"


def test_large_weights_are_not_read_and_are_kept_once_changed(monkeypatch):
    paths = [Path("kept.safetensors"), Path("ours.safetensors")]
    for path in paths:
        with path.open("wb") as file:
            file.truncate(2**27)
        os.utime(path, (1, 1))
    monkeypatch.delattr(hashlib, "file_digest")
    list_as_own(paths)
    with paths[0].open("r+b") as file:
        file.write(b"edited")
    delete_own(paths)
    assert [path.exists() for path in paths] == [True, False]


@pytest.mark.slow
def test_a_picture_that_an_older_video_command_signed_is_replaced(cli, study):
    draw = "video", study / "model.fault=none", "episode=0", "size=200", "frames=2", "out=a.png"
    signed = b"old" + b"\n%tablehand " + hashlib.sha256(b"old").hexdigest()[:16].encode() + b"\n"
    Path("a.png").write_bytes(b"edited " + signed)
    assert cli(*draw)[0] == 2
    Path("a.png").write_bytes(signed)
    assert (cli(*draw)[0], Path("a.png").read_bytes()[1:4]) == (0, b"PNG")


@pytest.mark.slow
def test_video_and_compare_leave_each_others_figures(cli, study):
    run, draw = study / "model.fault=none", ("episode=0", "size=200", "frames=2")
    assert cli("compare", run, "out=report")[0] == cli("video", run, *draw, "out=report/figures/pairs.pdf")[0] == 0
    before = visible("report")
    assert [cli("video", run, *draw, "out=report/figures/rates.pdf")[0], cli("compare", run, "out=report")[0]] == [2, 0]
    assert visible("report") == before


def test_an_older_export_is_still_held_to_the_list_of_its_results(cli, study):
    cli("export", study / "model.fault=none", "out=e")
    Path("e", LIST).unlink()
    Path("e/results/summary.json").write_text("mine")
    assert "summary.json would be replaced" in cli("export", study / "model.fault=none", "out=e")[2]


def test_the_model_script_keeps_an_edited_adapter(monkeypatch):
    Path("out/last").mkdir(parents=True)
    save_file({"weight": torch.ones(1)}, "out/last/adapter_model.safetensors")
    for name in "adapter_config.json", "training.json":
        Path("out/last", name).write_text("{}")
    Path("recipe.yaml").write_text(yaml.safe_dump({"steps": {}, "result": "last"}))
    monkeypatch.setattr(sys, "argv", ["make_model.py", "recipe.yaml", "--out=out", "--scale=0.5"])
    script = runpy.run_path(str(ROOT / "scripts/make_model.py"))
    script["main"]()
    Path("out/adapter/training.json").write_text("mine")
    with pytest.raises(SystemExit, match=r"training\.json would be replaced"):
        script["main"]()
    assert Path("out/adapter/training.json").read_text() == "mine"
    # Or else `make model` could not replace the shipped adapter.
    check_replaceable(script["PACKAGED"].glob("[!.]*"))

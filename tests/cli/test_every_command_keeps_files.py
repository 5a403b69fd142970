"""Each command runs again over outputs that were edited, over a user's files, and over a folder with no lists."""

import os
import re
import shutil
from pathlib import Path

import pytest
from benchmark_files import write_table
from captures import write_capture
from chat_server import completion, failure
from data_sets import color_set, sample, write_lines
from tiny_models import save_smolvlm

from tablehand.storage.own_files import LIST

pytestmark = pytest.mark.slow
QUICK = "n_shots=0", "prompt=sip", "video=none", "workers=1"
MINE = b"A user's own."
_REFUSAL = re.compile(r"Error: (\S+) (would be replaced|has been edited|is damaged)")


# Each of these runs a command into `out`. It returns the next command, and names that this could take for its own.


def _eval(cli, server, study):
    command = "eval", *server.settings, *QUICK, "model.retries=0", "model.batch_size=1", "out=out"
    server.script = [failure(500)]
    assert cli(*command, "episodes=2")[0] == 1
    return (*command, "episodes=3"), ["episodes/0002/turn-1.png", "episodes/0000/rollout.mp4", "episodes/0000/a.png"]


def _run(cli, server, study):
    command = "run", *server.settings, *QUICK, "model.retries=0", "out=out"
    server.script = [failure(500)]
    assert cli(*command)[0] == 1
    return command, ["episodes/0000/turn-7.png", "replies/0000/0123456789abcdef.json"]


def _shards(cli, server, study):
    command = "eval", *server.settings, *QUICK, "episodes=1", "out=out"
    assert cli(*command, "shards=2", "shard=0")[0] == 0
    return command, ["shards/0-of-2/notes.txt", "shards/0-of-2/episodes/0000/rollout.mp4"]


def _sweep_of_suites(cli, server, study):
    command = "eval", "-m", "suite=base,spatial", *server.settings, *QUICK, "out=out"
    assert cli(*command, "episodes=1")[0] == 0
    return (*command, "episodes=2"), ["study.md", "suite=spatial/episodes/0001/motion.npz"]


def _prompt(cli, server, study):
    assert cli("prompt", "n_shots=0", "out=out")[0] == 0
    return ("prompt", "n_shots=0", "episode=1", "out=out"), ["turn-1-image-2.png"]


def _compare(cli, server, study):
    assert cli("compare", study / "model.fault=none", study / "model.fault=wrong_twin", "tasks=pick", "out=out")[0] == 0
    names = ["figures/variations.svg", "media/0/0000/rollout.mp4", "media/0/0001/turn-1.png", "media/2/0000/episode.js"]
    return ("compare", study / "model.fault=never_release", "tasks=pick+stack", "out=out"), names


def _video(cli, server, study):
    command = "video", study / "model.fault=none", "size=200", "frames=2", "out=out/a.png"
    assert cli(*command, "episode=0")[0] == 0
    return (*command, "episode=1"), ["a.png.bak"]


def _export(cli, server, study):
    assert cli("export", study / "model.fault=none", "out=out")[0] == 0
    return ("export", study / "model.fault=wrong_twin", "out=out"), ["results/episode_9_res.json"]


def _export_for_lerobot(cli, server, study):
    shutil.copytree(study / "model.fault=none/episodes/0000", "run/episodes/0000")
    command = "export", "run", "format=lerobot", "resolution=64", "workers=1", "out=out"
    assert cli(*command)[0] == 0
    return (*command, "action=joints"), ["meta/notes.json", "README.md"]


def _scene(cli, server, study):
    command = "scene", write_capture(), "segmenter=builtin", *server.settings, "out=out"
    assert cli(*command, "frames=a", "question=What?")[0] == 0
    return (*command, "frames=b", "question=Where?"), ["b-annotated.png", "c-annotated.png"]


def _data(cli, server, study):
    command = "data", "actions=1", "n_shots=0", "workers=1", "out=out"
    assert cli(*command, "samples=1")[0] == 0
    return (*command, "samples=2"), ["images/actions-000/000001-0.png", "images/000/000000-0.jpg"]


def _questions():
    question, fields = "Which?\nA. this\nB. that", {"options": ["this", "that"], "answer": "A"}
    return write_lines("q.jsonl", [sample(question, "A", capability=name, **fields) for name in ["SR", "MM", "PT"] * 2])


def _qa(cli, server, study):
    command = "qa", _questions(), *server.settings, "out=out"
    assert cli(*command, "samples=5")[0] == 0
    return command, ["predictions-q.tsv", "study.md"]


def _benchmark(cli, server, study):
    rows = [{"index": n, "question": "Which?", "A": "this", "B": "that", "answer": "A"} for n in range(2)]
    command = "qa", write_table("q.tsv", rows), "benchmark=other", "images=false", *server.settings, "out=out"
    assert cli(*command, "samples=1")[0] == 0
    return command, ["radar.png", "predictions-q_scored.tsv"]


def _study(cli, server, study):
    command = "qa", _questions(), "-m", "images=true,false", *server.settings, "out=out"
    assert cli(*command, "samples=1")[0] == 0
    return (*command, "samples=2"), ["radar.png", "suites.json"]


def _train(cli, server, study):
    model = f"model.name={save_smolvlm('tiny')}", "model.dtype=float32"
    command = "train", f"data={color_set('data', 4)}", *model, "batch_size=2", "validation=0", "save_every=1", "out=out"
    assert cli(*command)[0] == 0
    # As after a kill just before the end.
    Path("out/training.json").unlink()
    names = ["training.json", "unfinished/step-000000001-best/log.json", "unfinished/model/a", "unfinished/features/a"]
    return command, [*names, "README.md"]


def _selfplay(cli, server, study):
    model = f"model.name={save_smolvlm('tiny')}", "model.max_tokens=2", "model.dtype=float32"
    command = "selfplay", *model, "suites=base", "prompts=sip", "episodes=1", "workers=1", "out=out"
    assert cli(*command)[0] == 0
    return command, ["data/notes.txt", "model/README.md"]


COMMANDS = _eval, _run, _shards, _sweep_of_suites, _prompt, _compare, _video, _export, _export_for_lerobot
COMMANDS += _scene, _data, _qa, _benchmark, _study, _train, _selfplay


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("[!.]*") if path.is_file()}


def edit_each_output():
    """By one more byte, with which each can still be read. Returns what they held."""
    # The episodes that selfplay learns from are input, and other ones would be another data set.
    written = {path: data for path, data in files().items() if not path.match("rollouts/*/episodes/*/episode.json")}
    for path, data in written.items():
        # A new file, since some are hard links to the run that other tests read.
        path.unlink()
        path.write_bytes(data + b"\n")
    return written


def run_until_accepted(cli, server, command, written):
    """Undo each edit, and move each file, that the command names. Returns the user's files that are left."""
    theirs = files()
    while True:
        before, asked = files(), len(server.bodies)
        status, _, error = cli(*command)
        if not status:
            return theirs
        assert (status, files(), len(server.bodies)) == (2, before, asked), error
        named = Path(os.path.relpath(_REFUSAL.search(error)[1]))
        del theirs[named]
        named.write_bytes(written[named]) if named in written else named.unlink()


@pytest.mark.parametrize("first_run", COMMANDS, ids=lambda function: function.__name__[1:])
def test_nothing_of_a_users_is_lost(cli, server, study, first_run):
    server.answer = lambda body: completion('{"executable_plan": []}')
    command, names = first_run(cli, server, study)
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(LIST))

    written = edit_each_output()
    for path in (Path("out", name) for name in names):
        assert path not in written
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(MINE)
    theirs = run_until_accepted(cli, server, command, written)
    after = files()
    # A shard's episode moves when it is merged.
    moved = {path: Path(str(path).replace("shards/0-of-2/episodes", "episodes")) for path in theirs}
    assert {path: after.get(moved[path]) for path in theirs} == theirs

    # These two write no config.yaml, so nothing says that a folder without a list is theirs.
    if first_run not in (_prompt, _video):
        shutil.rmtree("out")
        Path("copy").rename("out")
        edit_each_output()
        edited = files()
        status, _, error = cli(*command)
        assert status == 0, error
        kept = set(files().values())
        assert [path for path, data in edited.items() if data not in kept] == []

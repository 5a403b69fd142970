import shutil
import subprocess

import pytest
from chat_server import completion
from runs import TABLEHAND
from tables import ROOT, read_json

WORDS = "Put it, the 'left' one, in ${tray}: a=b"
QUIET = "video=none", "n_shots=0", "out=run"


@pytest.mark.slow
@pytest.mark.parametrize("where", ["episode=0", f"scene={ROOT / 'examples/tidy.yaml'}"], ids=["generated", "given"])
def test_a_typed_instruction_reaches_the_model_and_is_not_judged(cli, server, where):
    server.answer = lambda body: completion('{"executable_plan": [[50, 50, 50, 0, 60, 60, 1]]}')
    status, out, _ = cli("run", *server.settings, where, f"instruction={WORDS}", *QUIET)
    record = read_json("run/episodes/0000/episode.json")
    assert (status, record["task_success"], record["outcome"], len(server.bodies)) == (0, None, "out_of_plans", 1)
    assert f"Human Instruction: {WORDS}\n" in record["turns"][0]["prompt"] and "Unjudged" in out


def test_typed_words_can_be_judged_by_the_scenes_goals(cli):
    assert cli("run", "model=expert", "instruction=As you think best.", "judge=true", *QUIET)[0] == 0
    record = read_json("run/episodes/0000/episode.json")
    assert (record["instruction"], record["task_success"]) == ("As you think best.", 1)


def test_with_a_dead_display_the_episode_is_played_without_a_window(cli, monkeypatch):
    monkeypatch.setenv("DISPLAY", "nonsense")
    status, out, err = cli("run", "model=expert", "window=true", *QUIET)
    assert (status, "Success" in out, "no window opens" in err) == (0, True, True)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
def test_a_window_opens_on_a_display():
    command = ["xvfb-run", "--auto-servernum", TABLEHAND, "run", "model=expert", "window=true", "max_steps=1", *QUIET]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, "Actions: 1." in ran.stdout, ran.stderr) == (0, True, "")

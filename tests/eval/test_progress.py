"""What a run says of its rate before it has ended."""

import shutil

import tablehand


def test_a_running_figure_is_what_the_whole_run_can_come_to(capsys):
    settings = {"n_shots": 0, "video": "none", "workers": 1, "resolution": 128, "out": "run"}
    tablehand.evaluate(model="expert", episodes=2, **settings)
    lines = [line.partition("Success. ")[2] for line in capsys.readouterr().err.splitlines() if "Success" in line]
    assert lines == ["Won 1 and lost 0 of 2 (50% to 100%)", "Won 2 of 2 (100%)"]
    shutil.rmtree("run/episodes/0001")
    tablehand.load("run")
    assert "That of the whole run will be 50.0% to 100.0%." in capsys.readouterr().err

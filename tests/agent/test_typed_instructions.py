import re
from pathlib import Path

import pytest
from typed_instructions import SCENES, play

from tablehand.envs.suites.suite import Suite
from tablehand.envs.suites.wordings import wordings


def test_no_instruction_has_a_form_that_is_trained_on():
    forms = [each for row in wordings("train").sentences.values() for each in row]
    # These two have sentences of their own.
    for name in "spatial", "precise":
        own = (Suite(name, "train").episode(index).scene.instruction for index in range(4))
        forms += [re.sub(r"the .+?(?=,| and | in|\.$)", "{a}", each) for each in own]
    patterns = [re.sub(r"\\\{[ab]\\\}", "the .+", re.escape(each.rstrip(".!?"))) for each in forms]

    def is_known(text):
        return any(re.fullmatch(each, text.rstrip(".!?"), re.IGNORECASE) for each in patterns)

    assert is_known("put the red star in the tray") and is_known("Stack the left moon and the rear cube in sequence.")
    assert [each["instruction"] for each in SCENES if is_known(each["instruction"])] == []


@pytest.mark.slow
def test_the_expert_wins_them_all():
    assert list(play(Path("typed"), "expert")) == [True] * 20

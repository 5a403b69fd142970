import re

import pytest

from tablehand.envs.layout import Dice
from tablehand.envs.suite import Suite
from tablehand.envs.wordings import TRAINING, UNSEEN, Wordings, choices

SPECS = [Suite(split="dev").episode(index) for index in range(32)]


def test_no_sentence_or_phrase_of_the_control_is_trained_on():
    for part in "sentences", "relations":
        trained, unseen = (
            {each for text in getattr(w, part).values() for each in choices(text)} for w in (TRAINING, UNSEEN)
        )
        assert len(unseen) >= 12 and not trained & unseen


@pytest.mark.parametrize("wordings", [TRAINING, UNSEEN])
def test_every_sentence_names_what_its_task_must_tell_apart(wordings):
    for task, text in wordings.sentences.items():
        for sentence in choices(text):
            assert (sentence.count("{a}") == 1 or task == "wipe", sentence.count("{b}")) == (True, 1), sentence
    for spec in SPECS:
        reworded = wordings.reword(spec.scene, Dice(spec.id))
        assert re.fullmatch(r"[A-Z][\w ,.:;?-]+[.?]", reworded.instruction)
        assert reworded.instruction != spec.scene.instruction
        assert (reworded.objects, reworded.goals) == (spec.scene.objects, spec.scene.goals)


def test_each_relation_stays_with_its_own_object():
    """The suite's own sentences, put back together from the geometry."""
    sentences = {
        "pick": "Pick up {a} and place it into {b}.",
        "stack": "Stack {b} and {a} in sequence.",
        "sort": "Put {a} into {b}.",
        "wipe": "Wipe {b}.",
    }
    plain = Wordings(sentences, {name: name + " {}" for name in ("left", "right", "front", "rear")}, {})
    assert [plain.reword(spec.scene, Dice("")) for spec in SPECS] == [spec.scene for spec in SPECS]

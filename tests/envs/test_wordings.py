import re

import pytest

from tablehand.envs.scene.layout import Rng
from tablehand.envs.suites.suite import Suite
from tablehand.envs.suites.wordings import TRAINING, UNSEEN, Wordings, choices

SPECS = [Suite(split="dev").episode(index) for index in range(32)]


def test_no_sentence_or_phrase_of_the_control_is_trained_on():
    for part in "sentences", "relations", "distances":
        trained, unseen = (
            {each for text in getattr(w, part).values() for each in choices(text)} for w in (TRAINING, UNSEEN)
        )
        assert unseen and not trained & unseen


@pytest.mark.parametrize("wordings", [TRAINING, UNSEEN])
def test_every_sentence_names_what_its_task_must_tell_apart(wordings):
    for task, text in wordings.sentences.items():
        for sentence in choices(text):
            assert (sentence.count("{a}") == 1 or task == "wipe", sentence.count("{b}")) == (True, 1), sentence
    for spec in SPECS:
        reworded = wordings.reword(spec.scene, Rng(spec.id), "original")
        assert re.fullmatch(r"[A-Z][\w ,.:;?-]+[.?]", reworded.instruction)
        assert reworded.instruction != spec.scene.instruction
        assert (reworded.objects, reworded.goals) == (spec.scene.objects, spec.scene.goals)


@pytest.mark.parametrize("viewpoint", ["original", "camera"])
def test_each_relation_stays_with_its_own_object(viewpoint):
    """The suite's own sentences, put back together from the geometry."""
    sentences = {
        "pick": "Pick up {a} and place it into {b}.",
        "stack": "Stack {b} and {a} in sequence.",
        "sort": "Put {a} into {b}.",
        "wipe": "Wipe {b}.",
    }
    plain = Wordings(sentences, {name: name + " {}" for name in ("left", "right", "front", "rear")}, {}, {})
    scenes = [Suite(split="dev", viewpoint=viewpoint).episode(index).scene for index in range(32)]
    assert [plain.reword(each, Rng(""), viewpoint) for each in scenes] == scenes

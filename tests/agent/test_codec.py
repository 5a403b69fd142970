"""A second action format. `formats/pixels.py` is all of it, and is found as if it lay in `agent/actions/`."""

import json
import pickle
import sys
from pathlib import Path

import pytest
from tables import Replies, scene, thing, vlm_policy

import tablehand
from tablehand.agent import actions
from tablehand.agent.baselines import expert_policy, guess_policy
from tablehand.agent.loop import play
from tablehand.envs.sim.action import CLOSE
from tablehand.envs.suites.suite import EpisodeSpec
from tablehand.eval.record import episode_record
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.prompter import Prompter

SPEC = EpisodeSpec(0, scene(thing("cube", 40, 30), thing("container", 55, 70)))


@pytest.fixture(autouse=True)
def pixels(monkeypatch):
    monkeypatch.setattr(actions, "__path__", [*actions.__path__, str(Path(__file__).with_name("formats"))])
    return sys.modules[type(actions.codec_named("pixels")).__module__]


def prompter(n_shots=0, **prompt):
    return Prompter(PromptingConfig(prompt={"name": "sip", **prompt}, n_shots=n_shots), actions.codec_named("pixels"))


def text_of(request):
    return "".join(part for part in request.parts if isinstance(part, str))


def test_a_model_wins_by_pointing_and_is_told_of_its_points(pixels):
    pick = {"pick": pixels.pixel_of(SPEC.scene.camera, (40, 30))}
    place = {"place": pixels.pixel_of(SPEC.scene.camera, (55, 70))}
    plans = [{"pick": [9, 900]}], [pick], [place]
    model = Replies(*(f"Here: {json.dumps({'executable_plan': plan})}" for plan in plans))
    policy = vlm_policy(model, prompter(n_shots=1), constrained=True)
    (episode,) = play([SPEC], policy)
    first, second, third = map(text_of, model.requests)
    assert (episode.outcome, model.requests[0].schema) == ("success", pixels.PIXELS.schema)
    assert "in pixels" in first and 'Output: {"executable_plan": [{"pick": [' in first
    assert "seven integers" not in first and first.endswith(SPEC.scene.instruction)
    assert "[9, 900] is outside the image." in second and f"1. {json.dumps(pick)}: Hand full." in third
    results = episode_record(episode, policy).results
    assert [result.feedback for result in results] == ["Hand full.", "Hand full.", "Hand empty."]
    assert results[0].action == [40, 30, pixels.Z, 0, 60, 60, CLOSE]


def test_the_expert_answers_through_it_too():
    policy = expert_policy(prompter())
    # As on its way to a worker.
    policy.oracle = pickle.loads(pickle.dumps(policy.oracle))
    (episode,) = play([SPEC], policy)
    assert (episode.outcome, '"pick"' in episode.turns[0].answer.completion.text) == ("success", True)


def test_a_users_template_extends_its_text(tmp_path):
    (path := tmp_path / "mine.j2").write_text(
        '{% extends "sip.j2" %}{% block action_space %}{{ super() }}Be gentle.\n{% endblock %}'
    )
    model = Replies('{"executable_plan": []}')
    list(play([SPEC], vlm_policy(model, prompter(template=str(path)))))
    assert all(words in text_of(model.requests[0]) for words in ("in pixels", "Be gentle."))


def test_a_blind_baseline_moves_the_arm_as_in_any_format():
    (episode,) = play([SPEC], guess_policy(prompter()))
    assert episode.outcome == "success"


def test_a_run_chooses_it_by_name_and_resumes_in_no_other(cli):
    command = "eval", "model=expert", "task=pick", "split=dev", "episodes=1", "n_shots=0", "video=none", "workers=1"
    assert cli(*command, "interface=pixels", "out=run")[0] == 0
    turn = tablehand.load("run").episodes[0].turns[0]
    assert ("in pixels" in turn.prompt, '"pick"' in turn.reply, len(turn.plan)) == (True, True, 3)
    status, _, error = cli(*command, "out=run")
    assert (status, "interface" in error) == (2, True), error
    status, _, error = cli(*command, "interface=pixel", "out=other")
    assert (status, "pixels" in error, Path("other").exists()) == (2, True, False), error

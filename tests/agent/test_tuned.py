"""The shipped weights, on `dev` episodes."""

import json

import pytest
from tables import hf_model, prompter_for, read_json, vlm_policy

from tablehand.agent.loop import play
from tablehand.agent.models.training_record import TUNED, folder_of, training_record
from tablehand.envs.suites.suite import Suite

DEV = Suite(split="dev")


@pytest.mark.slow
def test_with_no_settings_the_shipped_model_plays_and_wins(cli):
    assert cli("eval", "episodes=4", "split=dev", "video=none", "workers=1", "out=run")[0] == 0
    summary = read_json("run/summary.json")
    # All but the wipe, in which it turns the sponge on the spot.
    assert summary["num_success"] >= 3
    assert (summary["replies"]["refused"], summary["replies"]["helped"]) == (0, 0)
    assert (summary["policy"]["label"], summary["policy"]["is_model"]) == (TUNED, True)
    (turn,) = read_json("run/episodes/0001/episode.json")["turns"]
    reply = json.loads(turn["reply"])
    assert (len(reply), len(turn["calls"]), reply["executable_plan"]) == (4, 4, turn["plan"])
    assert [result["action"] for result in turn["results"]] == turn["plan"]


class Clumsy:
    """Spoils the first plans of the model, which must then go on by itself."""

    def __init__(self, model, spoils):
        self._model, self._spoils = model, list(spoils)

    def generate(self, requests):
        replies = self._model.generate(requests)
        plans = [json.loads(reply.text)["executable_plan"] for reply in replies[: len(self._spoils)]]
        spoilt = [json.dumps({"executable_plan": spoil(plan)}) for spoil, plan in zip(self._spoils, plans, strict=True)]
        self._spoils = []
        return spoilt or replies


@pytest.mark.slow
def test_it_replans_after_a_missed_grasp_and_after_a_drop():
    def miss(plan):
        return [[plan[0][0] - 8, *plan[0][1:]], *plan[1:]]

    def drop(plan):
        return [plan[0], [plan[0][0] - 8, plan[0][1], 24, 0, 60, 60, 1]]

    model = Clumsy(hf_model(TUNED), [miss, drop, drop])
    policy = vlm_policy(model, prompter_for("sip", 0, suite=DEV), max_tokens=512)
    # It mends only some drops, and these are two that it does. Another processor's rounding may lose one.
    missed, *dropped = sorted(play(map(DEV.episode, (0, 12, 20)), policy), key=lambda episode: episode.spec.index)
    assert "closed and empty" in missed.turns[1].answer.prompt.text
    assert all("Released" in episode.turns[1].answer.prompt.text for episode in dropped)
    assert (missed.success, len(missed.turns)) == (True, 2)
    assert any(episode.success for episode in dropped)


def test_it_is_small_and_was_trained_on_questions_and_demonstrations():
    assert sum(path.stat().st_size for path in folder_of(TUNED).iterdir()) <= 25_000_000
    record, capabilities = training_record(TUNED), set()
    while record:
        capabilities |= record.data.mix.keys()
        record = record.earlier_training
    assert capabilities == {"MM", "SR", "PT", "MR", "CR", "action"}

import json
from pathlib import Path

import pytest
from chat_server import completion, failure, solve, text_of
from tables import read_json

SETTINGS = ["prompt=sip", "split=dev", "n_shots=0", "video=none", "workers=1", "episodes=2", "out=run"]
WAIT = json.dumps({"executable_plan": [[30, 50, 50, 0, 60, 60, 1]]})
FLAGGED = failure(403, "Your input was flagged.", metadata={"reasons": ["violence"]})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (failure(400, "Context length exceeded."), "context_limit"),
        (failure(400, "Not finished: max_tokens or model output limit was reached."), "output_limit"),
        (completion(f"I could try {WAIT} but then", "length"), "output_limit"),
        (completion(WAIT, "content_filter"), "content_filter"),
        (FLAGGED, "moderation"),
    ],
)
def test_a_limit_on_the_second_turn_is_a_loss_and_no_outage(cli, server, answer, outcome):
    def win_or_wait(body):
        if "Stack the" not in text_of(body):
            return solve(body)
        return answer if "\n1. [30, 50, 50" in text_of(body) else completion(WAIT)

    server.answer = win_or_wait
    assert cli("eval", *server.settings, *SETTINGS)[0] == 0
    summary = read_json("run/summary.json")
    assert (summary["success_rate"], summary["outcomes"]) == (0.5, {"success": 1, outcome: 1})
    assert read_json("run/episodes/0001/episode.json")["num_steps"] == 1
    assert cli("compare", "run", "out=report")[0] == 0
    assert read_json("report/comparison.json")["runs"][0]["causes"]["invalid_reply"] == 1


def test_a_flagged_first_prompt_costs_only_its_episode(cli, server):
    server.answer = lambda body: FLAGGED if "Stack the" in text_of(body) else solve(body)
    status, _, error = cli("eval", *server.settings, *SETTINGS)
    summary = read_json("run/summary.json")
    assert (status, "moderation" in error, summary["num_success"], summary["num_errors"]) == (1, True, 1, 1)


def test_a_flagged_or_filtered_question_is_wrong_and_counted(cli, server):
    turns = [{"from": "human", "value": "Which?\nA. this\nB. that"}, {"from": "gpt", "value": "A"}]
    Path("q.jsonl").write_text("".join(json.dumps({"id": n, "conversations": turns}) + "\n" for n in range(4)))
    server.script = [FLAGGED, completion("A", "content_filter"), completion("A"), completion("A")]
    status, out, _ = cli("qa", "q.jsonl", *server.settings, "out=run")
    scores = read_json("run/scores.json")
    assert (status, scores["all"]["accuracy"]["value"], "moderation: 1" in out) == (0, 0.5, True)
    assert scores["stopped_by"] == {"moderation": 1, "content_filter": 1}

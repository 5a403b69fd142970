"""A paid study against a server on loopback. Its replies cost a cent each."""

import json
import re
import threading
from collections import Counter
from pathlib import Path

import pytest
import runs
from chat_server import completion, failure, text_of
from tables import read_json

import tablehand
from tablehand.agent.models import Completion, Request
from tablehand.agent.models.cache import REPLIES_FILE, ReplyCache
from tablehand.agent.models.config import choose_model
from tablehand.errors import InputError

CENT = {"prompt_tokens": 3000, "completion_tokens": 100, "total_tokens": 3400}
PRICES = {"input_price": 2, "output_price": 10}
QUICK = {"prompt": "sip", "split": "dev", "n_shots": 0, "video": "none", "workers": 1, "resolution": 128}
GIVE_UP = '{"executable_plan": []}'


def billed(answer, usage=CENT):
    status, payload, headers = answer
    return status, payload | {"usage": usage}, headers


def paid(server, **settings):
    typed = QUICK | {f"model.{key}": price for key, price in PRICES.items()} | {"out": "run"} | settings
    return ["eval", *server.settings, *(f"{key}={value}" for key, value in typed.items())]


def asked_twice(server):
    return [body for body, count in Counter(map(json.dumps, server.bodies)).items() if count > 1]


def cost(folder="run"):
    return read_json(Path(folder, "summary.json"))["cost"]


@pytest.fixture
def charging(server):
    server.answer = lambda body: billed(runs.in_steps(body))
    return server


@pytest.mark.slow
def test_a_study_with_repeats_stops_at_its_cap_resumes_and_ends_in_a_report(cli, server):
    def sampled(body):
        # Its second seed gives up at once on the first scene.
        if body["seed"] == 1 and "Pick up" in runs.episode_of(text_of(body)):
            return billed(completion(GIVE_UP, reasoning_content="Too far to reach."))
        return billed(runs.in_steps(body))

    server.answer = sampled
    study = paid(server, episodes=2, repeats=2, **{"model.seed": 0, "model.temperature": 1, "model.batch_size": 2})
    status, printed, progress = cli(*study, "max_cost=0.03", "label=Draft")
    assert status == 1 and "Stopped at the cap of $0.03" in progress and "Raise max_cost" in progress
    assert 3 <= (sent := len(server.bodies)) <= 4 and cost() == tablehand.load("run").summary.cost == sent / 100
    assert f"Cost: $0.0{sent}." in printed and list(ReplyCache(Path("run")).completions())
    assert cli(*study, "max_cost=0.03")[0] == 1 and len(server.bodies) == sent

    status, printed, progress = cli(*study, "max_cost=1", "label=Sampled")
    assert status == 0 and re.search(r"\[4/4\].*Won 3 of 4 \(75%\), \$0.09 spent", progress)
    assert (len(server.bodies), asked_twice(server), cost()) == (9, [], 0.09) and not Path("run", REPLIES_FILE).exists()

    tablehand.evaluate(model="expert", episodes=2, label="Expert", out="expert", **QUICK)
    status, printed, _ = cli("compare", "run", "expert", "out=report")
    (ours, _), (pair,) = (read_json("report/comparison.json")[key] for key in ("runs", "pairs"))
    assert (status, ours["name"], ours["cost"], ours["repeats"]["flipped"]) == (0, "Sampled", 0.09, 1)
    assert (pair["episodes"], pair["repeats"], pair["difference"]) == (2, [2, 1], 0.25)
    assert tablehand.to_pandas("run")["cost"].tolist() == [0.02, 0.01, 0.03, 0.03]
    page = Path("report/index.html").read_text()
    assert all(text in each for text in ("Sampled", "$0.09", "pass@2") for each in (printed, page))
    assert all("Sampled" in Path(f"report/figures/{name}.svg").read_text() for name in ("rates", "causes", "pairs"))
    assert Path("report/figures/rates.pdf").read_bytes().startswith(b"%PDF")
    assert any("Too far to reach." in path.read_text() for path in Path("report/media").rglob("*.js"))


@pytest.mark.slow
def test_a_run_that_is_stopped_after_every_reply_is_the_run_that_was_never_stopped(cli, charging):
    study = paid(charging, indexes=1, **{"prompt": "op_closeups", "prompt.ask_first": True})
    charging.answer = lambda body: billed(completion("Hm." if len(text_of(body)) > 500 else "a red cube"))
    assert cli(*study, "out=whole")[0] == 0
    bodies, charging.bodies = charging.bodies, []
    statuses = [cli(*study, f"max_cost={cents / 100}")[0] for cents in range(1, len(bodies) + 1)]
    assert statuses == [1] * (len(bodies) - 1) + [0] and charging.bodies == bodies
    (record,) = tablehand.load("run").episodes
    assert (record.outcome, len(record.turns[0].calls), cost()) == ("invalid_replies", 4, 0.07)
    assert runs.contents("run") == runs.contents("whole")
    assert record.turns[0].seconds > 0


def test_requests_in_flight_at_the_cap_are_awaited_and_no_more_are_sent(cli, server):
    together = threading.Barrier(3, timeout=60)
    server.answer = lambda body: (together.wait(), billed(completion("Hm.")))[1]
    assert cli(*paid(server, episodes=5, max_cost=0.001, **{"model.batch_size": 3}))[0] == 1
    assert (len(server.bodies), cost(), len(list(ReplyCache(Path("run")).items()))) == (3, 0.03, 3)
    status, _, error = cli(*paid(server, episodes=5, **{"model.temperature": 1}))
    assert status == 2 and "other settings" in error


def test_an_outage_keeps_what_was_paid_even_without_prices_and_new_prices_count_it_again(cli, charging):
    charging.script = [billed(completion("Hm.")), failure(503), billed(completion(GIVE_UP))]
    study = paid(charging, episodes=1, **{"model.retries": 0})
    assert cli(*study)[0] == 1 and cost() == 0.01
    assert cli(*[each for each in study if "price" not in each])[0] == 0 and len(charging.bodies) == 3
    assert cli(*study, "model.output_price=25")[0] == 0 and cost() == 0.032


@pytest.mark.slow
def test_shards_share_the_cap_and_their_replies_are_merged(cli, charging):
    study = paid(charging, episodes=2, **{"model.batch_size": 1})
    for shard in 0, 1:
        status, _, progress = cli(*study, "max_cost=0.02", "shards=2", f"shard={shard}")
        assert status == 1 and "an equal part" in progress
    assert len(charging.bodies) == 2 and tablehand.load("run").summary.cost == 0.02
    assert cli(*study, "max_cost=0.02", "shards=3", "shard=0")[0] == 1 and len(charging.bodies) == 2
    assert cli(*study, "max_cost=1", "shards=3", "shard=0")[0] == 0
    assert cli(*study, "max_cost=1")[0] == 0
    assert (len(charging.bodies), asked_twice(charging), cost()) == (5, [], 0.05)
    assert {path.name for path in Path("run").glob("[!.]*")} == {"config.yaml", "summary.json", "episodes"}


class Batched:
    def __init__(self):
        self.batches = []

    def generate(self, requests):
        self.batches.append(len(requests))
        return [Completion(GIVE_UP, 3000, 400)] * len(requests)


class Voter:
    is_concurrent = True

    def act(self, observation, model):
        model.generate([Request(("Ready?",))] * 2)
        return model.sample(observation.prompt, 2)[0].text


def test_an_agents_calls_count_and_a_batched_model_overshoots_by_one_batch():
    model, settings = Batched(), QUICK | {f"model.{key}": price for key, price in PRICES.items()}
    settings |= {"model": model, "agent": Voter(), "episodes": 2, "model.batch_size": 3, "out": "run"}
    stopped = tablehand.evaluate(**settings, max_cost=0.001).summary
    assert (model.batches, stopped.cost, stopped.num_pending) == ([3], 0.03, 2)
    whole = tablehand.evaluate(**settings, max_cost=1).summary
    assert (sum(model.batches), whole.cost, whole.num_pending, whole.uncounted_replies) == (8, 0.08, 0, None)


@pytest.mark.slow
@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_a_server_that_counts_nothing_stops_a_capped_run_and_is_named_in_another(cli, server, usage):
    server.answer = lambda body: billed(completion("Hm."), usage)
    status, _, progress = cli(*paid(server, episodes=1, max_cost=5))
    assert (status, len(server.bodies)) == (1, 1) and "max_cost cannot be kept" in progress
    status, printed, _ = cli(*paid(server, episodes=1))
    assert (status, len(server.bodies)) == (
        0,
        3,
    ) and "at least $0.00. Replies with no count of their tokens: 3" in printed


def test_a_reply_that_met_the_limit_in_an_error_costs_the_limit(cli, server):
    server.answer = lambda body: failure(400, "The output limit was reached.")
    assert cli(*paid(server, episodes=1, max_cost=0.02, **{"model.max_tokens": 1000}))[0] == 1
    assert (len(server.bodies), cost()) == (2, 0.02)


@pytest.mark.slow
def test_a_check_for_a_cut_prompt_and_a_reply_that_broke_off_are_paid_too(cli, server):
    usages = [{"prompt_tokens": count, "completion_tokens": 0} for count in (1000, 4096, 4904)]
    server.script = list(map(billed, [completion("", "error"), completion(GIVE_UP), completion("")], usages))
    assert cli(*paid(server, episodes=1))[0] == 0
    assert (cost(), read_json("run/summary.json")["tokens"]["prompt"]) == (0.02, 4096)


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"completion_tokens": 103, "total_tokens": 135, "completion_tokens_details": {"reasoning_tokens": 94}}, 103),
        ({"completion_tokens": 9, "total_tokens": 135, "completion_tokens_details": {"reasoning_tokens": 94}}, 103),
        ({"completion_tokens": 94, "total_tokens": 135, "completion_tokens_details": {"reasoning_tokens": 9}}, 103),
        ({"completion_tokens": 9, "total_tokens": 135}, 103),
        ({"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 94}}, 103),
        ({"completion_tokens": 103, "total_tokens": 0, "completion_tokens_details": None}, 103),
        ({"completion_tokens": -5}, None),
    ],
)
def test_reasoning_is_counted_once_wherever_a_server_puts_it(server, usage, written):
    server.script = [billed(completion("ok"), {"prompt_tokens": 32, **usage})]
    model = choose_model({"base_url": server.url, "name": "scripted"}).load()
    assert model.generate([Request(("Hi",))]) == [Completion("ok", 32, written)]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_cost": 5}, "max_cost needs model.input_price"),
        ({"max_cost": 5, "model.input_price": 0, "model.output_price": 0}, "max_cost needs"),
        ({"model.input_price": 1}, "needs both"),
        ({"model.input_price": float("nan"), "model.output_price": 1}, "between 0 and"),
        ({"model": "expert", "max_cost": 5}, "this run has none"),
        ({"repeats": 0}, "between 1 and 100"),
        ({"label": " "}, "A label has 1 to 80"),
    ],
)
def test_wrong_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        tablehand.evaluate(**{"model": {"name": "any"}} | settings)


@pytest.mark.slow
def test_a_sweep_says_what_its_costs_come_to_and_how_to_go_on(cli, server):
    server.answer = lambda body: billed(completion(GIVE_UP))
    status, printed, _ = cli(*paid(server, episodes=1, seed="0,1", max_cost=4, label="One, two"), "-m")
    assert status == 0 and "have cost $0.02 in all" in printed
    status, _, progress = cli(*paid(server, episodes=2, seed="0,1", max_cost=0.02, label="One, two"), "-m")
    assert status == 1 and progress.count("the same command with out=run\n") == 2 and len(server.bodies) == 2
    assert set(tablehand.to_pandas("run")["run"]) == {"One, two (seed=0)", "One, two (seed=1)"}

"""A user's code that draws on what it is shown, exits, or never ends."""

import itertools
from pathlib import Path

import pytest
from PIL import Image

import tablehand
from tablehand.agent.interface import reply_text
from tablehand.errors import InputError, TablehandError

QUICK = {"n_shots": 0, "video": "none", "workers": 1, "episodes": 1, "resolution": 128}
ARGUMENTS = [f"{key}={value}" for key, value in QUICK.items()]
UP = [50, 50, 40, 0, 60, 60, 1]


def blacken(message):
    for part in (*message.parts, *(part for parts, _ in message.earlier for part in parts)):
        if isinstance(part, Image.Image):
            part.paste("black", (0, 0, *part.size))


class Mumbling:
    """Gives no plan, so that an episode has three turns with one observation."""

    takes_chats = True

    def __init__(self, draws):
        self.draws, self.colours = draws, []

    def generate(self, requests):
        for request in requests:
            self.colours += [len(part.getcolors(2**20)) for part in request.parts if isinstance(part, Image.Image)]
            if self.draws:
                blacken(request)
        return ["Hm."] * len(requests)


class DrawingAfterAsking:
    def act(self, observation, model):
        reply = model.ask(observation.prompt)
        blacken(observation.prompt)
        observation.image.paste("black", (0, 0, 99, 99))
        return reply


def pictures(run):
    return {path.name: path.read_bytes() for path in run.path.glob("episodes/0000/*.png")}


def test_drawing_on_an_image_changes_neither_the_saved_one_nor_a_later_turns():
    settings = QUICK | {"chat_history": True, "wrist_view": True}
    tidy, drawing = Mumbling(draws=False), Mumbling(draws=True)
    expected = pictures(tablehand.evaluate(model=tidy, **settings))
    assert len(expected) == 6
    assert pictures(tablehand.evaluate(model=drawing, **settings)) == expected
    assert drawing.colours == tidy.colours
    assert pictures(tablehand.evaluate(model=Mumbling(draws=False), agent=DrawingAfterAsking(), **settings)) == expected


def test_a_prompt_that_was_drawn_on_and_then_sent_is_saved_as_a_call():
    class DrawingFirst:
        def act(self, observation, model):
            blacken(observation.prompt)
            return model.ask(observation.prompt)

    folder = tablehand.evaluate(model=Mumbling(draws=False), agent=DrawingFirst(), **QUICK).path / "episodes/0000"
    shown, sent = (Image.open(folder / name).getbbox() for name in ("turn-1.png", "turn-1-call-1.png"))
    assert (shown, sent) == ((0, 0, 128, 128), None)


EXITING = """
import sys
def reach(place):
    if place == "{place}":
        sys.exit()
reach("import")
class Mine:
    def __init__(self): reach("constructor")
    def reset(self): reach("reset")
    def act(self, observation): return reach("act") or (reach("generator") for _ in "a")
    def generate(self, requests): reach("generate")
def scene(random):
    reach("scene")
    return dict(instruction="Wait.", objects=[dict(shape="cube", color="red", at=[50, 30])])
def is_won(objects): reach("is_won")
"""


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        *((place, {"agent": "mine.Mine"}) for place in ("import", "constructor", "reset", "act", "generator")),
        *((place, {"model._target_": "mine.Mine"}) for place in ("constructor", "generate")),
        *((place, {"suite": "mine.py", "model": "random"}) for place in ("import", "scene", "is_won")),
    ],
    ids=str,
)
def test_an_exit_in_a_users_code_is_an_error_that_names_its_line(place, settings):
    Path("mine.py").write_text(EXITING.format(place=place))
    with pytest.raises(TablehandError, match=r"mine\.py, line 5"):
        tablehand.evaluate(**QUICK, **settings)


def test_an_exit_fails_any_command(cli):
    Path("mine.py").write_text(EXITING.format(place="generate"))
    Path("q.jsonl").write_text('{"conversations": [{"from": "human", "value": "?"}, {"from": "gpt", "value": "1"}]}')
    for command in ["eval", *ARGUMENTS], ["qa", "q.jsonl"]:
        status, _, error = cli(*command, "model._target_=mine.Mine")
        assert (status, "line 5, called sys.exit()" in error) == (1, True), error


def watched(items):
    """Stands for an endless iterator, but fails before the memory is full."""
    yield from itertools.islice(items, 100_000)
    raise AssertionError("It was read without end.")


def test_an_endless_plan_is_refused():
    endless_action = [watched(itertools.count())]
    both_endless = watched(watched(itertools.count()) for _ in itertools.count())
    plans = watched(itertools.repeat(UP)), endless_action, {"executable_plan": both_endless}
    refusals = [tablehand.parse_reply(reply_text(plan)).refusal for plan in plans]
    too_long = "The plan has more than 500 actions."
    assert refusals == [too_long, "Action 1 has 501 values, and must have 7.", too_long]
    assert len(tablehand.parse_reply(reply_text(iter(UP) for _ in range(500))).plan) == 500


def test_an_endless_prompt_is_refused():
    class Rambling:
        def act(self, observation, model):
            return model.ask(watched(itertools.repeat("And ")))

    with pytest.raises(InputError, match="up to 10,000 texts and images"):
        tablehand.evaluate(agent=Rambling(), model=Mumbling(draws=False), **QUICK)

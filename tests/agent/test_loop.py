import numpy as np
import pytest
from solver import TextSolver
from tables import Replies, play_with, prompter_for, scene, thing

from tablehand.agent.baselines import expert_policy
from tablehand.agent.loop import play
from tablehand.agent.simulation import Simulator
from tablehand.envs.suites.suite import EpisodeSpec, Suite
from tablehand.errors import InputError

SPEC = EpisodeSpec(0, scene(thing("cube", 40, 30), thing("container", 55, 70)))
GRASP, LIFT, RELEASE = [40, 30, 17, 0, 60, 60, 0], [55, 70, 30, 0, 60, 60, 0], [55, 70, 20, 0, 60, 60, 1]
WAIT = [30, 50, 50, 0, 60, 60, 1]
SPECS = [Suite(split="dev").episode(index) for index in range(16)]


def outcome(*replies):
    (episode,) = play_with(Replies(*replies), [SPEC])
    return episode.outcome, episode.success, [len(turn.results) for turn in episode.turns]


def test_the_episode_stops_at_the_first_success():
    assert outcome([GRASP, LIFT, RELEASE, WAIT]) == ("success", True, [3])


@pytest.mark.slow
def test_the_model_is_asked_again_when_its_plan_runs_out():
    model = Replies([GRASP, LIFT], [RELEASE])
    (episode,) = play_with(model, [SPEC])
    first, second = model.requests
    assert episode.success
    assert second.parts[2].endswith('Input: {"cube": [55, 70, 30], "container": [55, 70, 17]}')
    assert first.parts[1] != second.parts[1]


@pytest.mark.slow
def test_an_episode_has_15_actions():
    assert outcome([WAIT] * 13, [GRASP, LIFT, RELEASE]) == ("out_of_steps", False, [13, 2])
    assert outcome([WAIT] * 12, [GRASP, LIFT, RELEASE]) == ("success", True, [12, 3])


def test_an_empty_plan_gives_up():
    assert outcome([GRASP], []) == ("gave_up", False, [1, 0])


@pytest.mark.slow
def test_only_the_third_refusal_in_a_row_ends_the_episode():
    assert outcome("a", "b", "c") == ("invalid_replies", False, [0, 0, 0])
    assert outcome("a", "b", [GRASP], "c", "d", [LIFT, RELEASE]) == ("success", True, [0, 0, 1, 0, 0, 2])


def test_a_refused_plan_is_not_partly_executed_and_the_model_is_told_why():
    model = Replies([GRASP, LIFT[:6]], [])
    (episode,) = play_with(model, [SPEC])
    assert len(episode.frames) == 1
    assert "Action 2 has 6 values" in model.requests[1].parts[2]
    assert model.requests[0].seed != model.requests[1].seed


def test_a_scene_without_a_goal_gets_no_verdict():
    (episode,) = play_with(Replies([GRASP, LIFT, RELEASE], []), [EpisodeSpec(0, scene(*SPEC.scene.objects, goals=()))])
    assert (episode.outcome, episode.success) == ("gave_up", None)


def test_a_model_that_answers_in_the_wrong_form_is_told_the_right_one():
    class Bare:
        def generate(self, requests):
            return "{}"

    with pytest.raises(InputError, match=r"Bare\.generate must return a list"):
        list(play_with(Bare(), [SPEC]))


@pytest.mark.slow
def test_the_expert_meets_several_goals_in_a_workable_order():
    objects = thing("star", 40, 30), thing("cube", 60, 35), thing("cylinder", 50, 20), thing("sponge", 40, 80, yaw=70)
    tower = scene(*objects, thing("rectangle area", 62, 70, yaw=80), goals=((0, 1), (1, 2), (3, 4)))
    (episode,) = play([EpisodeSpec(0, tower)], expert_policy(prompter_for(n_shots=0)))
    assert (episode.success, len(episode.turns)) == (True, 3)


@pytest.mark.slow
def test_the_text_and_the_default_orientation_are_enough_to_win():
    assert [episode.spec.id for episode in play_with(TextSolver(), SPECS, batch_size=4) if not episode.success] == []


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["wrong_twin", "never_release", "idle"])
def test_faulty_solvers_win_nothing(fault):
    # Wiping needs no release.
    specs = [spec for spec in SPECS[:8] if fault != "never_release" or spec.scene.task != "wipe"]
    assert [episode.success for episode in play_with(TextSolver(fault), specs)] == [False] * len(specs)


@pytest.mark.slow
def test_choosing_first_wins_only_where_the_list_happens_to_begin_with_the_target():
    results = []
    for episode in play_with(TextSolver("always_first"), SPECS[:12]):
        (goal,), shapes = episode.spec.scene.goals, [item.shape for item in episode.spec.scene.objects]
        assert episode.success == all(shapes.index(shapes[index]) == index for index in (goal.move, goal.to))
        results.append(episode.success)
    assert 0 < sum(results) < 9


@pytest.mark.slow
def test_a_batch_is_refilled_in_order_whatever_the_workers():
    class Batches:
        def __init__(self):
            self.seen = []

        def generate(self, requests):
            self.seen.append([request.seed for request in requests])
            return ["No plan." if request.seed % 2 else '{"executable_plan": []}' for request in requests]

    alone, together = Batches(), Batches()
    assert len(list(play_with(alone, SPECS[:6], batch_size=3))) == 6
    with Simulator(2) as simulator:
        assert len(list(play_with(together, SPECS[:6], batch_size=3, simulator=simulator))) == 6
    assert alone.seen == together.seen
    assert [len(batch) for batch in alone.seen[:2]] == [3, 3]


@pytest.mark.slow
def test_a_table_that_was_dropped_for_room_is_rebuilt_exactly(monkeypatch):
    def poses(batch_size):
        model = Replies(*[[GRASP, LIFT]] * batch_size, *[[RELEASE]] * batch_size)
        episodes = play_with(model, [SPEC] * batch_size, batch_size=batch_size)
        return [[frame.poses.tolist() for frame in episode.frames] for episode in episodes]

    expected = poses(1)
    monkeypatch.setattr("tablehand.agent.simulation._MAX_TABLES", 1)
    assert poses(2) == expected * 2


@pytest.mark.slow
def test_an_episode_does_not_depend_on_its_batch():
    (alone,) = play_with(TextSolver(), SPECS[2:3])
    together = list(play_with(TextSolver(), SPECS[:3], batch_size=3))[2]
    assert np.array_equal(*([frame.poses for frame in each.frames] for each in (alone, together)))

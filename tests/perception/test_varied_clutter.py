"""Under `vary=clutter` the depth cameras' list is the plain run's, while the pictures show the clutter."""

import pytest

import tablehand


class Moving:
    def act(self, observation):
        return [] if observation.history else [[*observation.objects[0].at, 0, 60, 60, 0], [50, 50, 40, 0, 60, 60, 0]]


@pytest.mark.slow
def test_clutter_is_in_every_picture_and_in_no_text():
    settings = {"perception": "rgbd", "views": 2, "noise": 1, "prompt": "gr3d", "n_shots": 0, "resolution": 128}
    plain, varied = (
        tablehand.evaluate(agent=Moving(), vary=vary, episodes=1, workers=1, video="none", **settings)
        for vary in ("none", "clutter")
    )
    texts = [[turn.prompt for turn in run.episodes[0].turns] for run in (plain, varied)]
    assert (len(texts[0]), texts[0]) == (2, texts[1])
    names = plain.episodes[0].turns[0].images
    pictures = {(run.path / "episodes/0000" / name).read_bytes() for run in (plain, varied) for name in names}
    assert len(pictures) == 6

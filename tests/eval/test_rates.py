from fractions import Fraction
from itertools import combinations, product
from statistics import fmean

import pytest
from repeat_coverage import coverage, paired

from tablehand.eval.stats.paired import difference_interval, mcnemar_p, paired_test, scenes_needed, sign_flip_p
from tablehand.eval.stats.rates import Tally, rate_of, repeats_of

ONCE = [Tally(1, 1)] * 14 + [Tally(0, 1)] * 6


def times(count, scenes):
    return [Tally(won * count, played * count) for won, played in scenes]


def test_repeats_that_always_agree_change_no_interval_and_no_test():
    once, often = rate_of(ONCE), rate_of(times(10, ONCE))
    assert (often.total_num_tasks, often.num_scenes, once.num_scenes) == (200, 20, None)
    assert (often.success_rate, often.ci95) == (once.success_rate, pytest.approx(once.ci95))
    other = [Tally(0, 1)] * 9 + [Tally(1, 1)] * 6 + [Tally(0, 1)] * 5
    expected = -0.4, list(difference_interval(9, 1, 20)), mcnemar_p(9, 1)
    for count in 1, 10:
        assert paired_test(list(zip(times(count, ONCE), times(count, other), strict=True))) == expected


def test_repeats_that_vary_narrow_the_interval_but_never_beyond_their_episodes():
    width = [high - low for low, high in (rate_of(each).ci95 for each in (ONCE, [Tally(7, 10)] * 20, ONCE * 10))]
    assert width[0] / 2 > width[1] >= width[2]
    once = list(zip(ONCE, [Tally(0, 1)] * 4 + ONCE[4:][::-1], strict=True))
    assert scenes_needed([(Tally(7, 10), Tally(5, 10))] * 20) < scenes_needed(once) / 4


def test_a_scene_with_more_verdicts_weighs_no_more():
    assert rate_of([Tally(5, 5), Tally(0, 1)]).success_rate == 0.5


def test_pass_at_k_and_the_flips_are_those_of_every_choice_of_plays():
    scenes = [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1], [1]]
    found = repeats_of([Tally(sum(each), len(each)) for each in scenes])
    for k, each in enumerate(found.pass_at_k, start=1):
        chances = [fmean(map(any, combinations(own, k))) for own in scenes if len(own) >= k]
        assert (each.k, each.scenes, each.rate) == (k, len(chances), pytest.approx(fmean(chances)))
    flips = fmean(fmean(x != y for x, y in combinations(own, 2)) for own in scenes[:4])
    assert (found.count, found.scenes, found.flipped, found.flip_rate) == (4, 4, 2, pytest.approx(flips))
    assert repeats_of(ONCE) is None


def test_p_is_the_share_of_all_changes_of_sign_that_are_as_extreme():
    differences = list(map(Fraction, ["1", "2/3", "2/3", "-1/3", "1/5", "0", "4/5", "-2/15", "1"]))
    sums = [sum(map(Fraction.__mul__, differences, signs)) for signs in product((-1, 1), repeat=9)]
    assert sign_flip_p(differences) == pytest.approx(fmean(abs(each) >= sum(differences) for each in sums))


def test_in_simulated_studies_the_intervals_cover_where_those_of_episodes_would_not():
    held = coverage(400, 48, 0.5, 0.5, 5)
    assert held["by episode"] < 0.8 and 0.93 < held["rate"] < 0.985 and 0.93 < held["pass@2"] < 0.985


# The second is where the skew of unequal repeats is worst.
@pytest.mark.parametrize(("rate", "correlation", "repeats"), [(0.5, 0.5, (5, 5)), (0.95, 0.05, (1, 5))])
def test_in_simulated_studies_equal_runs_are_seldom_told_apart(rate, correlation, repeats):
    found = paired(400, 48, rate, correlation, repeats)
    assert found["rejected"] < 0.065 and found["difference"] > 0.93


def test_in_simulated_studies_repeats_find_a_gain_more_often():
    once, often = (paired(100, 48, 0.5, 0.05, repeats, gain=0.3)["rejected"] for repeats in ((1, 1), (5, 5)))
    assert once < 0.4 and often > 0.7

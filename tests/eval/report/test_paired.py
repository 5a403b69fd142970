import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from tablehand.eval.stats.paired import difference_interval, episodes_needed, holm, mcnemar_p, power
from tablehand.intervals import wilson_interval

counts = st.integers(0, 12) | st.integers(0, 2000)


@given(counts, counts)
@example(0, 48)
@example(48, 0)
def test_rates_agree_with_statsmodels(won, lost):
    expected = proportion_confint(won, won + lost, method="wilson") if won + lost else (0, 1)
    assert wilson_interval(won, won + lost) == pytest.approx(expected, abs=1e-12)


@given(counts, counts)
@example(0, 0)
@example(0, 48)
@example(48, 0)
@example(7, 7)
def test_the_exact_test_agrees_with_statsmodels_and_scipy(only_a, only_b):
    p = mcnemar_p(only_a, only_b)
    assert p == pytest.approx(mcnemar([[3, only_a], [only_b, 5]], exact=True).pvalue)
    assert p == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue if only_a + only_b else 1, abs=1e-200)


@settings(max_examples=25)
@given(st.lists(st.floats(0, 1) | st.sampled_from([0.01, 0.04]), min_size=1, max_size=12))
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def score(only_a, only_b, episodes, difference):
    """Tango's statistic, with the likelihood maximised by search in place of his formula."""

    def surprise(share):
        shares = np.maximum([share, share + difference, 1 - 2 * share - difference], 1e-300)
        return -np.dot([only_a, only_b, episodes - only_a - only_b], np.log(shares))

    bounds = max(0, -difference), (1 - difference) / 2
    share = optimize.minimize_scalar(surprise, bounds=bounds, options={"xatol": 1e-12}).x
    return (only_b - only_a - episodes * difference) / math.sqrt(episodes * (2 * share + difference - difference**2))


@given(counts, counts, counts)
@example(0, 0, 48)
@example(0, 48, 0)
@example(48, 0, 0)
@example(0, 0, 1)
def test_the_interval_ends_where_the_score_test_rejects(only_a, only_b, agreeing):
    episodes = max(only_a + only_b + agreeing, 1)
    low, high = difference_interval(only_a, only_b, episodes)
    assert -1 <= low <= (only_b - only_a) / episodes <= high <= 1 and low < high
    assert (low == -1, high == 1) == (only_a == episodes, only_b == episodes)
    for bound, z in (low, 1.96), (high, -1.96):
        assert abs(bound) == 1 or score(only_a, only_b, episodes, bound) == pytest.approx(z, abs=2e-3)
    if only_a + only_b:
        asymptotic = mcnemar([[0, only_a], [only_b, 0]], exact=False, correction=False).pvalue
        assert (not low <= 0 <= high) == (asymptotic < 0.05)


@pytest.mark.parametrize(("only_a", "only_b", "episodes"), [(2, 14, 48), (0, 48, 48), (10, 0, 48), (4, 20, 24)])
def test_the_episodes_needed_give_the_exact_test_its_power(only_a, only_b, episodes):
    shares = only_a / episodes, only_b / episodes

    def enumerated(n):
        tables = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a) if mcnemar_p(a, b) <= 0.05]
        return sum(stats.multinomial.pmf(tables, n, [*shares, max(1 - sum(shares), 0)])) if tables else 0

    needed = episodes_needed(only_a, only_b, episodes)
    assert enumerated(needed - 1) < 0.8 <= enumerated(needed) == pytest.approx(power(*shares, needed))


def test_no_number_of_episodes_finds_no_difference():
    assert episodes_needed(5, 5, 48) is episodes_needed(0, 0, 48) is episodes_needed(5000, 5001, 20_000) is None

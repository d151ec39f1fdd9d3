"""The cumulative error, against worked values, its definition and a known truth."""

import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibound.stats.cumulative import RunningSums, pack

SCORES = st.one_of(st.sampled_from([0.0, -0.0, 0.1, 0.5, 1.0]), st.floats(0, 1))


def sums(score, label):
    return RunningSums.of(np.sort(pack(np.asarray(score, dtype=float), np.asarray(label))))


def test_the_worked_value():
    score = np.repeat([0.1, 0.4, 0.8], [300, 400, 300])
    label = np.concatenate([np.arange(n) < k for n, k in [(300, 15), (400, 220), (300, 210)]])
    found = sums(score, label)
    shown = found.low(0.0125)
    assert (found.estimate, found.ece) == pytest.approx((0.06, 0.105))
    assert (shown.low, found.high(0.025)) == pytest.approx((0.000889, 0.102464), abs=5e-7)
    assert (shown.start, shown.end, shown.too_high) == (0.4, 0.5, False)


def test_an_error_that_cancels_within_a_tenth_is_shown():
    score = np.repeat([0.011, 0.012, 0.013], 100_000)
    label = np.concatenate([np.arange(100_000) < k for k in (0, 1300, 2000)])
    shown = sums(score, label).low(0.01)
    assert (shown.start, shown.end, shown.too_high) == (0.011, 0.012, True)
    assert 0.002 < shown.low < 0.011 / 3


def test_a_range_that_stops_before_scores_of_one_does_not_end_in_one():
    label = np.concatenate([np.arange(100_000) < k for k in (45_000, 100_000, 95_000)])
    shown = sums(np.repeat([0.4, 0.9, 1], 100_000), label).low(0.01)
    assert (shown.start, shown.end, shown.too_high) == (0.4, 0.95, False)


def test_tied_scores_are_pooled():
    assert sums([0.5] * 1000, [0] * 500 + [1] * 500).estimate == 0


def test_the_last_range_holds_a_score_of_one():
    shown = sums([1.0] * 1000, [0, 1] * 500).low(0.01)
    assert (shown.start, shown.end, shown.too_high) == (0.9, 1.0, True)
    assert 0.35 < shown.low < 0.5


@given(st.lists(st.tuples(SCORES, st.booleans(), st.integers(1, 300)), min_size=1, max_size=12))
def test_the_shortcuts_give_what_trying_every_range_and_bet_gives(rows):
    *columns, copies = zip(*rows, strict=True)
    p, y = (np.repeat(column, copies) for column in columns)
    ends = combinations_with_replacement(np.unique(p), 2)
    ranges = [(p - y)[(p >= a) & (p <= b)] for a, b in ends]
    high = min(
        max(abs(x.sum()) + (-math.log(1 - bet) - bet) / bet * (x @ x) for x in ranges)
        + math.log(16 / 0.01) / bet
        for bet in 0.9 * 0.6 ** np.arange(16)
    )
    found = sums(p, y)
    assert found.estimate == pytest.approx(max(abs(x.sum()) for x in ranges) / len(p), abs=1e-12)
    assert found.high(0.01) == pytest.approx(min(high / len(p), 1))
    assert np.ptp([0, *found.outline(10)[1]]) == pytest.approx(found.estimate, abs=1e-12)


@pytest.mark.parametrize("wave", [0, 0.1])
def test_the_limits_hold_at_every_look_and_close_in(wave):
    random, truth, misses = np.random.default_rng(0), wave / math.pi, 0
    for _ in range(60):
        p = random.random(16_000)
        y = random.random(len(p)) < p + wave * np.sin(2 * math.pi * p)
        looks = [sums(p[:n], y[:n]) for n in np.geomspace(10, len(p), 15).astype(int)]
        limits = [(look.low(0.025).low, look.high(0.025)) for look in looks]
        misses += any(not low <= truth <= high for low, high in limits)
    assert misses <= 3
    assert truth - 0.025 < limits[-1][0] and limits[-1][1] < truth + 0.03

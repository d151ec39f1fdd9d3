"""Planning before any data exists."""

import json
import math

import numpy as np
import pytest
from scipy.stats import beta

import calibound
from calibound.calibration.holdout import holdout_samples, rows_for_radius, worst_radius

SETTING = {"epsilon": 0.1, "delta": 0.05, "gamma": 1 / 3, "psi": 0.1, "groups": 2}


def plain_radius(n, alpha):
    k = np.arange(n)
    above = beta.isf(alpha / 2, k + 1, n - k) - k / n
    below = (k + 1) / n - beta.ppf(alpha / 2, k + 1, n - k)
    return max(above.max(), below.max())


def test_the_worked_example(cli):
    options = ["--epsilon", 0.1, "--delta", 0.05, "--gamma", "1/3", "--psi", 0.1, "--groups", 2]
    found = json.loads(cli("plan", *options, "--format", "json").out)
    sizes = {"samples": 6995, "per_category": 197, "lower_bound": 2016, "theorem1": 1_744_602}
    assert found == SETTING | sizes | {"guarantee": True}
    assert "Collect 6,995 rows" in cli("plan", *options).out
    assert cli("plan", *options, "--format", "csv").out.splitlines()[1].startswith("6995,0.1,true")


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-3, 1e-9])
@pytest.mark.parametrize("epsilon", [0.12, 0.2, 0.33, 0.6, 0.95])
def test_the_search_matches_a_full_downward_scan(epsilon, alpha):
    start = math.ceil(math.log(2 / alpha) / (2 * epsilon**2))
    expected = next((n + 1 for n in range(start, 0, -1) if plain_radius(n, alpha) > epsilon), 1)
    assert rows_for_radius(lambda n: worst_radius(n, alpha), epsilon) == expected


def test_the_peak_search_finds_the_widest_interval():
    assert worst_radius(20_001, 0.01) == pytest.approx(plain_radius(20_001, 0.01), rel=1e-12)


def test_a_planned_sample_keeps_its_promise():
    plan = calibound.plan(epsilon=0.2, delta=0.2, gamma=0.25, psi=0.2, groups=2)
    random, failures, runs = np.random.default_rng(0), 0, 200
    for _ in range(runs):
        group, predicted, label = random.random((3, plan.samples)) < [[0.25], [0.2], [0.5]]
        result = calibound.audit(label=label, prediction=predicted, groups=group, delta=0.2)
        failures += not all(
            c.error - 0.2 <= c.low <= c.predicted - 0.5 <= c.high <= c.error + 0.2
            for c in result.categories
        )
    assert failures <= 0.2 * runs


def test_sizes_grow_smoothly_down_to_tiny_epsilons():
    for epsilon in 1e-3, 2e-5, 1e-6:
        each, total = holdout_samples(epsilon, 0.05, 0.01, 4)
        assert 1.86 < each * epsilon**2 < 2.89  # between the normal limit and Hoeffding's
        assert 100 * each < total < 101 * each


@pytest.mark.parametrize(
    "change",
    [{"epsilon": 0}, {"epsilon": 1}, {"delta": math.nan}, {"gamma": 2}, {"psi": 0}, {"groups": 0}],
)
def test_a_value_out_of_range_is_named(change):
    with pytest.raises(calibound.InputError, match=next(iter(change))):
        calibound.plan(**SETTING | change)

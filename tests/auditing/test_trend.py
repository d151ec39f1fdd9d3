"""The audit over time."""

import json

import numpy as np
import pandas as pd
import pytest

import calibound


def months(ratios, rows, seed=0, mean=0.3):
    """Return months from 2022-01 on, whose true chances are the scores times these ratios."""
    random, n = np.random.default_rng(seed), rows * len(ratios)
    p, names = random.uniform(0, 2 * mean, n), np.datetime64("2022-01") + np.arange(len(ratios))
    y = random.random(n) < p * np.repeat(ratios, rows)
    when = np.repeat(names.astype(str), rows)
    return pd.DataFrame({"y": y, "p": p, "when": when, "g": random.choice(["a", "b"], n)})


def audit(table, **options):
    return calibound.audit(table, label="y", score="p", **{"time": "when", **options})


def test_six_bad_months_are_not_diluted():
    table = months([1] * 24 + [1.4] * 6, 1500)
    assert audit(table, time=None, anytime=True, tolerance=0.05).verdict == "within"
    found = audit(table, tolerance=0.05, groups="g")
    assert found.verdict == "outside" and found.trend.recent[0].began == "2024-01"
    assert "began in 2024-01" in found.failure(strict=False)
    assert [each["period"] for each in found.to_dict()["periods"]][23:25] == ["2023-12", "2024-01"]
    assert audit(table).trend.recent[0].began == "2024-01"
    assert len(found.to_frame()) == 3 * (30 + 2)


@pytest.mark.parametrize("seed", range(3))
def test_small_periods_are_pooled(seed):
    good = audit(months([1] * 30, 400, seed), tolerance=0.05)
    assert good.verdict == "within" and good.trend.recent[0].n > 400
    assert {spans[0].verdict for spans in good.trend.periods} == {"too little data"}
    assert audit(months([1] * 24 + [1.3] * 6, 400, seed), tolerance=0.05).verdict != "within"
    assert audit(months([1] * 24 + [1.6] * 6, 400, seed), tolerance=0.05).verdict == "outside"


def test_a_rare_outcome_does_not_pass_on_its_last_month():
    found = audit(months([1] * 24 + [2.2] * 6, 2500, mean=0.01), tolerance=0.05)
    assert found.trend.periods[-1][0].high < 0.05 and found.verdict == "outside"


@pytest.mark.parametrize(("mean", "ratio"), [(0.3, 1.6), (0.01, 4)])
def test_a_fault_that_has_ended(mean, ratio):
    found = audit(months([1] * 3 + [ratio] * 9 + [1] * 6, 3000, mean=mean), tolerance=0.05)
    assert found.groups[0].verdict == "outside" and found.verdict == "within"
    assert found.trend.recent[0].ended and "earlier fault has ended" in repr(found)


def test_a_fault_that_only_grew_began_before():
    found = audit(months([1] * 4 + [1.4] * 4 + [1.6] * 20, 4000), tolerance=0.05)
    assert found.trend.recent[0].began == "2022-05"
    assert audit(months([1.4] * 4 + [1.6] * 4, 4000)).trend.recent[0].began == "2022-01"


@pytest.mark.parametrize("ratios", [[1] * 6, [1.6] * 2 + [1] * 6])
def test_a_fault_in_one_rare_bin_still_fails(ratios):
    table = months(ratios, 4000)
    table.loc[::200, ["p", "y"]] = 0.99, False
    found = audit(table, tolerance=0.05)
    assert found.verdict == "outside" and "0.9 to 1 are too high" in found.failure(strict=False)


def test_a_bad_period_fails_until_later_ones_pass():
    table = months([1] * 30, 300)
    table.loc[table.when == "2022-06", "y"] = np.random.default_rng(0).random(300) < 0.75
    found = audit(table[: 12 * 300], tolerance=0.05)
    assert found.verdict == "outside" and "in 2022-06" in found.failure(strict=False)
    assert audit(table, tolerance=0.05).trend.recent[0].ended


def test_monthly_reruns_raise_few_false_alarms():
    alarms = 0
    for seed in range(4):
        table = months([1] * 12, 300, seed)
        runs = [audit(table[: 300 * k], delta=0.25) for k in range(1, 13)]
        alarms += any(g.miscalibrated for run in runs for g in (*run.groups, *run.trend.recent))
        assert runs[4].trend.periods == runs[-1].trend.periods[:5]
    assert not alarms


def test_a_period_has_the_weighted_numbers_of_its_rows():
    table = months([1, 1.5, 1], 800).assign(w=lambda t: 1 + t.y)
    found = audit(table, weight="w", groups="g").trend.periods[1]
    alone = audit(table[800:1600], weight="w", groups="g", time=None).groups
    for ours, theirs in zip(found, alone, strict=True):
        assert (ours.group, ours.n) == (theirs.group, theirs.n)
        assert [ours.ratio, ours.effective_n] == pytest.approx([theirs.ratio, theirs.effective_n])
        assert ours.estimate == pytest.approx(theirs.estimate)


@pytest.mark.parametrize(("good", "began"), [(0, "2022-01"), (23, "2023-12")])
def test_an_error_that_cancels_among_close_scores_fails(good, began):
    table = months([1] * 24, 10_000, mean=0.5)
    table["y"] = table.y.where(table.index >= good * 10_000, months([1] * 24, 10_000, 1, 0.5).y)
    found = audit(table.assign(p=0.501 + table.p / 100), tolerance=0.05)
    assert found.verdict == "outside" and found.trend.recent[0].began == began
    assert found.trend.periods[-1][0].high > 0.12  # the true error is about 1/8


def test_a_persons_first_row_cannot_stand_for_later_periods():
    with pytest.raises(calibound.InputError, match="their later periods"):
        audit(months([1] * 2, 50).assign(who=[*range(50)] * 2), person="who", anytime=True)


def test_every_option_together(cli, save):
    table = months([1] * 4 + [1.6] * 2, 2000).assign(w=lambda t: 1 + t.index % 2, q=0.3)
    path = save(table.assign(x=table.index % 7).to_csv(index=False))
    options = "--label y --score p --group g --feature x --weight w --against q --time when"
    options = [*options.split(), "--period", "Quarter", "--tolerance", "0.05"]
    done = cli("audit", path, *options, "--format", "json")
    assert done.code == 1 and "began in 2022-Q2" in done.err
    assert {"comparison", "periods", "recent", "subgroups"} < json.loads(done.out).keys()
    assert "one run only" in " ".join(cli("audit", path, *options).out.split())
    assert "2022-Q1" in cli("audit", path, *options, "--format", "csv").out


@pytest.mark.parametrize(
    ("values", "period", "names"),
    [
        (
            ["2024-03", "2024/4", "202405", "6/2024"],
            None,
            ["2024-03", "2024-04", "2024-05", "2024-06"],
        ),
        (["March 2024", "Sept. 2023"], None, ["2023-09", "2024-03"]),
        ([20240301, 20241231], "week", ["2024-W09", "2025-W01"]),
        (["13/02/2024", "01/03/2024"], "day", ["2024-02-13", "2024-03-01"]),
        (["23/02/24", "01/03/24"], "day", ["2024-02-23", "2024-03-01"]),
        (["31.12.23", "29.02.24"], None, ["2023-12", "2024-02"]),
        (["2024-03-31 23:30:00+02:00", "2 Apr 2024"], "quarter", ["2024-Q1", "2024-Q2"]),
        (pd.to_datetime(["1969-12-31 12:00", "2024-01-01 00:00"]), "year", ["1969", "2024"]),
        (["Q1 2024", "2024Q3"], None, ["2024-Q1", "2024-Q3"]),
        (pd.period_range("2024-01", periods=2, freq="M"), None, ["2024-01", "2024-02"]),
        ([2023, 2024], None, ["2023", "2024"]),
    ],
)
def test_dates_as_people_write_them(values, period, names):
    found = audit(months([1], len(values)).assign(when=values), period=period)
    assert [spans[0].last for spans in found.trend.periods] == names


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (["01/02/2024", "03/02/2024"], {}, "day or the month first"),
        ([45352, 45383], {}, "count of days"),
        (["Mar-24", "Apr-24"], {}, "either a day or a year"),
        ([94, 95], {}, "full year"),
        (["23-01-05", "24-12-31"], {}, "the day or the year first"),
        (["23/12/01", "24/01/01"], {}, "the day or the year first"),
        (["2024-03", "soon"], {}, "'soon', which is not a date"),
        ([20241301, 20240101], {}, "not a date"),
        (["2024-03", ""], {}, "1 missing value"),
        (["2024-03", "2024-04"], {"period": "week"}, "cannot be split"),
        (["2024-03", "2024-04"], {"period": "decade"}, "one of day"),
        (["2024-03", "2024-04"], {"pointwise": True}, "some would miss"),
        (["2024-03", "2024-04"], {"prevalence": 0.1}, "counts of the whole"),
        (["2024-03", "2024-04"], {"bins": 5, "groups": "g"}, "neither"),
    ],
)
def test_refusals(values, options, cause):
    with pytest.raises(calibound.InputError, match=cause):
        audit(months([1], 2).assign(when=values), **options)


@pytest.mark.parametrize(("lasts", "verdict"), [(True, "outside"), (False, "within")])
def test_a_larger_fault_that_ended_does_not_excuse_a_lasting_one(lasts, verdict):
    table = months([1] * 10, 4000)
    table.loc[:8000:8, ["p", "y"]] = 0.99, False
    table.loc[8200::200, ["p", "y"]] = 0.99, not lasts
    assert audit(table, tolerance=0.05).verdict == verdict

"""The search for subgroups: its sums, its limits, what it names, and its place in the gate."""

import json
import operator

import numpy as np
import pandas as pd
import pytest
from scores import simulate

import calibound
from calibound.auditing.family import Condition, Family
from calibound.plots.audit import plot_audit
from calibound.stats.cumulative import BETS, PRICES
from calibound.tables.columns import Column, Numbers

COLUMNS = ["--label", "y", "--score", "pocket", "--group", "g"]
COMPARE = {"<=": operator.le, ">": operator.gt, "=": operator.eq, "!=": operator.ne}


def meets(table, conditions):
    rows = pd.Series(True, table.index)
    for c in conditions:
        cells = table[c.column]
        if c.op == "not in":
            rows &= ~cells.isin(c.value)
        elif c.value is None:
            rows &= COMPARE[c.op](cells.isna(), True)
        else:
            rows &= COMPARE[c.op](cells, c.value)
    return rows.to_numpy()


def audit(table, score="p", **options):
    return calibound.audit(table, label="y", score=score, **options)


def test_the_sums_and_limits_against_a_plain_loop():
    table = simulate(900).assign(x=lambda t: t.x.mask(t.index % 9 == 0))
    codes, values = pd.factorize(table.colour.mask(table.index % 40 == 39, "rare"))
    table["colour"] = values[codes]
    columns = [Column("colour", codes, list(values)), Numbers("x", table.x.to_numpy())]
    p, y = table.skewed.to_numpy(), table.y.to_numpy()
    design = [column.select(table.index < 100) for column in columns]
    family = Family.of(columns, p, y, design, p[:100], private=False)
    sums = family.sums(np.ones(900, dtype=bool))
    highs, lows = sums.highs(0.01), sums.lows(0.01)[0]
    cells = len(family.edges) - 1
    cell = (p[:, None] >= family.edges[1:-1]).sum(axis=1)
    assert len(family.subgroups) == len(sums.table) > 100 and lows.max() > 0
    for place, conditions in enumerate(family.subgroups):
        rows = meets(table, conditions)
        assert (rows == family.members(place)).all()
        x, x2 = (np.bincount(cell[rows], (p - y)[rows] ** k, cells) for k in (1, 2))
        totals = [each[rows].sum() for each in (p**0, y, p, p * p, p * y)]
        assert sums.table[place] == pytest.approx([*x, *x2, *totals], abs=1e-9)
        if place % 20 == 0 and rows.any():
            spans = [(a, b) for b in range(cells + 1) for a in range(b + 1)]
            size, cost = (np.array([v[a:b].sum() for a, b in spans])[:, None] for v in (x, x2))
            high = ((abs(size) + PRICES * cost).max(axis=0) + np.log(1600) / BETS).min()
            tried = [spans.index(tuple(span)) for span in sums.tenths]
            low = (abs(size) - PRICES * cost - np.log(110 * 1600) / BETS)[tried].max()
            own = spans.index(
                tuple(sorted(f(np.r_[0, x.cumsum()]) for f in (np.argmin, np.argmax)))
            )
            stake = np.log((cells + 1) ** 2 * 2**30 * 1600)
            low = max(low, (abs(size) - PRICES * cost - stake / BETS)[own].max())
            expected = np.clip([high / rows.sum(), low / rows.sum()], 0, 1)
            assert [highs[place], lows[place]] == pytest.approx(expected)


def crossed(rows, seed, fault):
    """Return scores that are off by `fault` in each quarter, and right in each single column."""
    random = np.random.default_rng(seed)
    a, b, c = random.integers(2, size=(3, rows))
    p = random.uniform(0.3, 0.7, rows)
    y = random.random(rows) < p + fault * np.where(a == b, 1, -1)
    return pd.DataFrame({"a": a, "b": b, "c": c, "p": p, "y": y})


def test_a_fault_that_cancels_in_every_single_column_is_found():
    result = audit(crossed(20_000, 0, 0.12), groups=["a", "b"], features="c", tolerance=0.05)
    assert {group.verdict for group in result.groups} == {"within"}
    assert {(each.name, each.direction) for each in result.subgroups.found} == {
        (f"a = {a} and b = {b}", "too low" if a == b else "too high") for a in "01" for b in "01"
    }
    assert result.verdict == "outside" and len(result.outside) == 4
    assert "a = " in result.failure(strict=False) and str(result).startswith("Miscalibrated sub")


def test_both_limits_cover_a_known_truth():
    misses = found = 0
    for seed in range(40):
        table = crossed(4000, seed, 0.2)
        result = audit(table, groups=["a", "b", "c"], min_share=0.2, delta=0.2).subgroups
        truths = [0.2 * ({c.column for c in f.conditions} == {"a", "b"}) for f in result.found]
        over = any(f.low > truth for f, truth in zip(result.found, truths, strict=True))
        misses += over or result.high < 0.2
        found += any(each.low > 0 for each in result.found)
        assert result.high < 0.35
    assert misses <= 0.1 * 40 and found == 40  # the search has half of delta


@pytest.mark.parametrize("scale", [1, 0.02])
def test_a_calibrated_model_raises_few_alarms(scale):
    alarms = 0
    for seed in range(30):
        table = simulate(2000, seed).assign(p=lambda t: t.true * scale)
        table["y"] = np.random.default_rng(seed + 99).random(2000) < table.p
        alarms += audit(table, features=["g", "colour", "x"], delta=0.2).subgroups.off > 0
    assert alarms <= 0.1 * 30


def test_a_rare_outcome_that_is_far_off_in_a_subgroup_fails():
    table = crossed(60_000, 0, 0).assign(p=0.01)
    chance = np.where(table.a == table.b, 0.018, 0.002)
    table["y"] = np.random.default_rng(1).random(len(table)) < chance
    result = audit(table, groups=["a", "b"], min_share=0.1, tolerance=0.05)
    assert result.subgroups.high < 0.05 and {g.verdict for g in result.groups} == {"within"}
    assert result.verdict == "outside" and "expected" in result.failure(strict=True)


def test_the_limit_is_part_of_the_gate_and_the_plan_suffices():
    options = {"features": ["a", "b", "c"], "tolerance": 0.1}
    few = crossed(3000, 0, 0)
    assert audit(few, **options).verdict == "within"
    gated = audit(few, min_share=0.1, **options)
    assert gated.verdict == "too little data" and gated.failure(strict=False) is None
    assert "10% of the population" in gated.failure(strict=True)
    rows = calibound.plan(probabilities=True, epsilon=0.1, min_share=0.1).samples
    assert audit(crossed(rows, 0, 0), min_share=0.1, **options).verdict == "within"


def test_the_command_names_one_fault_once(cli, save, tmp_path):
    table = simulate(12_000)
    file, searched = save(table.to_csv(index=False)), ["--feature", "x", "--feature", "colour"]
    done = cli("audit", file, *COLUMNS, *searched, "--intersect", "--format", "json")
    result = audit(table, "pocket", groups="g", features=["x", "colour"], intersect=True)
    subgroups = json.loads(done.out)["subgroups"]
    assert subgroups == result.to_dict()["subgroups"]
    [found] = subgroups["found"]
    cut, colour = found["conditions"]
    assert colour == {"column": "colour", "op": "=", "value": "red"}
    assert (cut["op"], cut["value"]) == (">", pytest.approx(0.5, abs=0.05))
    assert 0 < found["low"] < found["estimate"] and found["direction"] == "too low"
    assert result.to_frame().subgroup.iloc[-1] == result.subgroups.found[0].name
    plot_audit(result, tmp_path / "a.svg")
    assert "colour = red" in (tmp_path / "a.svg").read_text()


def test_intersections_with_the_same_rows_are_one_finding():
    table = simulate(6000).assign(twin=lambda t: t.g.str.upper())
    table["p"] = table.true.where(table.g != "b", table.skewed)
    lines = audit(table, groups=["g", "twin"], intersect=True).fault_sentences()
    assert sum("= b" in line.lower() for line in lines) == 1


def dated(rows, seed=0):
    table = simulate(rows, seed)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((table.x * 1000).round(), "D")
    return table.assign(day=days.mask(table.index % 50 == 0))


def test_dates_in_any_spelling_are_ordered():
    table = dated(8000)
    results = [
        audit(table.assign(day=days), "pocket", features=["day", "colour"]).subgroups
        for days in (
            table.day,
            table.day.dt.strftime("%Y-%m-%d"),
            table.day.dt.strftime("%d.%m.%Y"),
        )
    ]
    assert results[0] == results[1] == results[2]
    cut = results[0].found[0].conditions[0]
    assert cut.op == ">" and "2021-03-01" < cut.value < "2021-08-01" and len(cut.value) == 10
    stray = table.day.dt.strftime("%Y-%m-%d").mask(table.index == 7, "soon")
    with pytest.raises(calibound.InputError, match="'soon', which is not a date"):
        audit(table.assign(day=stray), "pocket", features="day")


def test_empty_cells_and_pooled_values_are_subgroups():
    table = simulate(8000)
    lacking, rare = table.index % 10 == 0, table.index % 10 > 2
    table["zip"] = np.where(rare, "z" + table.index.astype(str), "city")
    for rows, name in (lacking, "x is empty"), (rare, "zip != city"):
        faulty = table.assign(p=table.true.mask(rows, table.true / 2), x=table.x.mask(lacking))
        [found] = audit(faulty, features=["x", "zip"]).subgroups.found
        assert found.name in (name, str(Condition("zip", "not in", ("city",))))
        assert found.n == pytest.approx(0.9 * rows.sum(), rel=0.05)


def test_a_flag_that_few_of_the_rows_set_aside_lack_is_still_searched():
    table = simulate(1000).assign(flag=lambda t: 1 * (t.x > 0.06))
    table["y"] = table.y.where(table.flag == 1, 1)
    assert audit(table, "true", features="flag").subgroups.found[0].name == "flag <= 0"


@pytest.mark.parametrize("rows", [1, 9, 30])
def test_a_few_rows_show_nothing(rows):
    result = audit(simulate(rows), "true", groups="g", features="x").subgroups
    assert result.high > 0.3 and not result.found


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"anytime": True}, "from look to look"),
        ({"pointwise": True}, "many would miss"),
        ({"threshold": 0.5}, "needs probabilities"),
        ({"bins": 5}, "needs probabilities"),
        ({"min_share": 10}, "give 0.1"),
        ({"features": None, "min_share": 0.1}, "columns to search"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(calibound.InputError, match=cause):
        audit(simulate(100), "true", **{"features": "x", **options})


def test_too_many_conditions_are_refused_but_still_repaired():
    wide = pd.DataFrame(np.random.default_rng(0).random((1500, 50))).add_prefix("f")
    table, options = simulate(1500).join(wide), {"features": list(wide)}
    with pytest.raises(calibound.InputError, match="limit of a search for subgroups is 600"):
        audit(table, "true", **options)
    fixed = calibound.repair(table, label="y", score="true", **options)
    assert "subgroups" not in fixed.certificate_ and "no subgroups" in fixed.report_.notes[-1]


def test_each_person_counts_once():
    table = simulate(2000).assign(who=range(2000))
    result = audit(pd.concat([table] * 5), "true", features="x", person="who").subgroups
    assert (result.rows, result.off) == (1800, 0)


def test_a_repair_names_what_it_corrected_and_fresh_rows_show_nothing(tmp_path):
    options = {"score": "pocket", "groups": "g", "features": ["day", "colour"]}
    fixed = calibound.repair(dated(20_000), label="y", min_share=0.25, tolerance=0.1, **options)
    corrected = str(fixed.report_).split("What the repair corrected")[1]
    assert "day > 2021-" in corrected and "colour = red" in corrected
    fixed.save(tmp_path / "r.json")
    loaded, fresh = calibound.Repair.load(tmp_path / "r.json"), dated(20_000, seed=1)
    certified = loaded.certificate_["subgroups"]
    assert (certified["verdict"], certified["found"], loaded.min_share) == ("within", [], 0.25)
    fresh["p"] = loaded.predict(fresh.assign(day=fresh.day.dt.strftime("%Y-%m-%d")))
    assert not audit(fresh, **options | {"score": "p"}).subgroups.found


def test_a_repair_s_conditions_tell_of_no_few_rows():
    table = simulate(400)
    codes = np.r_[np.zeros(391, dtype=int), np.ones(9, dtype=int)]
    x = np.random.default_rng(0).random(400).round(3)
    columns = [Column("town", codes, ["large", "tiny"]), Numbers("x", x)]
    p = table.true.to_numpy()
    family = Family.of(columns, p, table.y.to_numpy(), columns, p, private=True)
    values = {condition.value for each in family.subgroups for condition in each}
    assert "large" in values and not values & {"tiny", *x} and not {*family.edges} & {*p}


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.9), (0.5, 0.51)])
def test_a_rare_subgroups_error_does_not_cancel_within_a_step(low, high):
    random, rows = np.random.default_rng(0), 200_000
    flag, web, u = random.random(rows) < 0.02, random.random(rows) < 0.5, random.random(rows)
    p = np.where(flag, low + (high - low) * u, 0.01 * u)
    true = np.where(flag, p + 0.8 * np.minimum(p, 1 - p) * np.where(web == (u > 0.5), 1, -1), p)
    table = pd.DataFrame({"flag": flag, "web": web, "p": p, "y": random.random(rows) < true})
    found = calibound.audit(table, label="y", score="p", features=["flag", "web"], min_share=0.009)
    assert found.subgroups.high > (p - true)[flag & web & (u < 0.5)].sum() / (flag & web).sum()
    assert max(each.low for each in found.subgroups.found) > 0

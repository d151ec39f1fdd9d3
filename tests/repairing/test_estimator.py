"""What a repair achieves, and how it behaves as an estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scores import simulate
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from calibound import InputError, Repair, audit, repair

FIT, TEST = simulate(8000), simulate(20_000, seed=1)


def excess_loss(p):
    """Return the expected log loss above that of the true probabilities."""
    q = TEST.true
    return np.mean(q * np.log(q / p) + (1 - q) * np.log((1 - q) / (1 - p)))


def test_it_mends_named_groups_and_certifies_on_rows_that_it_did_not_see():
    fixed = repair(FIT, label="y", score="skewed", groups=["g", "colour"], tolerance=0.05)
    assert excess_loss(fixed.predict(TEST)) < 0.003 < 0.1 < excess_loss(TEST.skewed)
    assert fixed.before_.outside and not any(group.low for group in fixed.after_.groups)
    held = FIT[fixed.held_out_]
    options = {"groups": ["g", "colour"], "tolerance": 0.05, "delta": 0.025}
    assert len(held) == 2400
    assert (
        audit(held, label="y", score=fixed.predict(held), **options).groups == fixed.after_.groups
    )
    changed = FIT.assign(y=FIT.y.where(~fixed.held_out_, 1 - FIT.y))
    assert clone(fixed).fit(changed, "y").model_ == fixed.model_


def test_features_find_a_group_that_nobody_named():
    options = {"label": "y", "score": "pocket", "groups": "g", "holdout": 0}
    blind, found = repair(FIT, **options), repair(FIT, **options, features=["x", "colour"])
    assert excess_loss(found.predict(TEST)) < 0.008 < 0.03 < excess_loss(blind.predict(TEST))


@pytest.mark.parametrize("rows", [200, 2000, 8000])
def test_a_good_model_stays_as_good(rows):
    estimator = Repair("true", groups="g", features=["x", "colour"], holdout=0)
    fits = [clone(estimator).fit(simulate(rows, seed), "y") for seed in range(2, 8)]
    assert np.mean([excess_loss(fixed.predict(TEST)) for fixed in fits]) < 0.0005
    untouched = next(fixed for fixed in fits if fixed.model_.changes_nothing)
    assert untouched.predict(TEST) == pytest.approx(TEST.true.to_numpy())


@pytest.mark.parametrize(
    "score", [FIT.y, 1 - FIT.y, FIT.true.round(), 0 * FIT.y, FIT.true**200, 1 - FIT.true]
)
def test_awkward_scores_come_out_sound_and_never_zero_or_one(score):
    data = FIT.assign(p=score, same=3.0, huge=FIT.x * 1e300, none=np.nan)[:2000]
    fixed = repair(data, label="y", score="p", groups="g", features=["same", "huge", "none"])
    assert log_loss(data.y, fixed.predict(data)) < log_loss(data.y, [data.y.mean()] * 2000) + 0.002
    extremes = fixed.predict(data[:4].assign(p=[0, 1, 1e-320, 0.5]))
    assert fixed.model_.changes_nothing or ((extremes > 0) & (extremes < 1)).all()


def test_a_missing_feature_is_a_value_of_its_own():
    data = FIT.assign(x=FIT.x.where(FIT.g != "b"))
    fixed = repair(data, label="y", score="skewed", features="x", holdout=0)
    assert excess_loss(fixed.predict(TEST.assign(x=TEST.x.where(TEST.g != "b")))) < 0.006


def test_an_unseen_value_falls_back_with_a_warning():
    fixed = repair(FIT, label="y", score="skewed", groups="g", holdout=0)
    rows = pd.DataFrame({"skewed": 0.6, "g": ["b", " B ", "new", None, "a"]})
    with pytest.warns(UserWarning, match="never saw 'new' and an empty cell, so 2 rows"):
        b, spelt, new, empty, a = fixed.predict(rows)
    assert b == spelt < new == empty < a


def test_a_mistyped_category_is_pointed_out():
    data = FIT[:500].assign(colour=FIT.colour.where(FIT.index != 7, "red."))
    fixed = repair(data, label="y", score="true", features="colour")
    assert "'red' and 'red.' look alike" in fixed.report_.notes[0]


def test_no_person_is_both_fitted_and_held_out():
    data = FIT[:500].rename_axis("who").reset_index().loc[np.repeat(range(500), 4)]
    fixed = repair(data, label="y", score="true", person="who")
    assert (fixed.report_.rows_fitted, data.who[fixed.held_out_].nunique()) == (350, 150)


def test_it_keeps_to_the_conventions_of_scikit_learn(tmp_path):
    estimator = Repair("skewed", groups=["g"], bands={"x": [0.5]}, holdout=0)
    with pytest.raises(NotFittedError):
        estimator.predict(TEST)
    assert clone(estimator).get_params() == estimator.get_params()
    assert cross_val_score(estimator, FIT, FIT.y, cv=2).min() > -log_loss(FIT.y, FIT.skewed)
    expected = estimator.fit(FIT, FIT.y).predict(TEST)
    estimator.save(tmp_path / "repair.json")
    for copy in pickle.loads(pickle.dumps(estimator)), Repair.load(tmp_path / "repair.json"):
        assert (copy.predict_proba(TEST)[:, 1] == expected).all()
    rows = np.column_stack([FIT.skewed, FIT.g == "b"])
    assert Repair(0, groups=1).fit(rows, FIT.y.to_numpy()).score(rows, FIT.y) > -0.6


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"holdout": 30}, "give 0.3"),
        ({}, {"holdout": 0.999}, "at least 20 rows.*`holdout`"),
        ({}, {"holdout": 0, "tolerance": 0.05}, "`holdout` is 0"),
        ({}, {"features": ["y"]}, "given twice"),
        ({}, {"groups": [FIT.g, "x"]}, "takes a column's name"),
        ({}, {"features": [f"x{i}" for i in range(501)]}, "at most 500 features"),
        ({"y": 1}, {}, "both labels"),
        ({"true": FIT.true * 100}, {}, "needs probabilities"),
        ({"true": FIT.true.where(FIT.index != 7)}, {}, "index label 7.*`drop_missing`"),
        ({"x": FIT.x.astype(str).where(FIT.index != 7, "oops")}, {"features": "x"}, "'oops'"),
        ({"x": np.inf}, {"features": "x"}, "infinite"),
        ({"x": "id" + FIT.index.astype(str)}, {"features": "x"}, "looks like an ID"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        repair(FIT.assign(**change), label="y", score="true", **options)


def test_a_repair_that_changes_nothing_returns_the_scores():
    scores = np.array([0, 1e-9, 0.3, 1])
    assert (repair(FIT, label="y", score="true").predict({"true": scores}) == scores).all()


@pytest.mark.parametrize(
    ("labels", "positive"), [(["good", "bad"], "bad"), ([1, 0], 0), ([0, 1], None)]
)
def test_probabilities_follow_the_classes_also_after_loading(labels, positive, tmp_path):
    y, options = np.array(labels)[FIT.y], {"groups": ["g"], "delta": 0.1, "random_state": 3}
    fitted = Repair("skewed", positive=positive, **options).fit(FIT, y)
    fitted.save(tmp_path / "r.json")
    loaded, right = Repair.load(tmp_path / "r.json"), -log_loss(FIT.y, fitted.predict(FIT))
    for each in fitted, loaded:
        assert each.classes_.tolist() == sorted(labels)
        assert [get_scorer("neg_log_loss")(each, FIT, y), each.score(FIT, y)] == pytest.approx(
            [right] * 2
        )
    assert clone(loaded).fit(FIT, y).model_ == fitted.model_


def test_out_of_fold_probabilities_missing_labels_and_routing():
    estimator = Repair("skewed", groups="g", holdout=0, drop_missing=True)
    both, one = (
        cross_val_predict(estimator, FIT, FIT.y, cv=2, method=m)
        for m in ("predict_proba", "predict")
    )
    assert (both[:, 1] == one).all()
    known = FIT.index % 10 > 0
    with config_context(enable_metadata_routing=True):
        found = make_pipeline(estimator).fit(FIT, FIT.y).score(FIT, FIT.y.where(known))
    assert found == pytest.approx(-log_loss(FIT.y[known], estimator.predict(FIT)[known]))


def test_an_array_of_another_width_is_refused():
    fitted = Repair(0).fit(FIT.skewed.to_numpy(), FIT.y)
    with pytest.raises(InputError, match="1 column, and this one has 2"):
        fitted.predict(np.column_stack([1 - FIT.skewed, FIT.skewed]))


@pytest.mark.parametrize("cases_first", [False, True])
def test_rows_of_a_rare_outcome_that_share_a_wrong_score_are_no_copies(cases_first):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"p": random.random(40_000).round(4), "y": random.random(40_000) < 0.001})
    table = table.sort_values("y", ascending=not cases_first, kind="stable")
    assert repair(table, label="y", score="p", holdout=0).report_.rows_fitted == 40_000


@pytest.mark.parametrize("decimals", [2, 15])
def test_copies_of_the_rare_positive_rows_count_once(decimals):
    random = np.random.default_rng(0)
    p, x, y = random.random(8000), random.random(8000), random.random(8000) < 0.02
    table = pd.DataFrame({"p": p.round(decimals), "x": x, "y": y})
    table = pd.concat([table, *[table[y]] * 4], ignore_index=True)
    fixed = repair(table, label="y", score="p", features="x", holdout=0)
    assert fixed.report_.rows_fitted == 8000


@pytest.mark.parametrize("label", [False, True])
def test_a_stratum_with_one_label_is_not_taken_for_copies(label):
    random, rows = np.random.default_rng(0), 10_000
    age, dormant = random.integers(80, size=rows), random.random(rows) < 0.3
    table = pd.DataFrame({"p": 0.1 + age / 400, "balance": random.random(rows) * ~dormant})
    table["y"] = np.where(dormant, label, random.random(rows) < table.p)
    fixed = repair(table, label="y", score="p", features="balance", holdout=0)
    assert fixed.report_.rows_fitted == rows


def test_rows_whose_label_follows_a_rule_are_not_dropped_as_copies():
    a, b = np.random.default_rng(0).integers(20, size=(2, 5000))
    table = pd.DataFrame({"a": a, "b": b, "p": (1 + a + b) / 40, "y": (a > 9) != (b > 14)})
    options = {"label": "y", "score": "p", "features": ["a", "b"], "holdout": 0}
    with pytest.raises(InputError, match="may decide the label"):
        repair(table, **options)
    assert repair(table, **options, independent=True).report_.rows_fitted == 5000

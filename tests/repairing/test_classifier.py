"""`MulticalibratedClassifier` among scikit-learn's tools, and what its certificate is of."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn import config_context
from sklearn.calibration import CalibrationDisplay
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from calibound import InputError, MulticalibratedClassifier, audit


def people(rows, classes=2, seed=0):
    """Return a table whose group raises the last class, its labels and their true chances."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    odds = 1.5 * X.to_numpy()[:, :classes]
    X["g"] = random.choice(["u", "v"], rows)
    odds[:, -1] += 1.5 * (X.g == "v")
    y = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return X, np.array(["ant", "bee", "cat"])[y], softmax(odds, axis=1)


def blind(estimator=None, **options):
    return MulticalibratedClassifier(estimator, groups=["g"], hidden=["g"], **options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [None, RidgeClassifier(solver="lsqr", tol=1e-12)])
def test_it_passes_every_check_of_scikit_learn(estimator):
    results = check_estimator(MulticalibratedClassifier(estimator, cv=3), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
def test_the_certificate_is_of_the_model_that_predicts(estimator, classes):
    (X, y, _), (new, labels, true) = people(3000, classes), people(5000, classes, seed=1)
    model = pickle.loads(pickle.dumps(blind(estimator, cv=3).fit(X, y)))
    assert log_loss(labels, model.predict_proba(new)) < log_loss(labels, true) + 0.015
    assert list(model.estimators_[0].feature_names_in_) == ["a", "b", "c"]
    held = model.held_out_
    p = model.predict_proba(X[held])
    scores = {"score": p} if classes > 2 else {"score": p[:, 1], "positive": "bee"}
    again = audit(X[held], label=y[held], groups="g", delta=0.025, **scores)
    assert again.to_dict()["groups"] == model.certificate_["groups"]


@pytest.mark.filterwarnings("ignore:Failed")
@pytest.mark.parametrize(("rows", "held"), [(100, 10), (600, 20), (2000, 80), (6000, 600)])
def test_a_small_table_keeps_its_rows_for_the_estimator(rows, held):
    X, y, _ = people(rows)
    assert blind(cv=2).fit(X, y).certificate_["rows"] == held
    frozen = FrozenEstimator(LogisticRegression().fit(X[["a", "b", "c"]], y))
    for model in blind(cv=2, tolerance=0.1), blind(frozen):
        assert model.fit(X, y).certificate_["rows"] == rows / 10


@pytest.mark.parametrize("classes", [2, 3])
def test_the_copies_are_pooled_by_their_square_roots(classes):
    X, y, _ = people(1000, classes)
    model = blind(cv=2).fit(X, y)
    pooled, roots = model.predict_proba(X), 0
    for copy in list(model.estimators_):
        model.estimators_ = [copy]
        roots += np.sqrt(model.predict_proba(X))
    np.testing.assert_allclose(pooled, roots**2 / (roots**2).sum(axis=1, keepdims=True))


def test_the_held_out_rows_train_nothing():
    X, y, _ = people(600)
    splits = list(TimeSeriesSplit(3).split(X))
    model = blind(cv=splits).fit(X, y)
    changed = blind(cv=splits).fit(X, np.where(model.held_out_, "ant", y))
    assert (changed.predict_proba(X) == model.predict_proba(X)).all()


def test_a_frozen_model_gets_the_columns_that_it_was_fitted_on():
    (X, y, _), (new, labels, _) = people(1000), people(2000, seed=1)
    fitted = LogisticRegression().fit(X[["b", "a"]], y)
    model = MulticalibratedClassifier(FrozenEstimator(fitted), groups="g", features="c")
    p = model.fit(new, labels).predict_proba(X)
    assert log_loss(y, p) < log_loss(y, fitted.predict_proba(X[["b", "a"]])) - 0.02
    with pytest.raises(InputError, match="none of the frozen model's classes"):
        model.fit(*people(200, 3)[:2])


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_estimator_and_the_certificate(routing):
    X, y, _ = people(1000)
    weight = np.where(y == "bee", 4.0, 1.0)
    with config_context(enable_metadata_routing=routing):
        model = blind(LogisticRegression(), cv=2)
        if routing:
            model.set_fit_request(sample_weight=True).estimator.set_fit_request(sample_weight=True)
        name = "sample_weight" if routing else "multicalibratedclassifier__sample_weight"
        make_pipeline(model).fit(X, y, **{name: weight})
    assert model.certificate_["weighted"]
    assert model.estimators_[0].intercept_ > blind(cv=2).fit(X, y).estimators_[0].intercept_ + 1


def test_it_works_inside_other_tools():
    X, y, _ = people(600)
    model = blind(LogisticRegression(), cv=2, holdout=0.1)
    search = GridSearchCV(model, {"estimator__C": [1e-9, 1]}, cv=2)
    assert search.fit(X, y).best_estimator_.certificate_["rows"] == 60
    shown = CalibrationDisplay.from_estimator(search, X, y, ax=Figure().subplots())
    assert np.abs(shown.prob_true - shown.prob_pred).max() < 0.15
    strict = FixedThresholdClassifier(blind(cv=2), threshold=0.9).fit(X, y)
    assert 0 < (strict.predict(X) == "bee").mean() < (search.predict(X) == "bee").mean()
    rows = X.assign(g=X.g == "v").to_numpy(float)
    last = MulticalibratedClassifier(groups=[3], hidden=[3], cv=2)
    assert make_pipeline(StandardScaler(), last).fit(rows, y).score(rows, y) > 0.75


@pytest.mark.parametrize("frozen", [False, True])
def test_a_pipeline_of_texts_gets_the_one_column_that_is_not_hidden(frozen):
    X, y, _ = people(600)
    X = pd.DataFrame({"g": X.g, "text": [f"a{round(a)} b{round(b)}" for a, b in X.values[:, :2]]})
    reader = make_pipeline(CountVectorizer(token_pattern=r"\S+"), LogisticRegression())
    reader = FrozenEstimator(reader.fit(X.text[:300], y[:300])) if frozen else reader
    model = blind(reader, options={"independent": True}).fit(X[300:], y[300:])
    assert model.score(X[:300], y[:300]) > 0.7


def test_it_says_when_there_is_no_pass():
    X, y, _ = people(300)
    with pytest.warns(UserWarning, match="needs 100 rows"):
        assert blind().fit(X[:50], y[:50]).certificate_ is None
    with pytest.warns(UserWarning, match="too little data"):
        blind(tolerance=0.01).fit(X, y)
    with pytest.raises(InputError, match="`hidden` names 'sex'"):
        MulticalibratedClassifier(hidden="sex").fit(X, y)


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_oversampled_rows_count_once(form, classes):
    X, y, _ = people(1500, classes)
    rows = np.r_[np.arange(1500), np.repeat(np.flatnonzero(y == "ant"), 3)]
    model = MulticalibratedClassifier(cv=3, holdout=0.1)
    with pytest.warns(UserWarning, match=f"{len(rows) - 1500:,} rows copied an earlier one"):
        model.fit(form(X[["a", "b", "c"]].iloc[rows]), y[rows])
    assert model.held_out_.sum() == 150
    assert not model.held_out_[1500:].any()


def test_a_model_that_learns_by_heart_is_not_certified_on_its_copies():
    X, y, _ = people(1000)
    X, y = pd.concat([X] * 5), np.tile(y, 5)
    with pytest.warns(UserWarning, match="4,000 rows copied"):
        model = blind(DecisionTreeClassifier(random_state=0), cv=3).fit(X, y)
    assert model.report_.after.log_loss > 0.3


@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_are_alike_by_chance_all_count(noise):
    random = np.random.default_rng(0)
    X = random.integers(0, 8, size=(3000, 3))
    y = X[:, 0] + noise * random.normal(size=3000) > 3.5
    model = MulticalibratedClassifier(DecisionTreeClassifier(max_depth=3), cv=3, holdout=0.1)
    assert model.fit(X, y).held_out_.sum() == 300


@pytest.mark.parametrize("rare", ["ant", "zebra"])
def test_the_prevalence_is_that_of_the_positive_class(rare):
    X = people(3000)[0][["a"]]
    y = np.where(np.arange(3000) % 2, rare, "moth")
    model = MulticalibratedClassifier(options={"prevalence": 0.02, "positive": rare}).fit(X, y)
    assert model.predict_proba(X).mean(axis=0)[int(rare > "moth")] == pytest.approx(0.02, rel=0.2)
    with pytest.raises(InputError, match="which is the positive label"):
        MulticalibratedClassifier(options={"prevalence": 0.02}).fit(X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_a_splitters_groups_are_held_out_whole(routing):
    X, y, _ = people(3000)
    who = np.repeat(np.arange(3000), 3)
    model = blind(DecisionTreeClassifier(random_state=0), cv=GroupKFold())
    with config_context(enable_metadata_routing=routing):
        model.fit(X.iloc[who], y[who], groups=who)
    held = who[model.held_out_]
    assert len(held) == len(set(held)) == model.certificate_["rows"] == 300
    assert (model.predict(X.iloc[held]) == y[held]).mean() < 0.85  # a tree knows its own rows

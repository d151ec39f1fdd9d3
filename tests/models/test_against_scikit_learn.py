"""Each fast model against the scikit-learn estimator that defines it, on real rows."""

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from calibound.models._kernels import smo
from calibound.models.linear_svm import LinearSVM
from calibound.models.rbf_svm import RbfSVM
from calibound.models.relu_net import ReluNet

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TABLES = [
    ("compas", 40, False),
    ("compas", 1280, False),
    ("compas_screened", 950, True),
    ("adult", 3000, False),
    ("adult", 1200, True),
]


def objective(model, X, y):
    slack = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    return (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2 + slack @ slack


@pytest.mark.parametrize(("name", "size", "standardize"), TABLES)
def test_linear_svm_reaches_the_optimum(sample, name, size, standardize):
    X, y, _ = sample(name, size, standardize=standardize)
    ours, reference = LinearSVM().fit(X, y), LinearSVC(tol=1e-12, dual=False).fit(X, y)
    assert ours.converged_
    assert objective(ours, X, y) <= objective(reference, X, y) * (1 + 1e-12)
    signed = np.column_stack([X, np.ones(size)]) * (2 * y - 1)[:, None]
    w = np.append(ours.coef_, ours.intercept_)
    gradient = w - 2 * np.maximum(0, 1 - signed @ w) @ signed
    assert np.all(np.abs(gradient) <= 1e-6 * (1 + np.abs(signed).sum(axis=0)))


@pytest.mark.parametrize(("name", "size", "standardize"), TABLES)
def test_rbf_svm_predicts_as_svc_does(sample, name, size, standardize):
    X, y, test = sample(name, size, standardize=standardize)
    ours, reference = RbfSVM().fit(X, y), SVC().fit(X, y)
    scores = reference.decision_function(test)
    assert ours.converged_
    assert ours.gamma_ == pytest.approx(1 / (X.shape[1] * X.var()), rel=1e-10)
    assert np.mean(ours.predict(test) == (scores > 0)) >= 0.999
    np.testing.assert_allclose(ours.decision_function(test), scores, atol=5e-3)


@pytest.mark.parametrize(("name", "size", "standardize"), TABLES[1:])
def test_screening_never_changes_a_prediction(sample, name, size, standardize):
    X, y, test = sample(name, size, standardize=standardize)
    model = RbfSVM().fit(X[:1000], y[:1000])
    centres, weights, doubt = model._sketch()
    short = model._expansion(model._matrix(test), centres, weights) + model.intercept_
    full = model.decision_function(test)
    assert np.abs(short - full).max() <= doubt
    np.testing.assert_array_equal(model.predict(test), full > 0)


def test_a_small_kernel_cache_changes_nothing(sample, monkeypatch):
    X, y, _ = sample("compas", 600)
    roomy = RbfSVM(C=50).fit(X, y)
    monkeypatch.setattr(smo, "CACHE_BYTES", 0)
    np.testing.assert_array_equal(RbfSVM(C=50).fit(X, y).dual_coef_, roomy.dual_coef_)


def weights(model):
    return np.concatenate([array.ravel() for array in (*model.coefs_, *model.intercepts_)])


@pytest.mark.parametrize(("name", "size"), [("compas", 450), ("adult", 450), ("compas", 90)])
def test_network_takes_the_steps_of_mlp_classifier(sample, name, size):
    X, y, test = sample(name, size)
    reference = MLPClassifier((1000,), max_iter=3, random_state=7).fit(X, y)
    exact = ReluNet(max_iter=3, random_state=7, dtype="float64").fit(X, y)
    np.testing.assert_allclose(weights(exact), weights(reference), rtol=0, atol=1e-8)
    np.testing.assert_allclose(exact.loss_curve_, reference.loss_curve_, rtol=1e-6)
    np.testing.assert_array_equal(exact.predict(test), reference.predict(test))
    assert not exact.converged_

    # Adam divides by the gradient's size, so rounding can move a weight whose gradient nearly
    # cancels by a good part of a step, which is 1e-3.
    single = ReluNet(max_iter=3, random_state=7).fit(X, y)
    difference = np.abs(weights(single) - weights(reference))
    assert np.quantile(difference, 0.99) < 1e-6
    assert difference.max() < 1e-3
    np.testing.assert_allclose(single.loss_curve_, reference.loss_curve_, rtol=1e-3)


def test_network_stops_with_mlp_classifier_and_forgets_unseen_columns_alike(sample):
    X, y, test = sample("compas", 500)
    settings = {"tol": 2e-3, "random_state": 3}
    reference = MLPClassifier((70,), **settings).fit(X, y)
    ours = ReluNet(hidden_units=70, dtype="float64", **settings).fit(X, y)
    assert ours.converged_
    assert ours.n_iter_ == reference.n_iter_ < 200
    unseen = ~X.any(axis=0)
    assert test[:, unseen].any()
    np.testing.assert_allclose(ours.coefs_[0][unseen], reference.coefs_[0][unseen], atol=1e-7)
    probability = 1 / (1 + np.exp(-ours.decision_function(test)))
    np.testing.assert_allclose(probability, reference.predict_proba(test)[:, 1], atol=1e-6)

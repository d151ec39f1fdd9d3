"""The solvers fit what scikit-learn fits, whatever the columns' scale, offset or dependence."""

import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC

from calibound.models.linear_svm import LinearSVM
from calibound.models.rbf_svm import RbfSVM

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Liblinear failed")


def problem(seed):
    """Return columns of random scales and offsets, with a copy, a constant and a difference."""
    random = np.random.default_rng(seed)
    rows, width = random.choice([8, 40, 200]), random.integers(2, 6)
    Z = random.normal(size=(rows + 400, width))
    y = Z[:, 0] + Z[:, 1] + random.choice([0, 1]) * random.normal(size=len(Z)) > 0
    y[:2] = False, True
    scale = 10 ** random.uniform(-4, 12, random.choice([1, width]))
    offset = random.choice([0, 1]) * 10 ** random.uniform(0, 9, random.choice([1, width]))
    X = (Z + offset) * scale
    extras = [X[:, 0], np.full(len(X), X[0, 1]), X[:, 0] - X[:, 1]]
    X = np.column_stack([X, *(column for column in extras if random.random() < 0.5)])
    return X[:rows], y[:rows], X[rows:]


def objective(model, X, y):
    losses = np.maximum(0, 1 - np.where(y, 1, -1) * model.decision_function(X))
    return (np.square(model.coef_).sum() + model.intercept_[0] ** 2) / 2 + losses @ losses


@pytest.mark.parametrize("seed", range(60))
def test_the_linear_svm_is_no_worse_than_liblinear(seed):
    X, y, _ = problem(seed)
    ours, theirs = LinearSVM().fit(X, y), LinearSVC(dual=False).fit(X, y)
    assert ours.converged_
    assert objective(ours, X, y) <= objective(theirs, X, y) * (1 + 1e-6) + 1e-12


@pytest.mark.parametrize("scale", [1e4, 1e6, 1e8, 1e12, 1e17])
def test_profit_beside_revenue_and_cost_changes_no_prediction(scale):
    random = np.random.default_rng(0)
    Z = random.lognormal(size=(150, 3))
    y = Z[:, 0] - Z[:, 1] + Z[:, 2] + random.normal(size=150) > 1
    X = np.column_stack([np.round(scale * Z[:, :2]), Z[:, 2]])
    both = np.column_stack([X, X[:, 0] - X[:, 1]])
    expected = LinearSVM().fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        LinearSVM().fit(both, y).decision_function(both), expected, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_rbf_svm_is_libsvm_without_its_rounding(seed):
    X, y, test = problem(seed)
    ours, middle = RbfSVM().fit(X, y), X.mean(axis=0)
    theirs = SVC(gamma=1 / (X.shape[1] * X.var())).fit(X - middle, y)
    assert ours.converged_
    scores = ours.decision_function(test)
    np.testing.assert_allclose(scores, theirs.decision_function(test - middle), atol=0.01)
    np.testing.assert_array_equal(ours.predict(test), scores > 0)


@pytest.mark.parametrize("seed", range(10))
def test_a_kernel_far_narrower_than_the_columns(seed):
    X, y, _ = problem(seed)
    X = X * 1e9 / X.std(axis=0).max()
    ours, theirs = RbfSVM(gamma=1.0).fit(X, y), SVC(gamma=1.0).fit(X - X.mean(axis=0), y)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X - X.mean(axis=0)))


@pytest.mark.parametrize("offset", [1e4, 1e8, 1.7e12])
def test_an_offset_changes_no_distance(offset):
    Z = np.random.default_rng(0).normal(size=(3300, 5))
    y, X = Z[:300, 0] + Z[:300, 1] * Z[:300, 2] > 0, Z + offset
    model = RbfSVM().fit(X[:300], y)
    assert np.mean(model.predict(X[300:]) == SVC().fit(Z[:300], y).predict(Z[300:])) > 0.998
    np.testing.assert_array_equal(model.support_vectors_, X[model.support_])

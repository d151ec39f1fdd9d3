"""Whichever path a table's shape selects, an SVM finds what the plain computation finds."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from calibound import InputError
from calibound.models import _newton
from calibound.models._kernels import smo
from calibound.models.base import as_sparse
from calibound.models.linear_svm import LinearSVM
from calibound.models.rbf_svm import RbfSVM

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(rows, columns, *, density=1.0, noise=1.0, decades=0):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < density)
    scores = X @ random.normal(size=columns)
    y = scores + noise * scores.std() * random.normal(size=rows) > 0
    return X * 10 ** random.uniform(0, decades, columns), y


def assert_optimal(model, X, y):
    """One plain Newton step from the model's weights must gain nothing."""
    signed = np.column_stack([X, np.ones(len(X))]) * np.where(y, 1, -1)[:, None]
    w = np.append(model.coef_, model.intercept_)
    loss = np.maximum(0, 1 - signed @ w)
    gradient, inside = w - 2 * model.C * loss @ signed, signed[loss > 0]
    hessian = np.eye(len(w)) + 2 * model.C * inside.T @ inside
    assert model.converged_
    assert gradient @ np.linalg.solve(hessian, gradient) < 1e-12 * (w @ w + model.C * loss @ loss)


@pytest.fixture
def used(monkeypatch):
    """The names of the ways in which Newton steps were found."""
    names = set()
    for way in _newton.Way.__subclasses__():

        def step(self, point, real=way.step):
            names.add(type(self).__name__)
            return real(self, point)

        monkeypatch.setattr(way, "step", step)
    return names


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((400, 37), {}, {"DoubleHessian"}),
        ((400, 37), {"density": 0.05}, {"DoubleHessian"}),
        ((900, 210), {}, {"SingleHessian"}),
        ((2000, 300), {"density": 0.02}, {"ConjugateGradients"}),
        ((80, 130), {"decades": 4}, {"RowProducts"}),
        ((80, 400), {"density": 0.03, "decades": 4}, {"RowProducts"}),
        ((250, 900), {"density": 0.02}, set()),  # coordinate descent
    ],
)
def test_the_linear_svm_reaches_the_optimum_by_every_way(used, shape, options, expected):
    X, y = table(*shape, **options)
    model = LinearSVM(C=0.7).fit(X, y)
    assert used == expected
    assert_optimal(model, X, y)
    twin = LinearSVM(C=0.7).fit(sparse.coo_matrix(X), y)
    np.testing.assert_array_equal(twin.coef_, model.coef_)
    for form in np.asfortranarray, sparse.csr_array:
        np.testing.assert_array_equal(model.decision_function(form(X)), model.decision_function(X))


def test_separable_rows_of_large_numbers_need_few_steps():
    X, y = table(300, 150, noise=0, decades=4)
    model = LinearSVM().fit(X, y)
    assert_optimal(model, X, y)
    assert model.n_iter_ < 50


def test_a_table_too_large_to_factor_is_solved_without_a_matrix(used, monkeypatch):
    monkeypatch.setattr(_newton, "LARGEST_MATRIX", 10)
    X, y = table(200, 30, decades=2)
    assert_optimal(LinearSVM().fit(X, y), X, y)
    assert used == {"ConjugateGradients"}


def test_single_precision_rows_are_fitted_in_double_and_left_alone():
    X, y = table(300, 21)
    (X := X.astype(np.float32)).setflags(write=False)
    assert_optimal(LinearSVM().fit(X, y), X, y)


@pytest.mark.parametrize("model", [LinearSVM(), RbfSVM()], ids=["linear", "rbf"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_value_that_is_not_finite_is_refused_even_in_an_unused_column(model, form):
    X, y = table(40, 30, density=0.05)
    X[:, 0] = 0
    model.fit(X, y)
    X[3, 0] = np.inf
    for use in model.predict, lambda rows: model.fit(rows, y):
        with pytest.raises(InputError, match="finite"):
            use(form(X))


@pytest.mark.parametrize("model", [LinearSVM(), RbfSVM()], ids=["linear", "rbf"])
def test_a_wide_sparse_table_is_never_made_dense(model):
    X = sparse.random_array((600, 50_000), density=0.001, format="csr", rng=0)
    y = np.arange(600) % 2
    model.fit(X, y).predict(X)  # compiles
    tracemalloc.start()
    accuracy = model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 600 * 50_000 * 8 / 20


@pytest.mark.parametrize(
    ("columns", "density", "offset", "part"),
    [(140, 1, 0, 2048), (140, 1, 0, 64), (140, 1, 1e7, 2048), (300, 0.02, 0, 2048)],
)
def test_the_rbf_svm_is_svc_on_wide_tables(monkeypatch, columns, density, offset, part):
    monkeypatch.setattr(smo, "PART", part)
    X, y = table(600, columns, density=density)
    ours, theirs = RbfSVM().fit(X[:300] + offset, y[:300]), SVC().fit(X[:300], y[:300])
    scores = ours.decision_function(X + offset)
    assert ours.converged_
    np.testing.assert_allclose(scores, theirs.decision_function(X), atol=5e-3)
    np.testing.assert_array_equal(ours.support_vectors_, X[ours.support_] + offset)
    copy = pickle.loads(pickle.dumps(ours))
    np.testing.assert_array_equal(copy.predict(sparse.csr_array(X + offset)), scores > 0)


def test_the_kernel_is_the_same_to_the_bit_without_stored_zeros(monkeypatch):
    X = as_sparse(table(100, 200, density=0.03)[0])
    weights, rows = smo.padded(np.cos(np.arange(100))), smo.as_rows(X)
    scattered = smo.as_points(X, 0.1)
    monkeypatch.setattr(smo, "_RARE", 0)
    filled = smo.as_points(X, 0.1)
    assert (scattered.coordinates, filled.transposed) == (None, None)
    sums = smo.kernel_sums(rows, filled, weights)
    np.testing.assert_array_equal(smo.kernel_sums(rows, scattered, weights), sums)
    for points in scattered, filled:
        assert smo.squared_norm(rows, points, weights) == pytest.approx(sums @ weights[:100])

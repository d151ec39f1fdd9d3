"""Inputs read from samples and fitted models."""

import itertools

import numpy as np
import pandas as pd
import pytest
from exact_learners import BestThreshold
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from calibound import InputError, bounds
from calibound.bounds.fitted import bias_free_layers
from calibound.models.linear_svm import LinearSVM
from calibound.models.rbf_svm import RbfSVM
from calibound.models.relu_net import ReluNet

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = (X[:, 0] + 0.5 * RNG.normal(size=120) > 0.3).astype(int)


def test_gamma_and_psi_are_the_smallest_shares():
    seen = bounds.frequencies(list("aaaabbbbbb"), [1, 0, 0, 0, 1, 1, 1, 0, 0, 0])
    assert (seen.names, seen.groups, seen.gamma, seen.psi) == (("a", "b"), 2, 0.4, 0.25)


def test_groups_may_overlap_and_an_empty_category_is_left_uncovered():
    seen = bounds.frequencies({"all": [True] * 4, "some": [1, 1, 0, 0]}, [True, True, True, False])
    assert seen.n.tolist() == [[1, 3], [0, 2]]
    assert (seen.gamma, seen.psi, seen.lower_limits()[1]) == (0.5, 0.25, 0)
    for method in ("ratio", "sharpened"):
        empty = bounds.by_category(bounds.finite(1), seen, method=method)[2]
        assert (empty.group, empty.n, empty.epsilon, empty.guarantee) == ("some", 0, 1, False)


def test_the_lower_limits_cover_the_true_gamma_and_psi():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        seen = bounds.frequencies(rng.random(400) < 0.3, rng.random(400) < 0.2)
        gamma, psi = seen.lower_limits(0.2)
        assert gamma < seen.gamma and psi < seen.psi
        covered.append(gamma <= 0.3 and psi <= 0.2)
    assert 0.8 <= np.mean(covered) < 1


def test_with_data_in_hand_each_group_uses_its_own_size_and_base_bound():
    seen = bounds.frequencies(np.repeat(["a", "b"], [4000, 8000]), np.arange(12_000) % 4 == 0)
    found = bounds.by_category({"b": bounds.kernel(1), "a": bounds.finite(1)}, seen)
    assert [each.method for each in found] == ["sharpened"] * 4
    assert found[1].epsilon == pytest.approx(bounds.finite(1)(4000, 0.05 / 8) / 0.25)
    assert found[2].epsilon == pytest.approx(bounds.kernel(1)(8000, 0.05 / 8) / 0.75)


@pytest.mark.parametrize(
    ("groups", "predictions", "message"),
    [
        (["a", "b"], [0.2, 0.9], "0 or 1"),
        (["a", "b"], ["no", "yes"], "0 or 1"),
        (["a", "b"], pd.array([1, None], dtype="Int64"), "0 or 1"),
        ([], [], "0 or 1"),
        (["a"], [0, 1], "1 rows and predictions has 2"),
        (["a", None], [0, 1], "missing in 1 rows"),
        ({"a": [0, 0]}, [0, 1], "'a' has no rows"),
    ],
)
def test_bad_columns_name_their_cause(groups, predictions, message):
    with pytest.raises(InputError, match=message):
        bounds.frequencies(groups, predictions)


@pytest.mark.parametrize(
    "model", [LinearSVC(), SVC(kernel="linear"), LogisticRegression(), LinearSVM()]
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_linear_model_gives_its_norm_margin_and_dimension(model, form):
    norms = bounds.read_norms(model.fit(form(X), Y), form(X))
    scores = abs(model.decision_function(form(X)))
    weights = sparse.csr_array(model.coef_).toarray()
    assert norms.norm == pytest.approx(np.linalg.norm(weights))
    assert norms.radius == pytest.approx(np.linalg.norm(X, axis=1).max())
    assert norms.margin == pytest.approx(scores.min())
    assert (norms.band(0.5), norms.dimension) == (np.mean(scores <= 0.5), 5)


@pytest.mark.parametrize(
    ("model", "kernel"),
    [
        (SVC(gamma=0.3), {"metric": "rbf"}),
        (RbfSVM(gamma=0.3), {"metric": "rbf"}),
        (SVC(kernel="poly", gamma=0.3, coef0=1), {"metric": "poly", "degree": 3, "coef0": 1}),
    ],
)
def test_a_kernel_machine_gives_the_norm_in_feature_space(model, kernel):
    frame = pd.DataFrame(X, columns=list("abcd"))
    norms = bounds.read_norms(model.fit(frame, Y), frame)
    gram = pairwise_kernels(model.support_vectors_, gamma=0.3, **kernel)
    alpha = np.ravel(model.dual_coef_)
    assert norms.norm == pytest.approx(np.sqrt(alpha @ gram @ alpha))
    assert norms.radius**2 == pytest.approx(pairwise_kernels(X, gamma=0.3, **kernel).max())


def test_a_network_is_read_as_one_without_biases():
    model = MLPClassifier((7, 5), max_iter=30, random_state=0).fit(X, Y)
    norms, layers = bounds.read_norms(model, X), bias_free_layers(model)
    logits = np.diff(model.predict_log_proba(X)).ravel()
    units = np.column_stack([X, np.ones(len(X))])
    for layer in layers[:-1]:
        units = np.maximum(units @ layer.T, 0)
    assert (units @ layers[-1].T).ravel() == pytest.approx(logits)
    assert norms.distances == pytest.approx(np.sort(abs(logits)))
    assert norms.spectral_norms == pytest.approx([np.linalg.norm(layer, 2) for layer in layers])
    assert norms.row_norms[-1] == pytest.approx(norms.spectral_norms[-1])
    assert norms.width == 8


def test_our_network_is_read_too():
    model = ReluNet(max_iter=3).fit(X, Y)
    expected = np.sort(abs(model.decision_function(X)))
    assert bounds.read_norms(model, X).distances == pytest.approx(expected, abs=1e-4)


def test_a_model_that_only_looks_linear_gets_no_vc_dimension():
    class Squaring(LinearSVC):
        def decision_function(self, X):
            return super().decision_function(X**2)

    with pytest.raises(InputError, match="not linear"):
        bounds.read_norms(Squaring().fit(X, Y), X)


def test_sparse_rows_can_be_scored_by_a_model_fitted_on_dense_ones():
    model = SVC().fit(X, Y)
    assert bounds.read_norms(model, sparse.csr_array(X)) == bounds.read_norms(model, X)


def test_a_pipeline_is_read_after_its_transforms():
    piped = make_pipeline(StandardScaler(), LinearSVC()).fit(100 * X, Y)
    scaled = StandardScaler().fit_transform(X)
    direct = bounds.read_norms(LinearSVC().fit(scaled, Y), scaled)
    assert bounds.read_norms(piped, 100 * X).radius == pytest.approx(direct.radius)


def test_norms_read_after_training_give_only_an_estimate():
    norms = bounds.read_norms(SVC().fit(X, Y), X)
    asked = {"samples": 10**10, "gamma": 0.5, "psi": 0.5, "groups": 2}
    best, fixed = (bounds.multicalibration(norms.base(m), **asked) for m in (None, 0.5))
    assert best.epsilon < fixed.epsilon < 1
    for bound in (best, fixed):
        assert (bound.kind, bound.guarantee) == ("estimate", False)
        assert "after training" in str(bound)


@pytest.mark.parametrize(
    ("model", "labels", "rows", "message"),
    [
        (SVC(), None, X, "not a fitted classifier"),
        (DecisionTreeClassifier(), Y, X, "No bound is known for DecisionTreeClassifier"),
        (SVC(kernel="sigmoid"), Y, X, "kernel 'sigmoid'"),
        (MLPClassifier(2, activation="tanh", max_iter=1), Y, X, "not 'tanh'"),
        (LinearSVC(), np.arange(120) % 3, X, "two classes"),
        (LinearSVC(), Y, X[:, :3], "3 columns"),
        (LinearSVC(), Y, X * np.nan, "NaN"),
        (LinearSVC(), Y, [["a"] * 4], "must hold numbers"),
    ],
)
def test_a_model_that_cannot_be_read_says_why(model, labels, rows, message):
    with pytest.raises(InputError, match=message):
        bounds.read_norms(model if labels is None else model.fit(X, labels), rows)


def test_random_labels_rank_learners_and_leave_the_estimator_alone():
    linear = LinearSVC()
    found = bounds.random_labels(linear, X, draws=8)
    assert 0 < found.value < bounds.massart(120, dimension=5)
    assert bounds.random_labels(DecisionTreeClassifier(), X, draws=2).value == 1
    assert found == bounds.random_labels(linear, X, draws=8)
    assert found != bounds.random_labels(linear, X, draws=8, seed=1)
    assert found.base().kind == "estimate"
    assert not hasattr(linear, "coef_")


def test_an_exact_learner_gives_a_certificate_that_covers():
    x = np.arange(10)[:, None]
    runs = [bounds.random_labels(BestThreshold(), x, seed=s, exact=True) for s in range(100)]
    assert np.mean([run.upper(0.1) >= 0.416796875 for run in runs]) >= 0.9
    large = bounds.random_labels(BestThreshold(), np.arange(20_000)[:, None], exact=True)
    assert bounds.multicalibration(
        large.base(), samples=10**5, gamma=1, psi=0.5, groups=1
    ).guarantee


@pytest.mark.parametrize("estimator", [SVC, LinearRegression(), "svm"])
def test_random_labels_need_a_classifier(estimator):
    with pytest.raises(InputError, match=r"fit and predict|Use a classifier"):
        bounds.random_labels(estimator, X)


@pytest.mark.parametrize("rows", [5, 6])
def test_a_ball_with_an_intercept_matches_its_definition(rows):
    signs = np.array(list(itertools.product((-1, 1), repeat=rows)))
    best = 2 * np.linalg.norm(signs @ X[:rows], axis=1) + 3 * abs(signs.sum(axis=1))
    ball = bounds.linear_ball(X[:rows], 2, intercept=3)
    assert (ball.value, ball.standard_error) == (pytest.approx(best.mean() / rows), 0)
    assert ball.value < ball.upper


def test_the_linear_ball_is_the_kernel_ball_of_the_dot_product():
    linear = bounds.linear_ball(sparse.csr_array(X), 2)
    assert vars(bounds.kernel_ball(X @ X.T, 2)) == pytest.approx(vars(linear))
    assert linear.upper / np.sqrt(2) < linear.value < linear.upper
    for gram in (X, -X @ X.T):
        with pytest.raises(InputError, match="gram"):
            bounds.kernel_ball(gram, 1)

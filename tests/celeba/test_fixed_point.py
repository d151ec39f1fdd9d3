"""Integer products against double precision, and their network against `MLPClassifier`."""

import numpy as np
import pytest
from simulated_embeddings import embeddings
from sklearn.neural_network import MLPClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
FACTORS = {
    "as on CelebA": (RANDOM.random((200, 2048)), RANDOM.normal(size=(2048, 40))),
    "odd sizes": (RANDOM.normal(size=(7, 19)), RANDOM.normal(size=(19, 33))),
    "one number": (np.full((1, 1), -3.0), np.full((1, 1), 5.0)),
    "the largest sums": (np.ones((5, 4096)), np.ones((4096, 2)) * [1, -1]),
    "the largest entries": (-np.eye(32), np.eye(32)),
    "rows learnt long ago": (
        RANDOM.random((20, 200)),
        RANDOM.normal(size=(200, 30)) * np.geomspace(1e-12, 1, 200)[:, np.newaxis],
    ),
    "zeros": (np.zeros((3, 20)), np.zeros((20, 3))),
    "scales far apart": (
        RANDOM.normal(size=(4, 50)) * [[1e-25], [1e-8], [1], [1e12]],
        RANDOM.normal(size=(50, 3)) * [1e-25, 1e-6, 1e5],
    ),
}


def assert_product(found, left, right):
    """Each entry is rounded by at most half a unit, and vectors under 1e-14 may count as zero."""
    lengths = np.outer(np.linalg.norm(left, axis=1) + 1e-14, np.linalg.norm(right, axis=0) + 1e-14)
    assert (np.abs(found - left @ right) <= lengths * 1.01 * np.sqrt(len(right)) / 32767).all()


@pytest.fixture
def layer(torch):
    from calibound.models.fixed_layer import FixedLayer

    return FixedLayer


@pytest.fixture
def stack_of(torch):
    return lambda matrix: torch.tensor(matrix[np.newaxis], dtype=torch.float32)


@pytest.mark.parametrize("case", FACTORS)
def test_the_forward_product_is_within_its_rounding(layer, stack_of, case):
    left, right = FACTORS[case]
    product, norm = layer(stack_of(right)).apply(stack_of(left))
    assert_product(product[0].numpy(), left, right)
    assert norm.item() == pytest.approx(np.square(right).sum(), rel=1e-5)


@pytest.mark.parametrize("case", FACTORS)
def test_the_gradient_is_within_its_rounding(layer, stack_of, case):
    left, right = FACTORS[case]
    first = layer(stack_of(np.zeros((len(left), right.shape[1]))))
    first.descend(stack_of(left.T), stack_of(right), 1e-3, [0.0])
    tenth = np.concatenate(first.trained.means, axis=1)[: len(left), : right.shape[1]]
    assert_product(10 * tenth, left, right)


def test_it_is_closer_than_bfloat16(layer, stack_of):
    left, right = map(stack_of, FACTORS["as on CelebA"])
    exact = left.double() @ right.double()
    rounded = left.bfloat16().double() @ right.bfloat16().double()
    assert (layer(right).apply(left)[0] - exact).std() < (rounded - exact).std() / 2


@pytest.fixture
def net(torch, monkeypatch):
    from calibound.models import dense_net

    monkeypatch.setattr("calibound.devices.has_bfloat16", lambda device: False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    settings = {"hidden_units": 50, "device": "cpu", "random_state": 3}
    return lambda **changes: dense_net.DenseReluNet(**settings | changes)


@pytest.mark.parametrize("settings", [{"max_iter": 10, "alpha": 0.1}, {"tol": 0.01}])
def test_the_network_follows_mlpclassifier(net, settings):
    X, y, _ = embeddings()
    ours = net(**settings).fit(X, y)
    theirs = MLPClassifier((50,), random_state=3, **settings).fit(X.astype(np.float64), y)
    assert ours.loss_curve_ != net(precision="float32", **settings).fit(X, y).loss_curve_
    np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-3)
    assert [w.shape for w in ours.coefs_] == [w.shape for w in theirs.coefs_]
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.99


@pytest.mark.parametrize("other", [{"threads": 2}, {"capability": "AVX512"}, {"together": 1}])
def test_elsewhere_auto_is_float32(torch, net, monkeypatch, other):
    capability = other.get("capability", "AVX2")
    monkeypatch.setattr(torch, "get_num_threads", lambda: other.get("threads", 1))
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    X, y, _ = embeddings()
    auto, full = (
        net(precision=name, together=other.get("together"), max_iter=2).fit(X, y)
        for name in ("auto", "float32")
    )
    assert auto.loss_curve_ == full.loss_curve_


def test_features_whose_squares_overflow_are_named(net):
    X, y, _ = embeddings()
    with pytest.raises(FloatingPointError, match="Standardize"):
        net(max_iter=2).fit(X * np.float32(1e20), y)

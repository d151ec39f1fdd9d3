"""Each hot kernel's share of this machine's matrix-product or memory limit, on one core.

python benchmarks/kernels.py
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from tabular import load
from threadpoolctl import threadpool_limits

from calibound.models._kernels import rbf_kernel, relu_kernel, smo
from calibound.models.rbf_svm import RbfSVM
from calibound.models.relu_net import ReluNet
from calibound.study.loading import load_config
from calibound.text import aligned

EXP_OPERATIONS = 33  # in lanes.exp and the distance around it


def best(work: Callable[[], object], rounds: int = 30) -> float:
    """Return the shortest of some runs, in seconds."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def product_limit(dtype: type) -> float:
    """Measure BLAS's operations a second."""
    square = np.ones((1000, 1000), dtype)
    return 2e9 / best(lambda: square @ square, 10)


def memory_limit(size: int) -> float:
    """Measure the bytes read and written a second by copying within a working set of this size."""
    source, target = np.ones((2, size // 2), np.uint8)
    return size / best(lambda: np.copyto(target, source), 200)


def network(X: Any, y: np.ndarray) -> dict[str, tuple[float, float]]:
    """Give the rate and the limit of the network's three passes."""
    with mock.patch.object(relu_kernel, "epoch", wraps=relu_kernel.epoch) as epoch:
        ReluNet(max_iter=2).fit(X, y)
    rows, _, order, state, *_ = epoch.call_args.args
    batch, weights, limit = order[:200], state.hidden.weights, product_limit(np.float32)
    operations = 2 * 1000 * (X[batch].nnz + len(batch))

    def backward(chosen: np.ndarray) -> float:
        return best(lambda: relu_kernel._backward(rows, chosen, np.ones(200), state, 1e-7, 1e-9))

    forward = best(lambda: relu_kernel.forward(rows, batch, weights, np.zeros(200)))
    adam = backward(batch[:0])
    return {
        "network forward, GFLOP/s": (operations / forward, limit),
        "network backward, GFLOP/s": (2 * operations / (backward(batch) - adam), limit),
        "Adam, GB/s": (6 * weights.nbytes / adam, memory_limit(3 * weights.nbytes)),
    }


def svm(X: Any, y: np.ndarray) -> dict[str, tuple[float, float]]:
    """Give the rate and the limit of the RBF kernel, and of the solver that calls it."""
    model, limit = RbfSVM().fit(X, y), product_limit(np.float64)
    rows, points = rbf_kernel.as_rows(X[:500]), rbf_kernel.as_points(X, model.gamma_)
    per_value = 2 * X.nnz / X.shape[0] + EXP_OPERATIONS
    kernel = best(lambda: rbf_kernel.kernel_sums(rows, points, points.lengths), 10)
    solver = best(lambda: smo.solve(X, 2.0 * y - 1, C=1.0, gamma=model.gamma_, tol=1e-3), 5)
    # At least one kernel row per support vector, and 14 operations per row and step.
    operations = X.shape[0] * (len(model.support_) * per_value + 14 * model.n_iter_)
    return {
        "RBF kernel, GFLOP/s": (500 * X.shape[0] * per_value / kernel, limit),
        "RBF solver, GFLOP/s": (operations / solver, limit),
    }


if __name__ == "__main__":
    table = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name, size in ("adult", 4000), ("compas", 1200):
            dataset = load(load_config(), name, Path(folder))
            X, y = dataset.features[:size], next(iter(dataset.targets.values()))[:size]
            for kernel, (rate, limit) in (network(X, y) | svm(X, y)).items():
                figures = f"{rate / 1e9:.0f}", f"{limit / 1e9:.0f}", f"{rate / limit:.0%}"
                table.append([kernel, name, *figures])
    print(aligned(["kernel", "table", "rate", "limit", "share"], table, ["rate", "limit", "share"]))

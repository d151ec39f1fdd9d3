"""The definition of the ReLU network: `MLPClassifier`'s start, batches, Adam and stopping rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibound.models.base import Classifier, Matrix, Vector
from calibound.models.schedule import Schedule

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # Adam's
PROBABILITY_FLOOR = float(np.finfo(np.float64).eps)  # the loss clips probabilities here


@dataclass(kw_only=True, eq=False)
class Network(Classifier):
    """One hidden ReLU layer and a logistic output. Parameters are named as in `MLPClassifier`.

    An equal `random_state` gives the same first weights and the same batches as there.
    """

    hidden_units: int = 1000
    alpha: float = 1e-4
    batch_size: int = 200
    learning_rate_init: float = 1e-3
    max_iter: int = 200
    tol: float = 1e-4
    n_iter_no_change: int = 10
    random_state: int | None = None

    def predict_proba(self, X: Matrix) -> Vector:
        """Return each row's probability of each of `classes_`."""
        scores = self.decision_function(X)
        return np.exp(-np.logaddexp(0, np.column_stack([scores, -scores])))

    def _start(self, features: int) -> np.random.RandomState:
        """Draw `coefs_` and `intercepts_`; return the generator, which next draws the batches."""
        self._require_positive("hidden_units", "batch_size", "learning_rate_init", "max_iter")
        random = np.random.RandomState(self.random_state)
        self.coefs_: list[Vector] = []
        self.intercepts_: list[Vector] = []
        for shape in (features, self.hidden_units), (self.hidden_units, 1):
            limit = math.sqrt(6 / sum(shape))
            self.coefs_.append(random.uniform(-limit, limit, shape))
            self.intercepts_.append(random.uniform(-limit, limit, shape[1]))
        return random

    def _train(
        self, rows: int, random: np.random.RandomState, epoch: Callable[[NDArray[np.intp]], float]
    ) -> bool:
        """Run epochs until the loss stops falling, and say whether it did before `max_iter`.

        `epoch` trains on the rows in the given order, and returns their mean penalised loss.
        """
        schedule = self._schedule(rows, random)
        self.loss_curve_ = schedule.losses
        while not schedule.finished:
            schedule.record(epoch(schedule.shuffle()))
        self.n_iter_ = len(self.loss_curve_)
        return schedule.converged

    def _schedule(self, rows: int, random: np.random.RandomState) -> Schedule:
        patience = self.n_iter_no_change
        return Schedule(rows, random, max_iter=self.max_iter, tol=self.tol, patience=patience)

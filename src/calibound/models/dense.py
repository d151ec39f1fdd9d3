"""What the classifiers of embeddings share: dense rows, and work done once for several targets."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from calibound.errors import InputError
from calibound.models.base import Classifier, Matrix


class DenseClassifier(Classifier):
    """A classifier of wide, dense rows. It reads them as float32, and never changes them."""

    @abstractmethod
    def _share(self, X: Matrix) -> Any:
        """Do the part of a fit that does not depend on the labels."""

    @abstractmethod
    def _fit_shared(self, shared: Any, positive: NDArray[np.bool_]) -> None:
        """Do the rest, leaving `shared` as it is."""

    def _matrix(self, X: Matrix) -> Matrix:
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float32, order="C")
        if rows.ndim != 2:
            raise InputError(f"Features must be a matrix of rows; these have shape {rows.shape}.")
        if not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
            raise InputError("Features must be finite; these hold NaN or infinity.")
        return rows

    def _fit(self, X: Matrix, positive: NDArray[np.bool_]) -> None:
        self._fit_shared(self._share(X), positive)

    def fit_targets(self, X: Matrix, targets: Sequence[ArrayLike]) -> list[Self]:
        """Return one fitted copy for each array of labels, each as `fit` would have made it."""
        X = self._matrix(X)
        models = [replace(self) for _ in targets]
        labels = [model._begin(X, y) for model, y in zip(models, targets, strict=True)]
        shared = self._share(X)
        for model, positive in zip(models, labels, strict=True):
            model._fit_shared(shared, positive)
        return models

"""What the classifiers share: scikit-learn's estimator protocol, without importing scikit-learn.

The import would cost a training job about as much as its fits. The errors about input hold
the phrases that its estimator checks look for.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from calibound.errors import InputError
from calibound.text import counted

Matrix: TypeAlias = Any  # a two-dimensional NumPy array or SciPy sparse array
Vector: TypeAlias = NDArray[np.float64]


def real_matrix(X: Any) -> Matrix:
    """Return features as an array of rows, sparse if they are."""
    rows = X if sparse.issparse(X) else np.asarray(X)
    if rows.ndim != 2:
        raise InputError(
            f"Features must be a matrix of rows; these have shape {rows.shape}. Reshape your data "
            "with .reshape(-1, 1) if it is one feature, or .reshape(1, -1) if it is one row."
        )
    if rows.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the features as real numbers.")
    return rows


def _labels(y: ArrayLike | None, rows: int) -> NDArray[Any]:
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.shape == (rows, 1):
        from calibound.models._scikit_learn import warn_of_column

        warn_of_column()
        labels = labels[:, 0]
    if labels.shape != (rows,):
        raise InputError(f"{rows} rows need as many labels, not shape {labels.shape}.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("Labels must be finite; these hold NaN or infinity.")
    return labels


class Classifier(ABC):
    """A binary classifier. Subclasses are dataclasses whose fields are the parameters."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    classes_: NDArray[Any]
    n_features_in_: int
    n_iter_: int
    converged_: bool

    @abstractmethod
    def _fit(self, X: Matrix, positive: NDArray[np.bool_]) -> None:
        """Learn from checked rows, and set `n_iter_` and `converged_`."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Vector:
        """Score checked rows."""

    def _signs(self, X: Matrix) -> Vector:
        """Return numbers with the signs of the scores, which may be cheaper than the scores."""
        return self._scores(X)

    def _matrix(self, X: Matrix) -> Matrix:
        """Check features and bring them into the form that `_fit` and `_scores` take."""
        rows = sparse.csr_array(real_matrix(X), dtype=np.float64)
        if not np.isfinite(rows.data).all():
            raise InputError("Features must be finite; these hold NaN or infinity.")
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return rows

    def _begin(self, X: Matrix, y: ArrayLike) -> NDArray[np.bool_]:
        """Record the classes and the width, and return which rows are positive."""
        labels = _labels(y, X.shape[0])
        if not X.shape[1]:
            raise InputError(
                "Training needs at least one feature. "
                f"Found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
            )
        self.classes_ = np.unique(labels)
        if (count := len(self.classes_)) != 2:
            found = counted(count, "class", "classes")
            if labels.dtype.kind == "f" and (labels % 1).any():
                found = counted(count, "continuous value")
            raise InputError(
                "Only binary classification is supported. "
                f"Training needs two classes; the labels have {found}."
            )
        self.n_features_in_ = X.shape[1]
        return np.asarray(labels == self.classes_[1])

    def _checked(self, X: Matrix) -> Matrix:
        if not self.__sklearn_is_fitted__():
            from calibound.models._scikit_learn import NotFitted

            raise NotFitted(f"This {type(self).__name__} is not fitted. Call fit first.")
        X = self._matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """Learn to predict `y`, which has two distinct values, from the rows of `X`."""
        vars(self).pop("converged_", None)  # an interrupted fit leaves the model unfitted
        X = self._matrix(X)
        self._fit(X, self._begin(X, y))
        return self

    def fit_targets(self, X: Matrix, targets: Sequence[ArrayLike]) -> list[Self]:
        """Return one fitted copy for each array of labels. Override it to share their work."""
        return [replace(self).fit(X, y) for y in targets]

    def decision_function(self, X: Matrix) -> Vector:
        """Return a score for each row, which is above zero for the second of `classes_`."""
        return self._scores(self._checked(X))

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the predicted class of each row."""
        positive = self._signs(self._checked(X)) > 0
        return self.classes_[positive.astype(np.intp)]

    def score(self, X: Matrix, y: ArrayLike) -> float:
        """Return the accuracy."""
        predicted = self.predict(X)
        return float(np.mean(predicted == _labels(y, len(predicted))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters in place."""
        if unknown := parameters.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        vars(self).update(parameters)
        return self

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)!r}.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "converged_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(sparse=True),
        )

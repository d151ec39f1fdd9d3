"""What the classifiers of embeddings share."""

import numpy as np
from scipy import sparse

from calibound.errors import InputError
from calibound.models.base import Classifier, Matrix


class DenseClassifier(Classifier):
    """A classifier of wide, dense rows. It reads them as float32, and never changes them."""

    def _matrix(self, X: Matrix) -> Matrix:
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float32, order="C")
        if rows.ndim != 2:
            raise InputError(f"Features must be a matrix of rows; these have shape {rows.shape}.")
        if not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
            raise InputError("Features must be finite; these hold NaN or infinity.")
        return rows

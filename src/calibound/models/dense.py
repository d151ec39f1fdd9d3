"""What the classifiers of embeddings share."""

import numpy as np
from scipy import sparse

from calibound.errors import InputError
from calibound.models.base import Classifier, Matrix, real_matrix


class DenseClassifier(Classifier):
    """A classifier of wide, dense rows. It reads them as float32, and never changes them."""

    def _matrix(self, X: Matrix) -> Matrix:
        X = real_matrix(X)
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float32, order="C")
        if not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
            raise InputError("Features must be finite; these hold NaN or infinity.")
        return rows

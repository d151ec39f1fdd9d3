"""The error and the warning by which scikit-learn knows a misuse. Only a misuse imports this."""

import warnings

from sklearn.exceptions import DataConversionWarning, NotFittedError

from calibound.errors import InputError


class NotFitted(InputError, NotFittedError):  # type: ignore[misc]
    """A model was asked to predict before it was fitted."""


def warn_of_column() -> None:
    """Say that labels came as a column, in scikit-learn's words."""
    message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=5)

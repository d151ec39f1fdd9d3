"""One column, from whatever holds it: a list, an array, a tensor, or the batches of a loop."""

from typing import Any

import numpy as np
import pandas as pd

from calibound.errors import InputError
from calibound.tables.precision import BFLOAT16, DOUBLE, bits_of
from calibound.text import quoted


def as_series(name: str, values: Any, rows: int | None = None) -> "pd.Series[Any]":
    """Return one value for each row. `rows` is their number, if another column has told it."""
    if isinstance(values, pd.Series):
        return as_series(name, list(values), rows) if _holds_arrays(values) else values
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if hasattr(values, "to_pandas"):  # Arrow and Polars, whose categories NumPy would lose
        return as_series(name, values.to_pandas(), rows)
    if _holds_arrays(values):
        parts = [np.atleast_1d(as_array(name, part)) for part in values]
        if len({part.shape[1:] for part in parts}) > 1:
            raise InputError(f"{quoted(name)} holds batches of different shapes. Flatten each.")
        by_row = len(parts) == rows and len({part.shape for part in parts}) == 1
        values = np.stack(parts) if by_row else np.concatenate(parts)
    values = as_array(name, values)
    if values.ndim == 0 or set(values.shape[1:]) - {1}:
        advice = " For predict_proba, pass its [:, 1]." if values.shape[1:] == (2,) else ""
        raise InputError(
            f"{quoted(name)} must hold one value for each row, but its shape is "
            f"{values.shape}.{advice}"
        )
    return pd.Series(values.reshape(-1))


def as_array(name: str, values: Any) -> Any:
    """Return a NumPy array. A tensor may need gradients, lie on a GPU or hold bfloat16."""
    if not is_tensor(values):
        # NumPy would turn the NaN in a list of strings into the text "nan".
        return np.asanyarray(values, dtype=object if isinstance(values, list | tuple) else None)
    try:
        return (values.float() if _is_bfloat16(values) else values).numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{quoted(name)} is a tensor that NumPy cannot hold ({quoted(error)}). "
            "Pass a dense tensor of ordinary numbers, as .to_dense().float() gives."
        ) from None


def is_tensor(values: Any) -> bool:
    """Recognise PyTorch's tensors, without importing it."""
    return hasattr(type(values), "detach")


def declared_bits(given: Any, series: "pd.Series[Any]") -> int:
    """Return the significant bits of the narrowest floats in `given`, which became `series`."""
    if _is_bfloat16(next(iter(given)) if _holds_arrays(given) else given):
        return BFLOAT16
    # Without missing values, pandas' own types all convert to the NumPy type inside them.
    plain = np.asarray(series.dropna())
    kinds = set(map(type, plain)) if plain.dtype == object else {plain.dtype}
    return min(map(bits_of, kinds), default=DOUBLE)


def _is_bfloat16(values: Any) -> bool:
    return str(getattr(values, "dtype", "")).endswith("bfloat16")


def _holds_arrays(values: Any) -> bool:
    if not isinstance(values, list | tuple | pd.Series):
        return False
    first = next(iter(values), None)
    return is_tensor(first) or isinstance(first, np.ndarray)

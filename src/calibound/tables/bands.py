"""A column of numbers, cut into groups."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from calibound.errors import InputError, naming
from calibound.tables.columns import Column, Numbers
from calibound.tables.precision import as_stored, bits_used
from calibound.text import quoted

MAX_CUTS = 1_000
Bands = Mapping[str, Sequence[float]]


def checked_bands(bands: Any) -> dict[str, list[float]]:
    """Return each column's cuts, having checked that they are finite numbers that rise."""
    if not isinstance(bands or {}, Mapping):
        raise InputError(naming("`bands` must give each column's cuts, as in {'age': [30, 60]}."))
    checked = {}
    for name, given in (bands or {}).items():
        try:
            cuts = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            cuts = np.zeros(0)
        sound = cuts.ndim == 1 and 1 <= len(cuts) <= MAX_CUTS and np.isfinite(cuts).all()
        if not (sound and (np.diff(cuts) > 0).all()):
            raise InputError(
                naming("`bands` needs")
                + f" a list of 1 to {MAX_CUTS:,} finite cuts in rising order "
                f"for column {quoted(name)}, not {quoted(given)}."
            )
        checked[str(name)] = cuts.tolist()
    return checked


def cut(numbers: Numbers, cuts: Sequence[float]) -> Column:
    """Return each row's band. A number on a cut goes to the higher band."""
    ends = [f"{end:.15g}" for end in cuts]
    inner = (f"{start} to under {end}" for start, end in pairwise(ends))
    names = [f"under {ends[0]}", *inner, f"{ends[-1]} or more"]
    known = ~np.isnan(numbers.values)
    bits = bits_used(numbers.values[np.isfinite(numbers.values)], numbers.bits)
    bands = np.searchsorted(as_stored(cuts, bits), numbers.values, side="right")
    used, codes = np.unique(np.where(known, bands, len(names)), return_inverse=True)
    values = [[*names, ""][band] for band in used]
    return Column(numbers.name, codes, values, declared=names, ordered=True)

"""Scores against thresholds and bin edges, with allowance for the rounding of narrow floats."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibound.errors import InputError, naming
from calibound.tables.columns import Locate, Numbers
from calibound.tables.precision import DOUBLE, SINGLE, as_stored, bits_used
from calibound.text import counted, quoted


def checked_scores(scores: Numbers, locate: Locate) -> Numbers:
    """Refuse infinite scores, and find the precision in which the others were computed."""
    if (infinite := np.isinf(scores.values)).any():
        raise InputError(
            f"Column {quoted(scores.name)} is infinite in {locate(infinite)}. Give finite scores."
        )
    return replace(scores, bits=bits_used(scores.values, scores.bits))


def as_probabilities(
    scores: Numbers, locate: Locate, notes: list[str], need: str, remedy: str = "."
) -> Numbers:
    """Move into [0, 1] the scores that rounding took out of it, and refuse any farther out.

    The refusal names what has the `need`, and ends with any other `remedy`.
    """
    values, name = scores.values, quoted(scores.name)
    if not (outside := (values < 0) | (values > 1)).any():
        return scores
    # A text file does not say that it holds single precision, so that much is always allowed.
    step = 2.0 ** (1 - min(scores.bits, SINGLE - 1))
    if (beyond := (values < -step) | (values > 1 + step)).any():
        least, most = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
        raise InputError(
            naming(need) + f" needs probabilities, but column {name} runs from {least} to "
            f"{most} and is outside [0, 1] in {locate(beyond)}. "
            + naming(f"Convert it to probabilities{remedy}")
        )
    notes.append(
        f"Column {name}: {counted(int(outside.sum()), 'score')} lay outside [0, 1] by a rounding "
        f"error, such as {values[outside][0]!s}, and went to the nearer end: {locate(outside)}."
    )
    return replace(scores, values=values.clip(0, 1))


def cuts_reached(scores: Numbers, cuts: ArrayLike, notes: list[str]) -> NDArray[np.integer]:
    """Count, for each score, the ascending `cuts` that it reaches, or would but for rounding."""
    exact = np.asarray(cuts, dtype=np.float64)
    levels = np.searchsorted(as_stored(exact, scores.bits), scores.values, side="right")
    if scores.bits < DOUBLE and (raised := scores.values < np.r_[-np.inf, exact][levels]).any():
        first = raised.argmax()
        notes.append(
            f"Column {quoted(scores.name)} holds {32 if scores.bits == SINGLE else 16}-bit floats. "
            f"In {counted(int(raised.sum()), 'row')} the score is a cut rounded down, such as "
            f"{float(scores.values[first]):.9g} for {exact[levels[first] - 1]:.9g}, and counts as "
            "reaching it."
        )
    return levels.astype(np.min_scalar_type(-len(exact) - 1))

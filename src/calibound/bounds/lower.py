"""Sample sizes below which no method can succeed, even for a single predictor."""

import math

import numpy as np

from calibound.bounds.ranges import probability, whole
from calibound.bounds.search import smallest_size
from calibound.errors import InputError, suggest

_METHODS = ("majority", "formula")
# Past this many rows, binomial tails are slow and inexact, and the formula stands in.
_EXACT_UP_TO = 10**11
_BLOCKS = 1024


def lower_bound(
    *, epsilon: float, delta: float = 0.05, gamma: float, psi: float, method: str = "majority"
) -> int:
    """Return a number of samples that any estimate of a calibration error needs.

    With fewer, some distribution makes it miss by over `epsilon`, more often than `delta`, in a
    category of frequency `gamma * psi`. "formula" is the Kullback-Leibler argument, and "majority"
    the larger size that the best test needs. From epsilon or delta 1/2 on, the answer is 0.
    """
    epsilon, delta = probability("epsilon", epsilon), probability("delta", delta)
    frequency = probability("gamma", gamma, one=True) * probability("psi", psi, one=True)
    if method not in _METHODS:
        raise InputError(f"Unknown method {method!r}. {suggest(str(method), _METHODS)}")
    if epsilon >= 0.5 or delta >= 0.5:
        return 0
    needed = (1 - 2 * delta) * math.log((1 - delta) / delta)
    in_category = needed / (4 * epsilon * math.atanh(2 * epsilon))
    formula = math.ceil(min(in_category / frequency, 1e300))
    if method == "formula" or formula > _EXACT_UP_TO:
        return formula
    more = smallest_size(lambda more: _vote_error(formula + more - 1, epsilon, frequency) <= delta)
    return formula + (more or 1) - 1


def _vote_error(samples: int, epsilon: float, frequency: float) -> float:
    """Return how often the majority of a category's labels hides that P(y = 1) = 1/2 + epsilon.

    A wide range of category sizes is summed in blocks, each at its largest size. That understates
    the error, so the lower bound stays valid.
    """
    from scipy.special import betainc, betaincc

    mean = samples * frequency
    reach = 12 * math.sqrt(mean * (1 - frequency)) + 12
    ends = max(0, math.floor(mean - reach)), min(samples, math.ceil(mean + reach))
    sizes = np.unique(np.linspace(*ends, _BLOCKS).round())
    rest = samples - sizes
    at_most = np.where(rest > 0, betaincc(sizes + 1, np.maximum(rest, 1), frequency), 1.0)
    # A tie is settled by a coin, so 2k votes err exactly as often as 2k - 1.
    half = np.maximum(np.ceil(sizes / 2), 1)
    errors = np.where(sizes > 0, betainc(half, half, 0.5 - epsilon), 0.5)
    return float(np.diff(at_most, prepend=0.0) @ errors)


def uniform_lower_estimate(dimension: int, *, epsilon: float, gamma: float, psi: float) -> float:
    """Estimate the samples that the empirical error needs to converge over a whole VC class.

    This is a normal approximation, and no certificate.
    """
    frequency = probability("gamma", gamma, one=True) * probability("psi", psi, one=True)
    per_point = 1 / (4 * math.pi * probability("epsilon", epsilon) ** 2)
    return whole("dimension", dimension) * per_point / frequency

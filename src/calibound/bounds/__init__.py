"""Sample-size bounds for multicalibration. docs/bounds.md helps to choose one.

Pick a base bound for the predictor class, or write your own, and pass it to `multicalibration`.
"""

from calibound.bounds.base import BaseBound, finite, from_sample_complexity, rademacher, vc
from calibound.bounds.inequalities import blum, massart, mcdiarmid, theorem7
from calibound.bounds.lift import Bound, compare, multicalibration
from calibound.bounds.lower import lower_bound, uniform_lower_estimate
from calibound.bounds.margins import hard_margin, kernel, relu

__all__ = [
    "BaseBound",
    "Bound",
    "blum",
    "compare",
    "finite",
    "from_sample_complexity",
    "hard_margin",
    "kernel",
    "lower_bound",
    "massart",
    "mcdiarmid",
    "multicalibration",
    "rademacher",
    "relu",
    "theorem7",
    "uniform_lower_estimate",
    "vc",
]

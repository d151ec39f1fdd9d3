"""Sample-size bounds for multicalibration. docs/bounds.md helps to choose one.

Pick a base bound for the predictor class, or write your own, and pass it to `multicalibration`.
"""

from calibound.bounds.base import BaseBound, finite, from_sample_complexity, rademacher, vc
from calibound.bounds.complexity import RandomLabels, kernel_ball, linear_ball, random_labels
from calibound.bounds.fitted import read_norms
from calibound.bounds.inequalities import blum, massart, mcdiarmid, theorem7
from calibound.bounds.lift import Bound, compare, multicalibration
from calibound.bounds.lower import lower_bound, uniform_lower_estimate
from calibound.bounds.margins import hard_margin, kernel, relu
from calibound.bounds.observed import by_category, frequencies

__all__ = [
    "BaseBound",
    "Bound",
    "RandomLabels",
    "blum",
    "by_category",
    "compare",
    "finite",
    "frequencies",
    "from_sample_complexity",
    "hard_margin",
    "kernel",
    "kernel_ball",
    "linear_ball",
    "lower_bound",
    "massart",
    "mcdiarmid",
    "multicalibration",
    "rademacher",
    "random_labels",
    "read_norms",
    "relu",
    "theorem7",
    "uniform_lower_estimate",
    "vc",
]

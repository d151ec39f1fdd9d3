"""What an audit finds."""

import warnings
from dataclasses import dataclass
from enum import StrEnum

from calibound.auditing.settings import Settings
from calibound.tables.labels import Coding

SIGN = "error = mean prediction - mean label, so a positive error is an overestimate"


class Verdict(StrEnum):
    """Where a category's interval lies against the tolerance."""

    WITHIN = "within"
    OUTSIDE = "outside"
    UNDECIDED = "too little data"


@dataclass(frozen=True, slots=True)
class Category:
    """The rows of one group that have one predicted label, or a score in one bin.

    `error`, `low` and `high` are None when there are no such rows. The last three fields need a
    tolerance, and count rows of this category beyond those in hand.
    """

    group: dict[str, str]
    predicted: int | None
    bin: tuple[float, float] | None
    n: int
    positives: int
    mean_score: float | None
    error: float | None
    low: float | None
    high: float | None
    verdict: Verdict | None = None
    rows_to_decide: int | None = None
    rows_to_measure: int | None = None


@dataclass(frozen=True, slots=True)
class Gap:
    """The error of `first` minus that of `second`, two groups at the same prediction."""

    first: Category
    second: Category
    gap: float
    low: float
    high: float

    @property
    def clearance(self) -> float:
        """How far the interval is from zero; not positive if it holds zero."""
        return max(self.low, -self.high)

    @property
    def differs(self) -> bool:
        """Whether the gap is larger than chance explains."""
        return self.clearance > 0


@dataclass(frozen=True)
class Need:
    """Further rows of the whole population, and the category that needs the most of them.

    `unknown` counts the categories that need rows but could not be projected. If it is not zero,
    `rows` covers only the others.
    """

    rows: int
    limit: Category | None
    unknown: int


@dataclass(frozen=True, repr=False)
class Findings:
    """Calibration by group, with the settings and the rows behind it."""

    rows: int
    rows_dropped: int
    label: Coding
    rule: str
    settings: Settings
    categories: tuple[Category, ...]
    gaps: tuple[Gap, ...]
    pairs: int
    to_decide: Need | None
    to_measure: Need | None
    notes: tuple[str, ...]

    @property
    def outside(self) -> tuple[Category, ...]:
        """The categories shown to be outside the tolerance. It warns if none was given."""
        if self.settings.tolerance is None:
            warnings.warn(
                "This audit has no tolerance, so `outside` is empty however bad the model is. "
                "Give `tolerance` to judge the errors.",
                stacklevel=2,
            )
        return tuple(c for c in self.categories if c.verdict is Verdict.OUTSIDE)

"""The result of an audit."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from calibound.auditing.settings import Settings
from calibound.tables.labels import Coding

if TYPE_CHECKING:
    import pandas as pd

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
class Audit:
    """Calibration by group. Print it for the report that the command shows."""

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
        """The categories shown to be outside the tolerance."""
        return tuple(c for c in self.categories if c.verdict is Verdict.OUTSIDE)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        settings = self.settings
        data = {
            "rows": self.rows,
            "rows_dropped": self.rows_dropped,
            "label": {key: _listed(value) for key, value in asdict(self.label).items()},
            "rule": self.rule,
            "sign": SIGN,
            "delta": float(settings.delta),
            "simultaneous": not settings.pointwise,
            "tolerance": None if settings.tolerance is None else float(settings.tolerance),
            "notes": list(self.notes),
            "pairs": self.pairs,
            "gaps": [_gap_record(gap) for gap in self.gaps],
            "categories": [_category_record(category) for category in self.categories],
        }
        if self.to_decide and self.to_measure:
            needs = {"to_decide": self.to_decide, "to_measure": self.to_measure}
            data["rows_needed"] = {
                name: {**vars(need), "limit": need.limit and _identity(need.limit)}
                for name, need in needs.items()
            }
        return data

    def to_rows(self, *, gaps: bool = False) -> list[dict[str, Any]]:
        """Return the categories, or the gaps, as the flat records that `--format csv` prints."""
        records = map(_gap_record, self.gaps) if gaps else map(_category_record, self.categories)
        columns = list(dict.fromkeys(name for c in self.categories for name in c.group))
        return [_flatten(record, columns) for record in records]

    def to_frame(self, *, gaps: bool = False) -> "pd.DataFrame":
        """Return the categories, or the gaps, as a data frame."""
        import pandas as pd

        return pd.DataFrame(self.to_rows(gaps=gaps))

    def __repr__(self) -> str:
        from calibound.auditing.wording import report

        return report(self)


def _listed(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def _level(category: Category) -> dict[str, Any]:
    return {"bin": list(category.bin)} if category.bin else {"predicted": category.predicted}


def _identity(category: Category) -> dict[str, Any]:
    return {"group": dict(category.group), **_level(category)}


def _category_record(category: Category) -> dict[str, Any]:
    names = ["n", "positives", *(["mean_score"] if category.bin else []), "error", "low", "high"]
    record = _identity(category) | {name: getattr(category, name) for name in names}
    if category.verdict:
        record["verdict"] = str(category.verdict)
        record["rows_to_decide"] = category.rows_to_decide
        record["rows_to_measure"] = category.rows_to_measure
    return record


def _gap_record(gap: Gap) -> dict[str, Any]:
    groups = {"group": dict(gap.first.group), "other": dict(gap.second.group)}
    numbers = {"gap": gap.gap, "low": gap.low, "high": gap.high, "differs": gap.differs}
    return groups | _level(gap.first) | numbers


def _flatten(record: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if key in ("group", "other"):
            # The prefix keeps a group column called "error" apart from the error.
            flat |= {f"{key}.{name}": value.get(name) for name in columns}
        elif key == "bin":
            flat["bin_from"], flat["bin_to"] = value
        else:
            flat[key] = value
    return flat

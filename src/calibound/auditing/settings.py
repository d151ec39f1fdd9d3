"""The choices that shape an audit, checked before any row is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self, cast

from calibound.errors import InputError, naming

if TYPE_CHECKING:
    from calibound.samples.roles import Roles

HOLDOUT = 0.3  # the share of a repair's rows that is audited
MAX_BINS = 1_000
MAX_GROUP_COLUMNS = 100
MAX_INTERSECTED_COLUMNS = 10
_SMALLEST = 1e-12
_AGAINST_A_SEARCH = {
    "anytime": "its cuts come from rows that are set aside, and would move from look to look",
    "pointwise": "among thousands of limits that each hold alone, many would miss",
}
_MOVING_WEIGHTS = "its weights come from the counts of the whole table, so give them as `weight`"
_MOVING_EDGES = "no limits are known for weighted bins whose edges come from the scores"
_WHOLE_GROUPS = "every class is judged by its cumulative error, with ten equal bins beside it"
_CLASHES = {
    **{("class_scores", other): _WHOLE_GROUPS for other in ("threshold", "bins", "equal_mass")},
    ("prevalence", "anytime"): _MOVING_WEIGHTS,
    ("prevalence", "time"): _MOVING_WEIGHTS,
    ("prevalence", "equal_mass"): _MOVING_EDGES,
    ("weight", "equal_mass"): _MOVING_EDGES,
    ("time", "pointwise"): "among many periods whose limits each hold alone, some would miss",
}


@dataclass(frozen=True)
class Settings:
    """The options of `calibound.audit` that say how to measure and judge. It describes them."""

    threshold: float | None = None
    bins: int | None = None
    intersect: bool = False
    delta: float = 0.05
    pointwise: bool = False
    tolerance: float | None = None
    equal_mass: bool = False
    anytime: bool = False
    ratio_tolerance: float | None = None
    features: bool = False  # whether any were given
    min_share: float | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], features: Sequence[str]) -> Self:
        """Take those of a command's or a function's `options` that are settings."""
        own = {name: options[name] for name in cls.__dataclass_fields__.keys() & options.keys()}
        flags = {name: bool(own.get(name)) for name in ("intersect", "equal_mass", "anytime")}
        return cls(**own | flags | {"features": bool(features)})

    @property
    def searches(self) -> bool:
        """Whether subgroups are searched."""
        return self.features or self.min_share is not None

    @property
    def ratio_factor(self) -> float:
        """The factor by which a group's events may differ from those expected."""
        return float(self.ratio_tolerance or 1 + 5 * (self.tolerance or 0))

    def __post_init__(self) -> None:
        _check_share("delta", self.delta, "For 95% confidence, give 0.05.")
        if self.tolerance is not None:
            _check_share("tolerance", self.tolerance, "For 5 percentage points, give 0.05.")
        if (factor := self.ratio_tolerance) is not None:
            if self.tolerance is None:
                raise InputError(naming("`ratio_tolerance` needs a `tolerance`, such as 0.05."))
            if not (isinstance(cast(object, factor), Real) and 1 < factor < math.inf):
                raise InputError(
                    naming("`ratio_tolerance`") + f" must be a factor above 1, not {factor!r}. "
                    "For a quarter more events than expected, give 1.25."
                )
        threshold: object = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise InputError(
                naming("`threshold` must be a finite number") + f", not {threshold!r}."
            )
        bins: object = self.bins
        if bins is not None and not (isinstance(bins, Integral) and 1 <= int(bins) <= MAX_BINS):
            raise InputError(
                naming("`bins`") + f" must be a whole number from 1 to {MAX_BINS:,}, not {bins!r}."
            )
        if self.min_share is not None:
            _check_share("min_share", self.min_share, "For 10% of the population, give 0.1.")
        for option, cause in _AGAINST_A_SEARCH.items():
            if self.searches and getattr(self, option):
                raise InputError(
                    naming(f"A search for subgroups cannot take `{option}`: {cause}. Leave it out.")
                )
        if self.equal_mass and self.anytime:
            raise InputError(
                naming(
                    "`anytime` needs bins that stay the same from look to look, and those of "
                    "`equal_mass` move with the scores. Leave out one of the two."
                )
            )

    def check_output(self, *, prediction: bool, score: bool) -> None:
        """Check that the model's output is given once, in a form that suits these settings."""
        rules = (self.threshold is not None) + (self.bins is not None)
        if prediction == score:
            raise InputError(
                naming(
                    "Give the model's output once: `prediction` for predicted labels, or `score`, "
                    "or `class_scores` for the probabilities of many classes."
                )
            )
        if prediction and rules:
            raise InputError(
                naming("`threshold` and `bins` apply to `score`, not to `prediction`.")
            )
        if rules > 1:
            raise InputError(
                naming(
                    "`score` takes either `threshold`, to turn scores into predictions, or `bins`, "
                    "to audit them bin by bin. With neither, they are audited as probabilities."
                )
            )
        if self.searches and (prediction or rules):
            raise InputError(
                naming(
                    "A search for subgroups needs probabilities: a `score` with neither "
                    "`threshold` nor `bins`. Otherwise name the groups, and try `intersect`."
                )
            )
        for option in "equal_mass", "ratio_tolerance":
            if getattr(self, option) and (prediction or self.threshold is not None):
                raise InputError(naming(f"`{option}` applies to a `score` with no `threshold`."))

    def suited(self, roles: "Roles") -> Self:
        """Refuse options that clash. With periods, return settings that allow reruns if any can."""
        given = {
            name
            for name, v in (vars(self) | vars(roles)).items()
            if v is not None and v is not False and v != {}
        }
        for (one, other), cause in _CLASHES.items():
            if {one, other} <= given:
                raise InputError(naming(f"`{one}` cannot be given with `{other}`: {cause}."))
        if {"time", "person", "anytime"} <= given:
            raise InputError(
                naming(
                    "With `anytime`, a `person` counts by their first row, so `time` would not see "
                    "their later periods. Leave out `anytime`, so that a random row is taken."
                )
            )
        for option in "against", "time":
            if option in given and given & {"prediction", "threshold", "bins"}:
                raise InputError(
                    naming(
                        f"`{option}` judges whole groups by their probabilities, and so needs a "
                        "`score` with neither `threshold` nor `bins`."
                    )
                )
        reruns = "time" in given and not (self.searches or given & {"equal_mass", "person"})
        return replace(self, anytime=self.anytime or reruns)

    def check_groups(self, names: Sequence[str], *, score: bool) -> None:
        """Check the number of group columns. Only an audit of probabilities can do without."""
        if self.searches and not (names or self.features):
            raise InputError(naming("`min_share` needs group or feature columns to search."))
        most = MAX_INTERSECTED_COLUMNS if self.intersect else MAX_GROUP_COLUMNS
        least = 0 if score and self.threshold is None and self.bins is None else 1
        if not least <= len(names) <= most:
            crossed = " with `intersect`" * self.intersect
            raise InputError(
                naming(f"Give from {least} to {most} group columns{crossed}, not {len(names)}.")
            )


def _check_share(option: str, value: object, advice: str) -> None:
    if not (isinstance(value, Real) and _SMALLEST <= float(value) < 1):
        raise InputError(
            naming(f"`{option}`")
            + f" must be at least {_SMALLEST:g} and below 1, not {value!r}. {advice}"
        )

"""`Roles`: what each column of a user's table is for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

from calibound.errors import InputError, naming
from calibound.samples import persons
from calibound.samples.class_scores import checked_classes
from calibound.samples.dates import UNITS
from calibound.samples.scores import checked_bands
from calibound.tables.words import spell

_AGAINST_CLASS_SCORES = {
    "score": "give the model's output once",
    "prediction": "give the model's output once",
    "positive": "every class is judged, and none is the positive one",
    "positive_prediction": "every class is judged, and none is the positive one",
    "prevalence": "it is the share of one label in two, so give `weight`",
    "against": "it names one column, so compare one class at a time as `score`",
    "time": "periods follow one column, so audit one class at a time as `score`",
}


@dataclass(kw_only=True)
class Roles:
    """What each column is for, and how to read it. `calibound.audit` describes most of these.

    `features` are numbers or dates if they hold them, and else categories. `numeric` and
    `categorical` features are declared to be numbers and categories.
    """

    label: str
    prediction: str | None = None
    score: str | None = None
    class_scores: Mapping[Any, str] = field(default_factory=dict)
    groups: Sequence[str] = ()
    bands: Mapping[str, Sequence[float]] = field(default_factory=dict)
    features: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    complete: bool = False  # whether a row needs all of its `numeric` features
    weight: str | None = None
    max_weight: float | None = None
    prevalence: float | None = None
    against: str | None = None
    time: str | None = None
    period: str | None = None
    person: str | None = None
    independent: bool = False
    first_rows: bool = False  # whether a person's first row stands for them, and not a random one
    positive: Any = None
    positive_prediction: Any = None
    multiclass: bool = False
    drop_missing: bool = False
    missing_group: Any = None
    case_sensitive: bool | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], **named: Any) -> Self:
        """Take those of a command's or a function's `options` that are roles, unless `named`."""
        own = {name: options[name] for name in cls.__dataclass_fields__.keys() & options.keys()}
        own["first_rows"] = bool(options.get("anytime"))
        return cls(**own | named)

    def __post_init__(self) -> None:
        self.independent, self.multiclass = bool(self.independent), bool(self.multiclass)
        self.drop_missing = bool(self.drop_missing)
        self.case_sensitive = None if self.case_sensitive is None else bool(self.case_sensitive)
        for name in "positive", "positive_prediction", "missing_group":
            if (value := getattr(self, name)) is not None:
                setattr(self, name, spell(value))
        self.bands = checked_bands(self.bands)
        self.class_scores = checked_classes(self.class_scores)
        for option, cause in _AGAINST_CLASS_SCORES.items():
            if self.class_scores and getattr(self, option) is not None:
                raise InputError(
                    naming(f"`class_scores` cannot be given with `{option}`: {cause}.")
                )
        self.groups = [*self.groups, *(name for name in self.bands if name not in self.groups)]
        if self.person is not None and self.independent:
            raise InputError(naming("Give `person` or `independent`, but not both."))
        if self.score is not None and self.multiclass:
            raise InputError(
                naming("`multiclass` takes the predicted classes as `prediction`, not a `score`.")
            )
        if self.multiclass and self.names_positive:
            raise InputError(
                naming(
                    "With `multiclass` no label is the positive one. Leave out `positive` and "
                    "`positive_prediction`."
                )
            )
        if self.score is not None and self.positive_prediction is not None:
            raise InputError(
                naming("`positive_prediction` applies to `prediction`, not to `score`.")
            )
        self._check_design()

    def _check_design(self) -> None:
        for option, needed in ("max_weight", "weight"), ("period", "time"):
            if getattr(self, option) is not None and getattr(self, needed) is None:
                raise InputError(naming(f"`{option}` needs a column as `{needed}`."))
        if self.weight is not None and self.prevalence is not None:
            raise InputError(naming("`prevalence` derives weights, so leave out `weight` or it."))
        for option, end, what in (
            ("max_weight", math.inf, "a positive number"),
            ("prevalence", 1, "a share between 0 and 1, such as 0.02 for 2%"),
        ):
            value = getattr(self, option)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < end):
                raise InputError(naming(f"`{option}`") + f" must be {what}, not {value!r}.")
        self.period = self.period and str(self.period).lower()
        if self.period not in (None, *UNITS):
            raise InputError(
                naming("`period`") + f" must be one of {', '.join(UNITS)}, not {self.period!r}."
            )

    @property
    def names_positive(self) -> bool:
        """Whether a positive label is given, which says that there are two classes."""
        return self.positive is not None or self.positive_prediction is not None

    @property
    def classes(self) -> list[str]:
        """The columns of few values."""
        names = self.label, self.prediction, *self.groups, *self.categorical
        return [name for name in names if name is not None and name not in self.bands]

    @property
    def others(self) -> list[str]:
        """The remaining columns."""
        names = [self.score, self.person, self.weight, self.against, self.time]
        names += [*self.class_scores.values(), *self.bands, *self.features, *self.numeric]
        return [name for name in names if name is not None]

    def may_name_persons(self, name: str) -> bool:
        """Tell whether a column must be checked for repeated persons."""
        asked = self.person is not None or self.independent or name in self.groups
        return not asked and persons.names_persons(name)

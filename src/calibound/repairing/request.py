"""The choices that shape a repair, checked before any row is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from calibound.auditing.settings import Settings
from calibound.errors import InputError, naming

HOLDOUT = 0.3
MAX_FEATURES = 500


@dataclass(frozen=True)
class Request:
    """The options of `calibound.repair`, which describes them. `settings` are its audits'."""

    score: str
    groups: Sequence[str]
    features: Sequence[str]
    bands: dict[str, list[float]]
    person: str | None
    holdout: float
    seed: int | None
    settings: Settings

    def __post_init__(self) -> None:
        holdout: object = self.holdout
        if not (isinstance(holdout, Real) and 0 <= float(holdout) < 1):
            raise InputError(
                naming("`holdout`") + f" must be at least 0 and below 1, not {holdout!r}. "
                "To hold out 30% of the rows, give 0.3."
            )
        if not holdout and self.settings.tolerance is not None:
            raise InputError(naming("`tolerance` judges held-out rows, and `holdout` is 0."))
        seed: object = self.seed
        if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
            raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        self.settings.check_groups(self.all_groups)
        if len(self.features) > MAX_FEATURES:
            raise InputError(f"Give at most {MAX_FEATURES} features, not {len(self.features):,}.")

    @property
    def all_groups(self) -> list[str]:
        """The group columns, with those that are cut into bands."""
        return [*self.groups, *(name for name in self.bands if name not in self.groups)]

    @property
    def other_features(self) -> list[str]:
        """The features that say more than the groups do."""
        return [name for name in self.features if name in self.bands or name not in self.groups]

    @property
    def names(self) -> list[str]:
        """Every column that is read, but the label."""
        person = [] if self.person is None else [self.person]
        return list(dict.fromkeys([self.score, *self.all_groups, *self.features, *person]))

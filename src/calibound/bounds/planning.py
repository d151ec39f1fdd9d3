"""`calibound.plan`: how many held-out rows an audit needs, before any data exists."""

from dataclasses import dataclass

from calibound.bounds.base import finite
from calibound.bounds.lift import Setting, format_size, multicalibration
from calibound.bounds.lower import lower_bound
from calibound.bounds.ranges import probability
from calibound.calibration.holdout import holdout_samples
from calibound.errors import InputError
from calibound.text import aligned, counted, paragraph

# Below these the sizes pass any real dataset's, and binomial tails lose their precision.
_LEAST_EPSILON, _LEAST_SHARE, _LEAST_DELTA = 1e-6, 1e-9, 1e-12
_MOST_GROUPS = 10**9


@dataclass(frozen=True)
class Plan:
    """`samples` rows put `per_category` in every covered category, which measures its error to
    within `epsilon`. No method can do with fewer than `lower_bound`; the paper's Theorem 1 asks
    for `theorem1`.
    """

    samples: int
    epsilon: float
    guarantee: bool
    per_category: int
    lower_bound: int
    theorem1: int | None
    delta: float
    gamma: float
    psi: float
    groups: int

    def __str__(self) -> str:
        sizes = {
            "No method can do with fewer": self.lower_bound,
            "This plan (exact intervals)": self.samples,
            "The paper's Theorem 1, one predictor": self.theorem1,
        }
        table = aligned(
            ["", "rows", "times this plan"],
            [
                [name, format_size(size), f"{size / self.samples:,.2f}"]
                for name, size in sizes.items()
                if size is not None
            ],
            right={"rows", "times this plan"},
        )
        promise = paragraph(
            f"With probability {100 * (1 - self.delta):.12g}%, every covered category then has at "
            f"least {counted(self.per_category, 'row')}, and an audit measures its calibration "
            f"error to within {self.epsilon:g}. That does not say that the error is small."
        )
        scope = paragraph(
            f"This is for one fixed model, independent rows that it was not fitted on, and "
            f"{counted(self.groups, 'group')} of at least {self.gamma:.4g} of the population each. "
            f"A predicted label is covered if at least {self.psi:.4g} of its group gets it."
        )
        return "\n\n".join([f"Collect {format_size(self.samples)} rows.", promise, table, scope])


def plan(*, epsilon: float, delta: float = 0.05, gamma: float, psi: float, groups: int) -> Plan:
    """Return the held-out rows that measure one model's calibration in every group.

    Args:
        epsilon: How far an interval may reach from its estimate.
        delta: The probability that any interval misses, or that a covered one is too wide.
        gamma: The smallest fraction of the population that a group holds.
        psi: The smallest share of its group that a predicted label must get to be covered.
        groups: The number of groups, intersections included. They may overlap.
    """
    setting = Setting.checked(
        probability("delta", delta, least=_LEAST_DELTA),
        probability("gamma", gamma, one=True, least=_LEAST_SHARE),
        probability("psi", psi, one=True, least=_LEAST_SHARE),
        groups,
    )
    epsilon = probability("epsilon", epsilon, least=_LEAST_EPSILON)
    if setting.groups > _MOST_GROUPS:
        raise InputError(f"groups must be at most {_MOST_GROUPS:,}.")
    each, samples = holdout_samples(
        epsilon, setting.delta, setting.gamma * setting.psi, setting.categories
    )
    paper = multicalibration(finite(1), epsilon=epsilon, method="theorem1", **vars(setting))
    return Plan(
        samples=samples,
        epsilon=epsilon,
        guarantee=True,
        per_category=each,
        lower_bound=lower_bound(epsilon=epsilon, delta=delta, gamma=gamma, psi=psi),
        theorem1=paper.samples,
        **vars(setting),
    )

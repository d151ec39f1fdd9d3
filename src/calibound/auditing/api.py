"""`calibound.audit`: is a model calibrated in every group, and how sure is that?"""

from typing import Any

from calibound.auditing.bins import BinAudit
from calibound.auditing.class_scores import ClassScoreAudit, ClassSubgroupAudit
from calibound.auditing.classes import ClassAudit
from calibound.auditing.labels import LabelAudit
from calibound.auditing.probabilities import ProbabilityAudit
from calibound.auditing.result import Audit
from calibound.auditing.settings import Settings
from calibound.auditing.subgroups import SubgroupAudit
from calibound.samples.classes import Classes
from calibound.samples.roles import Roles
from calibound.samples.sample import Sample, take_sample
from calibound.samples.scores import Bands


def measure(sample: Sample, settings: Settings) -> Audit:
    """Run the kind of audit that suits the model's output."""
    if sample.class_scores:
        return (ClassSubgroupAudit if settings.searches else ClassScoreAudit).measure(
            sample, settings
        )
    if isinstance(sample.coding, Classes):
        return ClassAudit.measure(sample, settings)
    if sample.predicted is not None or settings.threshold is not None:
        return LabelAudit.measure(sample, settings)
    if settings.searches:
        return SubgroupAudit.measure(sample, settings)
    return (BinAudit if settings.bins else ProbabilityAudit).measure(sample, settings)


def audit(
    data: Any = None,
    *,
    label: Any,
    groups: Any = None,
    prediction: Any = None,
    score: Any = None,
    threshold: float | None = None,
    bins: int | None = None,
    intersect: bool = False,
    positive: object = None,
    positive_prediction: object = None,
    delta: float = 0.05,
    pointwise: bool = False,
    tolerance: float | None = None,
    drop_missing: bool = False,
    missing_group: str | None = None,
    case_sensitive: bool | None = None,
    equal_mass: bool = False,
    anytime: bool = False,
    person: Any = None,
    bands: Bands | None = None,
    multiclass: bool = False,
    independent: bool = False,
    ratio_tolerance: float | None = None,
    features: Any = None,
    min_share: float | None = None,
    weight: Any = None,
    max_weight: float | None = None,
    prevalence: float | None = None,
    against: Any = None,
    time: Any = None,
    period: str | None = None,
    class_scores: Any = None,
) -> Audit:
    """Measure a fixed model's calibration error in every group, on rows it was not fitted on.

    Each column is a name in `data`, or the values themselves. Series must share one index.

    Args:
        data: A data frame, an Arrow table or a dict of columns.
        label: The true labels. With `prediction` they may have more than two classes.
        groups: One column, a list of columns, a dict of them by name, or a data frame. Only an
            audit of probabilities can do without.
        prediction: The predicted labels. Give these or `score`.
        score: The scores. With neither `threshold` nor `bins` they are probabilities, and the
            result's `groups` hold the cumulative error of everyone and of each group.
        threshold: A row is predicted positive when its score is at least this.
        bins: Judge probabilities bin by bin, in this many bins of equal width.
        intersect: Also audit every combination of the group columns.
        positive: The positive label. 0/1, -1/1, yes/no and true/false need none.
        positive_prediction: The positive prediction, if predictions have words of their own.
        delta: The chance that any interval in the result, gaps included, misses.
        pointwise: Let each interval miss with chance `delta` on its own.
        tolerance: Judge each error against this size, and count the rows still needed.
        drop_missing: Leave out rows with a missing value, which are otherwise refused.
        missing_group: Put rows with no group in a group of this name.
        case_sensitive: Whether groups whose names differ only in letter case stay apart. By
            default they are merged, unless their outcomes differ beyond chance.
        equal_mass: Give the bins equal numbers of rows, and not equal widths.
        anytime: Make the intervals hold at every look at a table that grows.
        person: Whose row each is. Each person then counts once.
        bands: Numeric columns to cut into groups, with their cuts: {"age": [30, 60]}.
        multiclass: Take every value of `label` and `prediction` as a class, however doubtful.
        independent: Take the rows as independent, though a column looks like a repeated ID.
        ratio_tolerance: A group passes only if its events are shown to lie within this factor of
            those expected. By default it fails if they are shown to lie beyond 1 + 5 x `tolerance`.
        features: Columns, given as `groups` are. Every subgroup of one or two conditions on them
            and the group columns is searched, and the result's `subgroups` holds what was found.
        min_share: To pass, every subgroup with this share of the population must be shown to be
            within `tolerance`. Without `features`, the group columns are searched.
        weight: How much of the population each row stands for.
        max_weight: The largest weight that the design can give; by default, the table's largest.
        prevalence: For a case-control sample, the population's share of positive labels.
        against: Another model's probabilities. The result's `comparison` says which is better.
        time: Each row's date. The result's `trend` has the periods, and the latest ones decide.
        period: "day", "week", "month", "quarter" or "year". The default is a month.
        class_scores: The probabilities of many classes, as {class: column}, a data frame whose
            columns are named after the classes, or a matrix, which may also be given as `score`. A
            matrix's columns are the classes 0, 1, 2 and so on, or else the labels' words, sorted.

    Raises:
        InputError: With the cause and the remedy, if the input cannot be audited as it is.
    """
    from calibound.tables.frames import Frame, is_matrix  # the commands need no pandas

    options, frame = dict(locals()), Frame(data)
    if class_scores is None and is_matrix(score):
        score, class_scores = None, score
    scored = score is not None or class_scores is not None
    named, searched = frame.add_groups(groups, label), frame.add_groups(features, label, "feature")
    settings = Settings.of(options, searched)
    settings.check_output(prediction=prediction is not None, score=scored)
    given = {"prediction": prediction, "score": score, "person": person, "weight": weight}
    given |= {"against": against, "time": time}
    roles = Roles.of(
        options,
        groups=named,
        features=searched,
        bands=bands or {},
        label=frame.add("label", label),
        **{role: None if each is None else frame.add(role, each) for role, each in given.items()},
        class_scores=frame.add_classes(class_scores, label),
    )
    settings.check_groups(roles.groups, score=scored)
    settings = settings.suited(roles)
    table = frame.table(roles.label, roles.others, roles.may_name_persons)
    return measure(take_sample(table, roles), settings)

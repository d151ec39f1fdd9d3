"""`Sample`: the clean, coded and independent rows that an audit, a repair or a study works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError, naming
from calibound.samples import persons
from calibound.samples.class_scores import TOP, as_matrix, checked_rows, code_against, places_of
from calibound.samples.classes import (
    Classes,
    check_counting,
    code_classes,
    has_many_classes,
    none_is_a_class,
)
from calibound.samples.dates import Periods, as_dates, as_periods
from calibound.samples.groups import (
    check_not_identifier,
    check_spellings,
    fill_missing,
    merge_spellings,
    missing_groups,
    name_groups,
)
from calibound.samples.labels import Coding, code_labels, code_predictions, missing_labels
from calibound.samples.roles import Roles
from calibound.samples.scores import checked_scores, cut, finite
from calibound.samples.weights import CaseControl, Weights
from calibound.tables.columns import Column, Locate, Mask, Numbers, among, stray_row
from calibound.tables.reader import Dialect, read_table
from calibound.tables.table import Origin, Table
from calibound.tables.words import DATE, fold, is_number
from calibound.text import counted, quoted

_FEW_VALUES = 12  # a column with no more may be codes such as 1, 2 and "3 or more"


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The rows that are `kept` of a user's table. A group stays even if it has none of them.

    With two classes, `label` and `predicted` hold 0 and 1. With more, they hold places among the
    classes of `coding`. `rule` says in words how predictions were read.
    """

    label: NDArray[np.signedinteger]
    coding: Coding | Classes
    predicted: NDArray[np.signedinteger] | None = None
    rule: str = ""
    score: Numbers | None = None
    class_scores: Sequence[Numbers] = ()  # in place of `score`, one for each class
    groups: Sequence[Column] = ()
    features: Sequence[Column | Numbers] = ()
    design: Weights | CaseControl | None = None  # None if all rows count alike
    against: Numbers | None = None
    time: Periods | None = None
    kept: Mask
    locate: Locate
    notes: Sequence[str] = ()
    origin: Origin | None = None

    @cached_property
    def weight(self) -> NDArray[np.float64] | None:
        """Each row's weight, as a share of the largest that the design can give."""
        return self.design.scaled(self.label) if self.design else None

    @property
    def effective_n(self) -> float:
        """The number of equally weighted rows that are as precise."""
        v = self.weight
        return len(self.label) if v is None else float(v.sum() ** 2 / (v @ v))

    @property
    def weighting(self) -> str | None:
        """Any weights in words, with what their limits assume."""
        if not self.design:
            return None
        return (
            f"Weights: {self.design}. The {len(self.label):,} rows are worth "
            f"{self.effective_n:,.0f} effective ones. Errors, rates and events are weighted, and "
            "counts of rows are not."
        )

    @property
    def dropped(self) -> int:
        """The number of the table's rows that are left out."""
        return len(self.kept) - len(self.label)

    @property
    def two_classes(self) -> Coding:
        """The coding of a sample that has no predicted classes."""
        assert isinstance(self.coding, Coding)
        return self.coding

    @property
    def many_classes(self) -> Classes:
        """The coding of a sample that has a score for each class."""
        assert isinstance(self.coding, Classes)
        return self.coding

    @property
    def scores(self) -> NDArray[np.floating]:
        """Each row's score, or its probability of each class."""
        return self.score.values if self.score else as_matrix(self.class_scores)

    def scored(self, scores: NDArray[np.floating]) -> Self:
        """Put other `scores` in place of these."""
        if self.score:
            return replace(self, score=Numbers(self.score.name, scores))
        pairs = zip(self.class_scores, scores.T, strict=True)
        return replace(self, class_scores=[Numbers(old.name, new) for old, new in pairs])

    def of_class(self, name: str = TOP) -> Self:
        """Return the two labels and the score of one class, or of the top label, if many."""
        if not self.class_scores:
            return self
        if name == TOP:
            scores, bits = self.scores, max(each.bits for each in self.class_scores)
            score, right = (
                Numbers(TOP, scores.max(axis=1), bits),
                self.label == scores.argmax(axis=1),
            )
        else:
            place = self.many_classes.classes.index(name)
            score, right = self.class_scores[place], self.label == place
        coding = Coding(self.coding.column, (name,), ())
        return replace(
            self, label=right.astype(np.int8), coding=coding, score=score, class_scores=()
        )

    @property
    def cells(self) -> list[NDArray[Any]]:
        """A number for each row in each group column, feature and class's score."""
        columns = [*self.groups, *self.features, *self.class_scores]
        return [each.codes if isinstance(each, Column) else each.values for each in columns]

    @property
    def fine_grained(self) -> bool:
        """Whether a feature has so many values that independent rows would seldom be alike."""
        numbers = (each.values for each in self.features if isinstance(each, Numbers))
        return any(len(np.unique(values)) > len(values) / 4 for values in numbers)

    @property
    def residuals(self) -> NDArray[np.float64]:
        """How far each row's outcome is from what the model expects, less the mean of that."""
        if self.class_scores:
            return self.of_class().residuals
        outcome = self.label.astype(np.float64)
        if self.predicted is not None:
            outcome = 1.0 * (self.label == self.predicted)
            rows = np.maximum(np.bincount(self.predicted), 1)
            outcome -= (np.bincount(self.predicted, outcome) / rows)[self.predicted]
        elif self.score and self.score.values.min() >= 0 and self.score.values.max() <= 1:
            outcome -= self.score.values
        return np.asarray(outcome - outcome.mean())

    def select(self, rows: Mask, *notes: str) -> Self:
        """Keep the marked rows, and add notes."""
        kept = self.kept.copy()
        kept[self.kept] = rows
        return replace(
            self,
            label=self.label[rows],
            predicted=None if self.predicted is None else self.predicted[rows],
            score=self.score and self.score.select(rows),
            class_scores=[column.select(rows) for column in self.class_scores],
            groups=[column.select(rows) for column in self.groups],
            features=[column.select(rows) for column in self.features],
            design=self.design and self.design.select(rows),
            against=self.against and self.against.select(rows),
            time=self.time and self.time.select(rows),
            kept=kept,
            locate=among(rows, self.locate),
            notes=[*self.notes, *notes],
        )


def read_sample(path: Path, roles: Roles, dialect: Dialect) -> Sample:
    """Take a sample from a file."""
    table = read_table(path, roles.classes, roles.others, dialect, also=roles.may_name_persons)
    return take_sample(table, roles)


def take_sample(table: Table, roles: Roles) -> Sample:
    """Apply the policies for missing values, spellings and repeated persons, and code labels."""
    _check_roles(table, roles)
    label = table.plain(table.column(roles.label))
    prediction = None if roles.prediction is None else table.plain(table.column(roles.prediction))
    score, weight, against = (
        None if name is None else table.numbers(name)
        for name in (roles.score, roles.weight, roles.against)
    )
    class_scores = [table.numbers(name) for name in roles.class_scores.values()]
    time = None if roles.time is None else as_periods(table, roles.time, roles.period)
    person = None if roles.person is None else table.column(roles.person)
    groups = [_group(table, name, roles) for name in roles.groups]
    numbers = [finite(table.numbers(name), table.locate) for name in roles.numeric]
    features: list[Column | Numbers] = [
        *numbers,
        *(_categories(table, name) for name in roles.categorical),
    ]
    # A group is a feature already, unless it was cut into bands.
    features += [
        _feature(table, n) for n in roles.features if n in roles.bands or n not in roles.groups
    ]
    notes = list(table.notes)
    if roles.missing_group is not None:
        groups = [fill_missing(column, roles.missing_group, notes) for column in groups]

    many = keep_none = roles.multiclass
    if prediction and not (many or roles.names_positive):
        many = has_many_classes(label, prediction)
        keep_none = many and none_is_a_class(label, prediction)
    missing = {
        c.name: missing_labels(c, keep_none=keep_none, declared=roles.multiclass)
        for c in (label, prediction)
        if c
    }
    if class_scores:  # a class may be called None
        missing[label.name] &= places_of(label, list(roles.class_scores), keep_case=False) < 0
    needed = score, weight, against, time, *class_scores, *numbers * roles.complete
    missing |= {c.name: np.isnan(c.values) for c in needed if c}
    if person:
        missing[person.name] = persons.missing_persons(person)
    for column in groups:
        missing[column.name] = missing_groups(column) | missing.get(column.name, False)
    kept = _complete_rows(missing, label, roles, table.locate, notes)
    locate = among(kept, table.locate)

    label = label.select(kept).only()
    prediction = prediction and prediction.select(kept).only()
    coded = _code(label, prediction, many, roles, locate, notes)
    sample = Sample(
        **coded,
        score=score and checked_scores(score.select(kept), locate),
        class_scores=class_scores
        and checked_rows([c.select(kept) for c in class_scores], locate, notes),
        groups=[name_groups(column, kept, notes, bool(roles.case_sensitive)) for column in groups],
        features=[
            merge_spellings(c.select(kept).only(), notes, bool(roles.case_sensitive))
            if isinstance(c, Column)
            else c.select(kept)
            for c in features
        ],
        against=against and checked_scores(against.select(kept), locate),
        time=time and time.select(kept),
        kept=kept,
        locate=locate,
        notes=notes,
        origin=table.origin,
    )
    top = sample.of_class().score
    output = top.values if top else sample.predicted
    for each in [*groups, *features]:
        if roles.case_sensitive is None and isinstance(each, Column):
            check_spellings(each.select(kept), sample.label, output)
    return _independent(_weighted(sample, weight, roles), table, person, roles)


def _weighted(sample: Sample, column: Numbers | None, roles: Roles) -> Sample:
    """Add the design. Rows of no weight are dropped, and equal weights are none."""
    if roles.prevalence is not None:
        if isinstance(sample.coding, Classes):
            raise InputError(naming("`prevalence` needs two classes. For more, give `weight`."))
        return replace(sample, design=CaseControl(float(roles.prevalence)))
    if column is None:
        return sample
    design = Weights.of(column.select(sample.kept), roles.max_weight, sample.locate)
    positive = design.column.values > 0
    if (design.column.values[positive] != design.largest).any():
        sample = replace(sample, design=design)
    if positive.all():
        return sample
    dropped = counted(int((~positive).sum()), "row has", "rows have")
    return sample.select(positive, f"{dropped} a weight of zero. Those rows were dropped.")


def _check_roles(table: Table, roles: Roles) -> None:
    output, declared = roles.prediction or roles.score, [*roles.numeric, *roles.categorical]
    for names in [output], [roles.person], [*roles.groups, *declared], [output, *roles.features]:
        table.check_distinct([roles.label, *names])
    others = roles.weight, roles.against, roles.time, *roles.class_scores.values()
    table.check_distinct([roles.label, output, *others])


def _group(table: Table, name: str, roles: Roles) -> Column:
    if name in roles.bands:
        return cut(table.numbers(name), roles.bands[name])
    return _categories(table, name)


def _categories(table: Table, name: str) -> Column:
    column = table.column(name)
    check_not_identifier(name, len(column.values), len(column.codes))
    return table.plain(column)


def _feature(table: Table, name: str) -> Column | Numbers:
    """Read a column as numbers or dates if it holds them, and else as categories."""
    readers = [(Table.numbers, is_number), (as_dates, lambda text: DATE.fullmatch(fold(text)))]
    faults = []
    for read, looks_right in [] if table.holds_categories(name) else readers:
        try:
            numbers = read(table, name)
        except InputError as fault:
            faults.append((fault, looks_right))
        else:
            return finite(numbers, table.locate)
    column = table.column(name)
    values, rows = len(column.values), len(column.codes)
    some = column.values[:1000]
    for error, looks_right in reversed(faults):
        # Numbers with a stray word among them are a mistake, and not hundreds of categories.
        if sum(1 for value in some if looks_right(value)) > max(0.8 * len(some), _FEW_VALUES):
            raise error
    if values > 0.9 * rows:  # any fewer are pooled
        check_not_identifier(name, values, rows)
    return table.plain(column)


def _complete_rows(
    missing: dict[str, Mask], label: Column, roles: Roles, locate: Locate, notes: list[str]
) -> Mask:
    faults = {
        name: f"Column {quoted(name)} has {counted(int(rows.sum()), 'missing value')}, "
        f"in {locate(rows)}."
        for name, rows in missing.items()
        if rows.any()
    }
    for mark in label.select(missing[label.name]).only().values if label.name in faults else ():
        if is_number(mark):
            faults[label.name] += f" {quoted(mark)} is a mark for no label."
    kept: Mask = ~np.logical_or.reduce(list(missing.values()))
    if faults and not roles.drop_missing:
        remedy = " Fill in the values, or leave those rows out with `drop_missing`"
        if faults.keys() & roles.groups:
            remedy += ", or name a group for them with `missing_group`"
        if faults.keys() & roles.numeric:
            remedy += ", or use a column's median with `fill_numbers`"
        raise InputError(" ".join(faults.values()) + naming(f"{remedy}.") + stray_row(~kept))
    if not kept.any():
        raise InputError(" ".join(["No row is complete.", *faults.values()]))
    notes += [f"{fault} Those rows were dropped." for fault in faults.values()]
    return kept


def _code(
    label: Column,
    prediction: Column | None,
    many: bool,
    roles: Roles,
    locate: Locate,
    notes: list[str],
) -> dict[str, Any]:
    """Return the fields of a sample that hold its labels and predictions."""
    if roles.class_scores:
        keep_case = bool(roles.case_sensitive)
        true, classes = code_against(label, list(roles.class_scores), keep_case, locate)
        return {"label": true, "coding": classes}
    if prediction and not roles.multiclass:
        check_counting(label, prediction)
    if many and prediction:
        true, predicted, classes = code_classes(
            label,
            prediction,
            locate,
            notes,
            declared=roles.multiclass,
            case_sensitive=roles.case_sensitive,
        )
        rule = f"the class in column {quoted(prediction.name)}"
        return {"label": true, "coding": classes, "predicted": predicted, "rule": rule}
    labels, coding = code_labels(label, roles.positive, locate, prediction)
    if prediction is None:
        return {"label": labels, "coding": coding}
    levels, said = code_predictions(
        prediction, roles.positive_prediction, coding, locate, roles.positive
    )
    rule = f"in column {quoted(prediction.name)}, {said}"
    return {"label": labels, "coding": coding, "predicted": levels, "rule": rule}


def _independent(sample: Sample, table: Table, person: Column | None, roles: Roles) -> Sample:
    """Keep one row of each person, or refuse rows that look like those of unnamed persons."""
    if person:
        residuals = sample.residuals if roles.first_rows else None
        return sample.select(*persons.one_row_each(person.select(sample.kept).only(), residuals))
    for name in filter(roles.may_name_persons, table.cells):
        if not table.counts_rows(name):
            persons.check_independent(table, name, sample.kept, sample.residuals)
    return sample

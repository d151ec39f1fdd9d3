"""`calibound.repair`, and the same as an estimator for scikit-learn."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from calibound.auditing.settings import HOLDOUT, Settings
from calibound.errors import InputError, naming
from calibound.repairing.applying import Application
from calibound.repairing.certifying import Request, fit_and_certify, loss_of
from calibound.repairing.model import ClassModel, Floats, names_read
from calibound.repairing.storage import Stored
from calibound.samples.class_scores import checked_classes
from calibound.samples.roles import Roles
from calibound.samples.sample import Sample, take_sample
from calibound.samples.scores import Bands
from calibound.stats.cumulative import log_loss
from calibound.tables.frames import Frame, as_frame
from calibound.text import counted, quoted

Names = str | Sequence[str] | None


class Repair(BaseEstimator):  # type: ignore[misc]
    """Learns to turn a model's probabilities into ones that are calibrated in every group.

    Like isotonic regression, it predicts probabilities and not classes. `X` is a table that holds
    the named columns; those of an array are named by their positions.

    Args:
        score_column: The column of probabilities.
        groups: The group columns, whose groups may overlap.
        features: Further columns, whose subgroups are corrected and certified too.
        holdout: The share of the rows that is kept out of the fit and audited. 0 fits on all.
        random_state: The seed that chooses those rows, or None for a new choice at every fit.
        class_scores: In place of `score_column`, a column for each class, as {class: column}.
        points: Whether the score is any number, such as points, a grade or a logit.
        bands, person, independent, positive, delta, tolerance, ratio_tolerance, drop_missing,
            missing_group, case_sensitive, min_share, weight, max_weight, prevalence: As in
            `calibound.audit`.

    Attributes:
        classes_: The labels, sorted. The columns of `predict_proba` follow them.
        before_, after_: The audits of the held-out rows, or None if there are none.
        held_out_: For each row of `X`, whether it was held out.
        report_: Print it for the report that the command shows.
        certificate_: The groups, subgroups and verdict of `after_`, as they are saved.
    """

    def __init__(
        self,
        score_column: str | int = "score",
        *,
        groups: Names = None,
        features: Names = None,
        holdout: float = HOLDOUT,
        random_state: int | None = 0,
        bands: Bands | None = None,
        person: str | None = None,
        positive: object = None,
        delta: float = 0.05,
        tolerance: float | None = None,
        drop_missing: bool = False,
        missing_group: str | None = None,
        case_sensitive: bool | None = None,
        independent: bool = False,
        ratio_tolerance: float | None = None,
        min_share: float | None = None,
        weight: Any = None,
        max_weight: float | None = None,
        prevalence: float | None = None,
        class_scores: Mapping[Any, str | int] | None = None,
        points: bool = False,
    ) -> None:
        self.score_column = score_column
        self.groups = groups
        self.features = features
        self.holdout = holdout
        self.random_state = random_state
        self.bands = bands
        self.person = person
        self.positive = positive
        self.delta = delta
        self.tolerance = tolerance
        self.drop_missing = drop_missing
        self.missing_group = missing_group
        self.case_sensitive = case_sensitive
        self.independent = independent
        self.ratio_tolerance = ratio_tolerance
        self.min_share = min_share
        self.weight = weight
        self.max_weight = max_weight
        self.prevalence = prevalence
        self.class_scores = class_scores
        self.points = points

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on rows that the model was not trained on. `y` is the labels, or their column."""
        frame = Frame(as_frame(X))
        request = self.request(frame, sample_weight)
        sample, labels = labelled_sample(frame, y, request.roles)
        outcome = self.report_ = fit_and_certify(sample, request)
        self.held_out_, (self.before_, self.after_) = outcome.held_out, outcome.audits
        inputs = {"labels": labels, "columns": frame.width if frame.by_position else None}
        options = request.options() | (
            {} if isinstance(self.weight, str | int) else {"weight": None}
        )
        return self._take(Stored(outcome.model, outcome.certificate(), options, inputs))

    def request(self, frame: Frame, sample_weight: Any) -> Request:
        """Check the parameters, and add any weights to the frame."""
        classes = checked_classes({} if self.class_scores is None else self.class_scores)
        unnamed = bool(classes) and self.score_column == "score"
        if sample_weight is not None and self.weight is not None:
            raise InputError(naming("Give `weight` or `sample_weight`, but not both."))
        weight = self.weight if sample_weight is None else sample_weight
        name = None if isinstance(weight, str | int) else "the weights"
        roles = Roles.of(
            vars(self),
            weight=None if weight is None else frame.add("weight", weight, name),
            label="",
            score=None if unnamed else _name("score", self.score_column),
            class_scores={key: _name("class_scores", column) for key, column in classes.items()},
            groups=as_names("groups", self.groups),
            features=as_names("features", self.features),
            bands=self.bands or {},
            person=None if self.person is None else _name("person", self.person),
        )
        settings = Settings.of(vars(self), roles.features)
        return Request(roles, settings, self.holdout, self.random_state, bool(self.points))

    def predict(self, X: Any, *, allow_missing: bool = False, force: bool = False) -> Floats:
        """Return the repaired probabilities of the positive label. It warns of new values.

        With `class_scores`, each row holds those of all `classes_`, and sums to 1. A missing score
        is refused, or with `allow_missing` gives NaN. So are rows whose groups are mostly new,
        unless you give `force`.
        """
        check_is_fitted(self)
        frame, width = Frame(as_frame(X)), self._stored.inputs.get("columns")
        if frame.by_position and width not in (None, frame.width):
            raise InputError(
                f"The repair was fitted on an array of {counted(width, 'column')}, and this one "
                f"has {frame.width}. Of predict_proba's columns, give only the positive label's."
            )
        application = Application(
            self.model_, self._stored.groups, allow_missing, self._stored.spread
        )
        repaired = application.repair(frame.table(self.model_.scores[0], names_read(self.model_)))
        if not force:
            application.check()
        for note in filter(None, [self._stored.doubt(), *application.notes()]):
            warnings.warn(note, stacklevel=2)
        return repaired if repaired.ndim == 1 else repaired[:, self._order]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each label, in the order of `classes_`."""
        p = self.predict(X)
        return p if p.ndim == 2 else np.column_stack([1 - p, p])[:, self._order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the log loss, so that higher is better."""
        repaired, labels = self.predict(X), self._stored.inputs.get("labels")
        model = self.model_
        output: dict[str, Any] = (
            {"class_scores": dict(zip(model.classes, model.scores, strict=True))}
            if isinstance(model, ClassModel)
            else {"score": model.score, "positive": labels[1] if labels else self.positive}
        )
        roles = Roles(
            label="",
            **output,
            drop_missing=self.drop_missing,
            independent=True,
            **({} if sample_weight is not None else self._design()),
        )
        sample, _ = labelled_sample(Frame(as_frame(X)), y, roles)
        weights = (
            sample.weight
            if sample_weight is None
            else np.asarray(sample_weight, float)[sample.kept]
        )
        if repaired.ndim == 2:
            return -loss_of(sample, repaired[sample.kept][:, np.argsort(self._order)], weights)
        loss, flipped = (
            log_loss(repaired[sample.kept], sample.label == side, weights) for side in (1, 0)
        )
        if not labels and self.positive is None and flipped < loss:
            raise InputError(
                "This repair's file does not say which label is positive, and the usual one fits "
                + naming("worse than the other. Set its parameter `positive`.")
            )
        return -loss

    def _design(self) -> dict[str, Any]:
        """Return the roles by which later rows are weighted as the fitted ones were."""
        return {"weight": self._stored.options.get("weight"), "prevalence": self.prevalence}

    def save(self, path: Path | str, *, force: bool = False) -> None:
        """Write the JSON file that `load` and `calibound apply` read.

        A repair that did not pass its tolerance replaces no file, unless you give `force`.
        """
        check_is_fitted(self)
        if (doubt := self._stored.doubt()) and Path(path).exists() and not force:
            raise InputError(
                f"{doubt} To replace {quoted(path)} all the same, " + naming("give `force`.")
            )
        self._stored.save(Path(path))

    @classmethod
    def load(cls, path: Path | str, *, force: bool = False) -> Self:
        """Read a saved repair, with its parameters and `certificate_`, but not the audits.

        One that was shown to be outside its tolerance is refused, unless you give `force`.
        """
        stored = Stored.load(Path(path), force=force)
        return cls(**stored.options)._take(stored)

    def _take(self, stored: Stored) -> Self:
        self._stored, self.model_, self.certificate_ = stored, stored.model, stored.certificate
        self.classes_, self._order = np.unique(
            stored.inputs.get("labels", [0, 1]), return_index=True
        )
        return self


def repair(
    data: Any,
    *,
    label: Any,
    score: str = "score",
    groups: Names = None,
    features: Names = None,
    **options: Any,
) -> Repair:
    """Return a `Repair` fitted on `data`, which describes the further `options`.

    Raises:
        InputError: With the cause and the remedy, if the input cannot be repaired as it is.
    """
    return Repair(score, groups=groups, features=features, **options).fit(data, label)


def _name(option: str, given: object) -> str:
    if not isinstance(given, str | int | np.integer):
        raise InputError(
            naming(f"`{option}` takes a column's name, by which the repair finds it in later ")
            + f"tables, and not a {type(given).__name__}. Give several names as a list."
        )
    return str(given)


def as_names(option: str, given: Any) -> list[str]:
    if given is None:
        return []
    several = isinstance(given, list | tuple | np.ndarray | pd.Index)
    return [_name(option, each) for each in (given if several else [given])]


def labelled_sample(frame: Frame, y: Any, roles: Roles) -> tuple[Sample, list[Any]]:
    """Return the labelled rows, and the classes as they were given, the negative first."""
    for name in dict.fromkeys([*roles.others, *roles.groups]):
        if name != roles.weight:
            frame.add("column", name)
    label = frame.add("label", y, None if isinstance(y, str | int) else "the labels")
    table = frame.table(label, roles.others, roles.may_name_persons)
    sample = take_sample(table, replace(roles, label=label))
    if roles.class_scores:
        words = isinstance(table.value(label, int(sample.kept.argmax())), str)
        return sample, list(roles.class_scores if words else sample.coding.typed())
    rows = [np.flatnonzero(sample.kept)[np.argmax(sample.label == side)] for side in (0, 1)]
    return sample, [table.value(label, row) for row in rows]

"""`calibound.MulticalibratedClassifier`: any classifier, repaired and certified."""

import warnings
from collections.abc import Sized
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    has_fit_parameter,
    validate_data,
)

from calibound.errors import InputError, naming
from calibound.repairing.applying import Application, encode
from calibound.repairing.certifying import Request, certify, hold_out, without_copies
from calibound.repairing.estimator import Names, Repair, as_names, labelled_sample
from calibound.repairing.model import SUREST, AnyModel, Floats
from calibound.samples.classes import Classes
from calibound.samples.labels import Coding
from calibound.samples.persons import originals
from calibound.samples.sample import Sample
from calibound.samples.weights import CaseControl
from calibound.tables.columns import Mask, Numbers
from calibound.tables.frames import Frame, as_frame, column_names
from calibound.tables.words import spell
from calibound.text import counted, listed, quoted

_LEAST_ROWS = 100
_HOLDOUT, _LEAST_HELD = 0.1, 20
# A model with k parameters loses about k / 2n of log loss to having only n rows, so a share s that
# is held out costs it s k / 2n. With s = n / 50,000 that is 0.001, if k is 100.
_ROWS_PER_SHARE = 50_000


class MulticalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a classifier, and repairs its probabilities so that they are calibrated in every group.

    A copy of the estimator is fitted for each fold, and one repair on their out-of-fold scores. It
    predicts by a mean of the copies' repaired probabilities. Cross-validation cannot certify that
    mean, since every row trained some copy. So the `holdout` rows train nothing, and audit it.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`; by default, logistic
            regression. A `FrozenEstimator` is not fitted again, and needs rows that it never saw.
        groups, features: Columns of `X`, by name or position, as in `calibound.Repair`.
        hidden: Columns of `X` that the estimator must not see.
        cv: The number of folds, a splitter, or a list of splits.
        holdout: The share of the rows that is audited. 0 fits on all, and gives no certificate.
            The default is 0.1. Under 5,000 rows it is less, since an estimator would miss them,
            unless that is frozen or you give a `tolerance` or a `min_share`.
        random_state, delta, tolerance: As in `calibound.Repair`.
        options: Any further keywords of `calibound.Repair`, such as `bands` or `person`.

    Attributes:
        classes_: The labels, sorted. The columns of `predict_proba` follow them.
        estimators_: The fitted copies.
        before_, after_, held_out_, report_, certificate_: As in `calibound.Repair`. Under 100 rows
            nothing is repaired, which a warning says, and all but `held_out_` are None.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        groups: Names = None,
        features: Names = None,
        hidden: Names = None,
        cv: Any = 5,
        holdout: float | None = None,
        random_state: int | None = 0,
        delta: float = 0.05,
        tolerance: float | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.groups = groups
        self.features = features
        self.hidden = hidden
        self.cv = cv
        self.holdout = holdout
        self.random_state = random_state
        self.delta = delta
        self.tolerance = tolerance
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit the estimator and the repair, and certify both.

        `params` go to the estimator, except the `groups` of a splitter such as `GroupKFold`.
        """
        y = column_or_1d(validate_data(self, y=y), warn=True)
        check_classification_targets(y)
        X, y, sample_weight = indexable(X, y, sample_weight)
        validate_data(self, X, skip_check_array=True)
        frozen = isinstance(self.estimator, FrozenEstimator)
        self.classes_ = self.estimator.classes_ if frozen else np.unique(y)
        if len(strange := np.setdiff1d(y, self.classes_)):
            raise InputError(
                f"The labels {listed(map(quoted, strange))} are none of the frozen model's "
                f"classes, which are {listed(map(quoted, self.classes_))}."
            )
        params, units = self._routed(sample_weight, params)
        self.before_ = self.after_ = self.report_ = self.certificate_ = None
        if len(y) < _LEAST_ROWS:
            self.estimators_ = [self._fitted(X, y, params)]
            self.held_out_ = np.zeros(len(y), dtype=bool)
            warnings.warn(
                f"A repair needs {_LEAST_ROWS} rows and has {counted(len(y), 'row')}, so the "
                "estimator's probabilities stay as they are, without a certificate.",
                stacklevel=2,
            )
            return self
        sample, request = self._sample(X, y, sample_weight)
        if request.roles.person is None and not request.roles.independent and units is None:
            sample = self._without_copies(X, y, params, sample)
        if self.holdout is None and not frozen:
            request = _sparing(request, len(sample.label))
        random = np.random.default_rng(request.seed)
        held, free = _held(sample, request, random, units)
        scores = self._cross_fit(X, y, params, sample.kept, free, units)
        scores[~free] = np.nan
        if units is not None:
            note = "The certificate describes a random row of a random group of the splitter."
            sample = replace(sample, notes=[*sample.notes, note])
        unseen = _safe_indexing(X, np.flatnonzero(held))
        copies = [self._scores(each, unseen) for each in self.estimators_ if held.any()]
        scores[held] = np.mean(copies, axis=0) if copies else 0
        scored = ~np.isnan(scores.reshape(len(y), -1)[:, 0])  # some splitters test few rows
        sample = sample.select(scored[sample.kept])

        def predict(model: AnyModel, rows: Sample) -> Floats:
            return _pooled(model, copies, encode(model, [*rows.groups, *rows.features]))

        points = scores.ndim == 1 and not hasattr(self._base, "predict_proba")
        request = replace(request, points=points)
        sample = sample.scored(scores[sample.kept])
        outcome = self.report_ = certify(sample, held[sample.kept], request, random, predict)
        self.held_out_, self.certificate_ = outcome.held_out, outcome.certificate()
        self.before_, self.after_ = outcome.audits
        self._named = request.roles.groups
        if failure := self.after_ and self.after_.failure(strict=True):
            warnings.warn(failure, stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the repaired probability of each class. It warns of new values in the groups."""
        check_is_fitted(self, "estimators_")
        copies = [self._scores(each, X) for each in self.estimators_]
        validate_data(self, X, skip_check_array=True, reset=False)
        if self.report_ is None:
            p = copies[0]
            p = p if p.ndim == 2 or hasattr(self._base, "predict_proba") else expit(p)
        else:
            p = _pooled(self.report_.model, copies, self._inputs(self.report_.model, X))
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def predict(self, X: Any) -> Any:
        """Return the class that is most probable after the repair."""
        places = self.predict_proba(X).argmax(axis=1)
        return self.classes_[places]

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn that `fit` takes weights, and passes other metadata on."""
        fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        split = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=self.cv, method_mapping=split)
        return router.add(estimator=self._base, method_mapping=fit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(get_tags(self._base).input_tags, pairwise=False)
        return tags

    @property
    def _base(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _routed(self, weight: Any, params: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """Return the keywords of the estimator's `fit`, and any groups of the splitter."""
        frozen = isinstance(self.estimator, FrozenEstimator)
        weights = {} if weight is None or frozen else {"sample_weight": weight}
        if get_config()["enable_metadata_routing"] and not frozen:
            routed = process_routing(self, "fit", **weights, **params)
            return dict(routed.estimator.fit), routed.splitter.split.get("groups")
        splits = get_routing_for_object(self.cv).consumes("split", ["groups"])
        units = params.pop("groups", None) if splits else None
        if weights and not has_fit_parameter(self._base, "sample_weight"):
            name = type(self._base).__name__
            warnings.warn(f"{name} takes no weights, so only the repair uses them.", stacklevel=3)
            return params, units
        return weights | params, units

    def _sample(self, X: Any, y: Any, weight: Any) -> tuple[Sample, Request]:
        """Return the rows, with scores that are still to be filled in."""
        shared = "groups", "features", "random_state", "delta", "tolerance"
        given = {name: getattr(self, name) for name in shared}
        holdout = _HOLDOUT if self.holdout is None else self.holdout
        repair = Repair(**given, holdout=holdout, **self.options or {})
        reads = (
            column_names(X) or self.options or self.groups is not None or self.features is not None
        )
        frame = Frame(as_frame(X) if reads else None)  # X may also be texts or images
        request = repair.request(frame, None if weight is None else np.asarray(weight))
        names = tuple(map(spell, self.classes_.tolist()))
        if len(names) != 2 and request.roles.prevalence is not None:
            raise InputError(naming("`prevalence` needs two classes. Give `sample_weight`."))
        order = np.argsort(self.classes_)
        label = order[np.searchsorted(self.classes_, y, sorter=order)]
        roles = replace(request.roles, score=None)
        if roles.prevalence is None:  # the labels are coded, so only other columns need policies
            common = label == np.bincount(label).argmax()
            sample, _ = labelled_sample(frame, common, replace(roles, positive=None))
        else:
            sample, (_, positive) = labelled_sample(frame, y, roles)
            if positive == self.classes_[0]:  # the repair is always of the second class
                sample = replace(sample, design=CaseControl(1 - float(roles.prevalence)))
        blank = np.zeros(len(sample.label))
        sample = replace(sample, label=label[sample.kept])
        if len(names) > 2:
            scores = [Numbers(f"class {name}", blank) for name in names]
            return replace(sample, coding=Classes("y", names), class_scores=scores), request
        coding = Coding("y", names[1:], names[:1])
        return replace(sample, coding=coding, score=Numbers("estimator", blank)), request

    def _without_copies(self, X: Any, y: Any, params: dict[str, Any], sample: Sample) -> Sample:
        """Count copies of a row once, or an estimator could be certified on rows that it knows."""
        side = np.bincount(sample.label).argmax() if sample.class_scores else 1
        rows, label = _fingerprints(X)[sample.kept], sample.label == side
        # If rows that are alike could be copies, a fit without them says how often they'd differ.
        if (first := originals([rows], np.zeros(len(rows)), label)).all():
            return sample
        once = sample.select(first).kept
        scores = self._cross_fit(X, y, params, once, once)[sample.kept]
        scores = scores if scores.ndim == 1 else scores[:, side]
        if (first := originals([rows], scores, label)).all():
            return sample
        sample = without_copies(sample, first)
        warnings.warn(sample.notes[-1], stacklevel=3)
        return sample

    def _cross_fit(
        self, X: Any, y: Any, params: dict[str, Any], kept: Mask, free: Mask, units: Any = None
    ) -> Floats:
        """Fit on the `kept` rows that are `free`. Return out-of-fold scores, and NaN elsewhere."""
        classes = len(self.classes_)
        scores = np.full((len(y), classes) if classes > 2 else len(y), np.nan)
        if isinstance(self.estimator, FrozenEstimator):
            self.estimators_ = [self.estimator]
            return self._scores(self.estimator, X)
        self.estimators_ = []
        folds = check_cv(self.cv, y, classifier=True)
        usable, places = kept & free, np.arange(len(y))
        if counted_folds := isinstance(self.cv, Integral | None):  # a splitter knows all rows
            places = places[kept]
        for split in folds.split(places if counted_folds else X, y[places], units):
            train, test = (places[rows][usable[places[rows]]] for rows in map(np.asarray, split))
            own = {
                name: _safe_indexing(v, train) if isinstance(v, Sized) and len(v) == len(y) else v
                for name, v in params.items()
            }
            self.estimators_.append(self._fitted(_safe_indexing(X, train), y[train], own))
            if len(test):
                scores[test] = self._scores(self.estimators_[-1], _safe_indexing(X, test))
        return scores

    def _fitted(self, X: Any, y: Any, params: dict[str, Any]) -> Any:
        if isinstance(self.estimator, FrozenEstimator):
            return self.estimator
        try:
            return clone(self._base).fit(self._visible(X), y, **params)
        except ValueError as error:
            error.add_note("The estimator gets every column of X but those named as `hidden`.")
            raise

    def _visible(self, X: Any) -> Any:
        """Return the columns that the estimator sees. A frozen one gets those it was fitted on."""
        names, hidden = column_names(X), as_names("hidden", self.hidden)
        if names and isinstance(self.estimator, FrozenEstimator) and not hidden:
            own = list(getattr(self.estimator, "feature_names_in_", names))
            return X if own == names else _safe_indexing(X, own, axis=1)
        if not hidden:
            return X
        X = indexable(X)[0] if hasattr(X, "shape") else np.array(X, dtype=object)
        spelt = list(map(str, names or range(X.shape[1])))
        if unknown := set(hidden) - set(spelt):
            raise InputError(
                naming("`hidden` names ") + f"{listed(map(quoted, sorted(unknown)))}, but the "
                f"columns of X are {listed(map(quoted, spelt), most=20)}."
            )
        seen = [i for i, name in enumerate(spelt) if name not in hidden]
        first = getattr(self._base, "steps", [("", self._base)])[0][1]
        flat = isinstance(first, BaseEstimator) and not get_tags(first).input_tags.two_d_array
        # A vectorizer of texts takes one column, and would read a table as its columns' names.
        return _safe_indexing(X, seen[0] if flat and len(seen) == 1 else seen, axis=1)

    def _scores(self, fitted: Any, X: Any) -> Floats:
        """Return the second class's score, or with more classes a row of probabilities."""
        if hasattr(self._base, "predict_proba"):
            found = fitted.predict_proba(self._visible(X))
        else:
            found = np.asarray(fitted.decision_function(self._visible(X)), dtype=np.float64)
            if len(self.classes_) == 2:
                return np.asarray(found.reshape(len(found), -1)[:, -1])
            found = found if found.ndim == 2 else np.outer(found, range(len(fitted.classes_)))
            found = softmax(found, axis=1)
        scores = np.zeros((len(found), len(self.classes_)))  # a fold may lack a rare class
        if found.shape[1] != len(fitted.classes_) or not np.isfinite(found).all():
            raise InputError(
                f"The estimator must give one finite score for each of its {len(fitted.classes_)} "
                f"classes, but gives {found.shape[1]}, with {np.isnan(found).sum():,} NaN in all."
            )
        scores[:, np.isin(self.classes_, fitted.classes_)] = found
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _inputs(self, model: AnyModel, X: Any) -> list[NDArray[Any]]:
        if not (names := [column.name for column in model.columns]):
            return []
        application = Application(model, self._named)
        inputs = application.inputs(Frame(as_frame(X)).table(names[0], names))
        for note in application.notes():
            warnings.warn(note, stacklevel=3)
        return inputs


def _held(
    sample: Sample, request: Request, random: np.random.Generator, units: Any
) -> tuple[Mask, Mask]:
    """Mark the rows to audit, and those that are free to fit on.

    A splitter's groups are held out whole. Their rows are not independent, so one is audited.
    """
    held = np.zeros(len(sample.kept), dtype=bool)
    if units is None:
        held[sample.kept] = hold_out(sample, request, random)
        return held, ~held
    check_consistent_length(held, units)
    names, codes = np.unique(units, return_inverse=True)
    aside = (random.permutation(len(names)) < request.holdout * len(names))[codes]
    rows = random.permutation(np.flatnonzero(aside & sample.kept))
    held[rows[np.unique(codes[rows], return_index=True)[1]]] = True
    return held, ~aside


def _sparing(request: Request, rows: int) -> Request:
    """Hold out less of a small table, which the estimator would miss, unless a verdict is asked."""
    if request.settings.tolerance or request.settings.min_share:
        return request
    return replace(request, holdout=min(_HOLDOUT, max(rows / _ROWS_PER_SHARE, _LEAST_HELD / rows)))


def _fingerprints(X: Any) -> NDArray[np.integer]:
    """Return a number for each row, which only its copies share."""
    if sparse.issparse(X):
        X = X @ np.random.default_rng(0).random(X.shape[1])
    table = pd.DataFrame(X.reshape(len(X), -1) if isinstance(X, np.ndarray) else X)
    return pd.util.hash_pandas_object(table, index=False, categorize=False).to_numpy()


def _pooled(model: AnyModel, copies: list[Floats], inputs: list[NDArray[Any]]) -> Floats:
    """Average the square roots of the copies' repaired probabilities.

    A plain mean is too unsure where copies differ by noise, and a mean of logarithms is too sure
    where they differ because a row is unusual.
    """
    repaired = np.array([model.predict(scores, inputs) for scores in copies])
    if len(copies) == 1:
        return np.asarray(repaired[0])
    if binary := repaired.ndim == 2:
        repaired = np.stack([1 - repaired, repaired], axis=2)
    pooled = np.sqrt(repaired.clip(SUREST, 1)).mean(axis=0) ** 2
    pooled /= pooled.sum(axis=1, keepdims=True)
    return np.asarray(pooled[:, 1] if binary else pooled)

"""What must hold of an experiment, its dataset and its models before any job starts."""

import inspect
from collections.abc import Collection
from math import prod

from calibound.data.description import Description
from calibound.errors import InputError, suggest
from calibound.study.config import Experiment
from calibound.study.training.draws import crossings
from calibound.study.training.estimators import build_estimator
from calibound.study.training.tasks import Task

MOST_CATEGORIES = 10_000  # for each fit; a table has a row for every one


def check_experiment(experiment: Experiment, dataset: Description) -> None:
    """Refuse an experiment that names what its dataset lacks, or needs more rows than it has."""

    def require(key: str, kind: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            raise InputError(
                f"In {key!r}, {dataset.title} has no {kind} {name!r}. {suggest(name, known)}"
            )

    if experiment.attribute:
        require("attribute", "attribute", experiment.attribute, dataset.counts)
    for attribute in experiment.evaluate:
        require("evaluate", "attribute", attribute, dataset.counts)
    for target in experiment.targets or []:
        require("targets", "target", target, dataset.targets)
    if experiment.targets is None and len(dataset.targets) > 1:
        raise InputError(f"Set 'targets' to some of: {', '.join(dataset.targets)}.")
    for group in experiment.groups:
        require("groups", "group", group, dataset.counts[experiment.attribute])
    (_check_draws if experiment.design == "population" else _check_splits)(experiment, dataset)


def _check_splits(experiment: Experiment, dataset: Description) -> None:
    counts, largest = dataset.counts[experiment.attribute], max(experiment.sizes)
    for group in experiment.groups:
        if largest >= counts[group]:
            raise InputError(
                f"The size {largest} is too large for the group {group!r}, which has "
                f"{counts[group]} rows. Keep sizes below that, so that rows are left to test on."
            )
    others = experiment.others(dataset)
    if not experiment.cells(others):
        totals = sorted({sum(cell) + others for cell in experiment.cells(others, plotted=False)})
        raise InputError(
            f"The window {list(experiment.window or ())} holds no cell. The training sizes, with "
            f"the {others} rows in neither group, are {', '.join(map(str, totals))}."
        )


def _check_draws(experiment: Experiment, dataset: Description) -> None:
    crossed = crossings(tuple(experiment.evaluate), experiment.intersect)
    groups = sum(prod(len(dataset.counts[attribute]) for attribute in some) for some in crossed)
    if (categories := groups * (experiment.bins or 2)) > MOST_CATEGORIES:
        raise InputError(
            f"'evaluate', 'intersect' and 'bins' give each fit {categories:,} categories, and the "
            f"limit is {MOST_CATEGORIES:,}. Ask for fewer."
        )


def check_model(task: Task) -> None:
    """Refuse a model that cannot be built, or cannot do what the task asks of it."""
    key, binned = f"definitions.models.{task.model}", task.population and task.population.bins
    try:
        estimator = build_estimator(task.estimator, task.parameters)
        parts = estimator.get_params().values() if hasattr(estimator, "get_params") else []
        for part in estimator, *parts:  # scikit-learn would wait until fit to check
            if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
                part._validate_params()
        has_scores = binned and hasattr(estimator, "predict_proba")
    except (TypeError, ValueError) as error:
        raise InputError(f"{key}: {error}") from error
    if binned and not has_scores:
        raise InputError(
            f"'bins' needs probabilities, and the model {task.model} has no predict_proba. "
            "Leave 'bins' out, or list other 'models' for this experiment."
        )
    if task.pass_group and not task.attribute:
        raise InputError(
            f"{key}.pass_group needs one column of groups, and 'evaluate' has several. "
            "Set 'attribute' to the one that the model is given."
        )
    for stage, keyword in task.pass_group.items():
        method = "predict_proba" if binned and stage == "predict" else stage
        try:
            inspect.signature(getattr(estimator, method)).bind_partial(**{keyword: None})
        except TypeError:
            raise InputError(
                f"{key}.pass_group.{stage}: {type(estimator).__name__}.{method} takes no "
                f"argument {keyword!r}."
            ) from None

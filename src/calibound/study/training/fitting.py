"""Fit a task's model on its splits, and count the categories of the test rows."""

import inspect
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from calibound.calibration.counts import count_categories
from calibound.code import code_digest
from calibound.data.dataset import Dataset
from calibound.files import fingerprint, sha256
from calibound.models.base import Matrix
from calibound.models.registry import traits_of
from calibound.study.training.estimators import Fit, find_class, fit_splits, splits_at_once
from calibound.study.training.splits import Split, draw_split, group_codes
from calibound.study.training.tasks import Task

BLOCK_CELLS = 2**25  # test rows are predicted in blocks of at most this many numbers
Reader = Callable[[NDArray[np.intp]], Matrix]


class Record(TypedDict):
    """The outcome of one fit. `n` and `positives` are indexed by group, then predicted label."""

    z1: int
    z2: int
    repeat: int
    target: str
    train_size: int
    n: list[list[int]]
    positives: list[list[int]]
    iterations: int | None
    converged: bool
    one_class: bool
    seconds: float
    device: NotRequired[str | None]
    arithmetic: NotRequired[str | None]


def training_code(estimator: str) -> str:
    """Fingerprint the code that decides the fits of the estimator at an import path."""
    if traits := traits_of(estimator):
        return code_digest(__name__, traits.module)
    kind = find_class(estimator)
    source = Path(inspect.getfile(kind))
    if {"site-packages", "dist-packages"} & {*source.parts}:  # whose imports nobody edits
        return fingerprint([code_digest(__name__), sha256(source)])
    root = source.parents[kind.__module__.count(".") + (source.stem == "__init__")]
    return code_digest(__name__, kind.__module__, root=root)


def task_splits(task: Task, dataset: Dataset, numbers: range) -> Iterator[Split]:
    """Draw the task's splits with these numbers."""
    codes = group_codes(dataset.attributes[task.attribute], task.groups)
    for cell, repeat in map(task.split, numbers):
        yield draw_split(
            codes,
            seed=task.seed,
            dataset=task.dataset,
            groups=task.groups,
            cell=cell,
            repeat=repeat,
        )


def feature_reader(dataset: Dataset, split: Split, *, standardize: bool) -> Reader:
    """Return a function from row numbers to the features that a model sees in this split."""
    features, numeric = dataset.features, dataset.numeric
    if not standardize or numeric == 0:
        return lambda rows: features[rows]
    table = sparse.issparse(features)

    def numbers(block: Matrix) -> Matrix:
        return block[:, :numeric].toarray() if table else block[:, :numeric]

    training = numbers(features[split.train])
    mean = training.mean(axis=0)
    deviation = np.where(np.ptp(training, axis=0) > 0, training.std(axis=0), 1)

    def read(rows: NDArray[np.intp]) -> Matrix:
        block = features[rows]
        scaled, rest = (numbers(block) - mean) / deviation, block[:, numeric:]
        if table:
            return sparse.hstack([sparse.csr_array(scaled), rest], format="csr")
        return np.hstack([scaled, rest])

    return read


def _fitted(
    task: Task, dataset: Dataset, numbers: range
) -> Iterator[tuple[int, Split, Reader, list[Fit], float]]:
    """Yield each split's number, rows, reader and fits, and its share of the seconds spent."""
    size = splits_at_once(task.estimator, task.parameters)
    for group in (numbers[start : start + size] for start in range(0, len(numbers), size)):
        splits = list(task_splits(task, dataset, group))
        started = time.process_time()
        readers = [feature_reader(dataset, split, standardize=task.standardize) for split in splits]
        problems = [
            (
                split.model_seed,
                partial(read, split.train),
                [dataset.targets[target][split.train] for target in task.targets],
            )
            for split, read in zip(splits, readers, strict=True)
        ]
        fits = fit_splits(task.estimator, task.parameters, problems)
        seconds = [(time.process_time() - started) / len(group)] * len(group)
        yield from zip(group, splits, readers, fits, seconds, strict=True)


def train(task: Task, dataset: Dataset, numbers: range) -> Iterator[Record]:
    """Yield a record for each target on each of the numbered splits."""
    codes = group_codes(dataset.attributes[task.attribute], task.groups)
    labels = [dataset.targets[target] for target in task.targets]
    block_rows = max(1, BLOCK_CELLS // dataset.features.shape[1])
    for number, split, read, fits, fitting in _fitted(task, dataset, numbers):
        (z1, z2), repeat = task.split(number)
        started = time.process_time() - fitting
        predicted = np.empty((len(fits), len(split.test)), np.int8)
        for start in range(0, len(split.test), block_rows):
            block = read(split.test[start : start + block_rows])
            predicted[:, start : start + block_rows] = [fit.predict(block) for fit in fits]
        seconds = (time.process_time() - started) / len(fits)
        for target, y, fit, prediction in zip(task.targets, labels, fits, predicted, strict=True):
            counts = count_categories(codes[split.test], prediction, y[split.test], groups=2)
            yield Record(
                z1=z1,
                z2=z2,
                repeat=repeat,
                target=target,
                train_size=len(split.train),
                n=counts.n.tolist(),
                positives=counts.positives.tolist(),
                iterations=fit.iterations,
                converged=fit.converged,
                one_class=fit.only_class is not None,
                seconds=seconds,
                device=fit.device,
                arithmetic=fit.arithmetic,
            )

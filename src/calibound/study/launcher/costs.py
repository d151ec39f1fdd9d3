"""The one model of a job's time, and what follows from it: limits, a forecast, the time left."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from calibound.data.embedding.weights import ARCHITECTURES
from calibound.files import bundled
from calibound.models.registry import traits_of
from calibound.study.design import Study
from calibound.study.designs import design_of
from calibound.study.outputs import outputs_of
from calibound.study.tasks import Task
from calibound.text import duration, listed

# Seconds for each target and 1,000 rows. The first are guesses, for other people's estimators.
TRAINING_SECONDS = {"table": 20 / 3, "embedding": 14.0}
PREDICTION_SECONDS = {"table": 0.002, "embedding": 0.05}
RATED_ROWS = 50_000  # on a larger table, a kernel machine's predictions grow with both sizes
RATED_WIDTH = 2048  # of embeddings
# Billions of multiply-adds a second while embedding: on one core with AVX2, and on a slow GPU.
GIGA_MACS_PER_SECOND, GPU_GIGA_MACS_PER_SECOND = 32, 1000
DOWNLOAD_SECONDS, IMAGES_CHECKED_PER_SECOND = 300, 1000  # for a dataset of images
START_SECONDS = 1.5  # a job starts Python and imports its libraries
LOCAL_SECONDS, OTHER_SECONDS = 3, 10  # any other job, if it runs beside Snakemake and if not
FIGURE_SECONDS = 0.8  # to draw one figure and save it in both formats
SAFETY, START_MINUTES = 3, 5
TRUST_SECONDS = 5  # an expectation weighs as much as this much finished work
MEMORY_MB = {"table": 1000, "embedding": 4000, "foreign": 2000}


def embedding_seconds(backbone: str, images: int, *, gpu: bool = False) -> float:
    """Estimate the time that one core, or a GPU, needs to embed `images`."""
    rate = GPU_GIGA_MACS_PER_SECOND if gpu else GIGA_MACS_PER_SECOND
    return images * ARCHITECTURES[backbone].giga_macs / rate


def training_seconds(
    study: Study, task: Task, numbers: range, *, gpu: bool = False, measured: float | None = None
) -> float:
    """Estimate the same for these splits. `measured` is the seconds for a row, where known."""
    dataset, design = study.datasets[task.dataset], design_of(task)
    sizes = [design.sizes(task.split(number)[0], dataset) for number in numbers]
    trained, tested = map(sum, zip(*sizes, strict=True))
    if measured is not None:
        return float(measured * trained)
    rate, scale = TRAINING_SECONDS[dataset.kind], float(len(task.targets))
    if traits := traits_of(task.estimator):
        rate = (gpu and traits.gpu_seconds) or traits.seconds
    if dataset.kind == "table":
        rate *= max(1, dataset.rows / RATED_ROWS)
    else:
        scale *= ARCHITECTURES[study.config.embedding.backbone].width / RATED_WIDTH
    return float(scale * (rate * trained + PREDICTION_SECONDS[dataset.kind] * tested) / 1000)


def minutes(seconds: float) -> int:
    """Turn an expected time into a limit. The rules double it on each retry."""
    return START_MINUTES + math.ceil(SAFETY * seconds / 60)


def job_needs(
    study: Study, task: Task, splits: int, first: int = 0, *, gpu: bool = False
) -> dict[str, int]:
    """Estimate `mem_mb` and `runtime`, in minutes, for a shard of this many splits."""
    dataset = study.datasets[task.dataset]
    kind = "foreign" if dataset.kind == "table" and not traits_of(task.estimator) else dataset.kind
    return {
        "mem_mb": MEMORY_MB[kind] + math.ceil(dataset.rows / 1000 + splits / 100),
        "runtime": minutes(training_seconds(study, task, range(first, first + splits), gpu=gpu)),
    }


def refit_needs(study: Study) -> dict[str, int]:
    """Estimate the same for one more fit of each population task, at its largest size."""
    tasks = [task for task in study.tasks if task.experiment in study.config.populations()]
    needs = [job_needs(study, task, 1, len(task.cells) - 1) for task in tasks]
    return {
        "mem_mb": MEMORY_MB["table"] + max(need["mem_mb"] for need in needs),
        "runtime": sum(need["runtime"] for need in needs),
    }


def job_priority(task: Task) -> int:
    """Leave the quick jobs for last, so that no core waits long for another at the end."""
    return -1 if (traits := traits_of(task.estimator)) and traits.quick else 0


def forecast(study: Study, name: str, images: int, work: Path, cores: int | None) -> str:
    """Word what an embedded dataset still costs on a CPU, given the `images` left to embed."""
    costs = {
        f"to embed {images:,} images": embedding_seconds(study.config.embedding.backbone, images),
        "to train": sum(
            training_seconds(study, task, numbers)
            for task in study.tasks
            if task.dataset == name and traits_of(task.estimator)
            for path, numbers in study.shards(work / "shards", task).items()
            if not path.exists()
        ),
    }
    if not (parts := [f"{duration(seconds)} {what}" for what, seconds in costs.items() if seconds]):
        return ""
    whole = sum(costs.values())
    shared = f", so about {duration(whole / cores)} on {cores}" if cores and cores > 1 else ""
    return (
        f"On a CPU, {study.datasets[name].title} is likely to take {listed(parts)} on one core"
        f"{shared}. `calibound check-machine` measures this machine. "
        "Stored embeddings are used again."
    )


class Cost(NamedTuple):
    """Seconds of one core. A kind's jobs err alike, and so, more loosely, do a family's kinds."""

    seconds: float
    kind: str
    family: str = "measured"


def expected_cost(
    study: Study, rule: str, wildcards: Mapping[str, str], *, gpu: bool, local: bool = False
) -> Cost:
    """Estimate a job. Fits go by the stored runs where those have the experiment and the model."""
    if "task" in wildcards:
        task = next(task for task in study.tasks if task.key == wildcards["task"])
        numbers = range(int(wildcards["first"]), int(wildcards["last"]) + 1)
        table = study.datasets[task.dataset].kind == "table"
        rate = _stored_rates().get((task.experiment, task.model)) if table else None
        seconds = training_seconds(study, task, numbers, gpu=gpu, measured=rate)
        return Cost(START_SECONDS + seconds, task.key, "guessed" if rate is None else "measured")
    for name in study.embedded():
        images = int(wildcards.get("stop", 0)) - int(wildcards.get("start", 0))
        stages = {
            f"{name}_download": DOWNLOAD_SECONDS,
            f"{name}_check": study.datasets[name].rows / IMAGES_CHECKED_PER_SECOND,
            f"{name}_embed": embedding_seconds(study.config.embedding.backbone, images, gpu=gpu),
        }
        if rule in stages:
            return Cost(START_SECONDS + stages[rule], rule, family=rule)
    drawn = [each for each in outputs_of(study.config) if each.painter == rule]
    if figures := sum(len(each.figures(study.config)) for each in drawn):
        return Cost(START_SECONDS + FIGURE_SECONDS * figures, rule)
    return Cost(0 if rule == "all" else LOCAL_SECONDS if local else OTHER_SECONDS, rule)


@cache
def _stored_rates() -> dict[Hashable, float]:
    """Give the seconds that each experiment and model took for a training row."""
    import pandas as pd

    rates: dict[Hashable, float] = {}
    for path in sorted(bundled("results/reference").glob("**/tables/*fits.csv*")):
        rows = "size" if path.name.startswith("population") else "train_size"
        fits = pd.read_csv(path, usecols=["experiment", "model", "seconds", rows])
        sums = fits.groupby(["experiment", "model"]).sum()
        rates |= (sums["seconds"] / sums[rows]).to_dict()
    return rates


class Estimate:
    """Follows the jobs of a run, and corrects the cost of those to come by those that finished."""

    def __init__(self, costs: Mapping[int, Cost], now: float) -> None:
        self.costs, self.began, self.finished = costs, now, 0
        self.running: dict[int, tuple[float, int]] = {}  # when each began, and its threads
        # Seconds, by family and kind. The kind "" stands for the whole family.
        self._waiting, self._expected, self._spent = (
            defaultdict[tuple[str, str], float](float) for _ in range(3)
        )
        for cost in costs.values():
            self._waiting[cost.family, cost.kind] += cost.seconds

    def start(self, job: int, threads: int, now: float) -> None:
        """Note that a job began, or began again after it failed."""
        self.requeue(job)
        cost = self.costs[job]
        self._waiting[cost.family, cost.kind] -= cost.seconds
        self.running[job] = now, threads

    def requeue(self, job: int) -> None:
        """Count a job that failed as still to do."""
        if self.running.pop(job, None):
            cost = self.costs[job]
            self._waiting[cost.family, cost.kind] += cost.seconds

    def finish(self, job: int, now: float) -> None:
        """Note that a job succeeded."""
        (began, threads), cost = self.running.pop(job), self.costs[job]
        self.finished += 1
        for key in (cost.family, cost.kind), (cost.family, ""):
            self._expected[key] += cost.seconds
            self._spent[key] += (now - began) * threads

    def at(self, now: float) -> tuple[float, float]:
        """Return the share of the work that is done, and the seconds left."""
        done = sum(seconds for (_, kind), seconds in self._spent.items() if not kind)
        left = sum(seconds * self._correction(*key) for key, seconds in self._waiting.items())
        longest, busy = 0.0, 0
        for job, (began, threads) in self.running.items():
            cost, spent = self.costs[job], (now - began) * threads
            due = cost.seconds * self._correction(cost.family, cost.kind)
            rest = max(due - spent, (spent - due) / 2)  # the later a job is, the later it will be
            done, left = done + spent, left + rest
            longest, busy = max(longest, rest / threads), busy + threads
        cores = max(1, busy, done / max(now - self.began, 1))
        return done / max(done + left, 1e-9), max(left / cores, longest)

    def _correction(self, family: str, kind: str) -> float:
        ratio = 1.0
        for key in (family, ""), (family, kind):
            spent, expected = self._spent.get(key, 0), self._expected.get(key, 0)
            ratio = (spent + TRUST_SECONDS * ratio) / (expected + TRUST_SECONDS)
        return ratio

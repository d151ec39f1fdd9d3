"""What jobs are given: the study as it was submitted, their memory, time and turn."""

import base64
import math
import os
import zlib

from calibound.models.registry import traits_of
from calibound.study.design import Study
from calibound.study.training.tasks import Task

# Seconds per target and 1,000 training rows, on one core. For our models this is three times what
# the slowest one took (docs/performance.md). For other people's it is a guess. A retry doubles it.
SECONDS = {"table": 1.5, "embedding": 42.0, "foreign": 20.0}
MEMORY_MB = {"table": 1000, "embedding": 4000, "foreign": 2000}


def hand_to_jobs(study: Study, slot: int) -> None:
    """Put the study in the environment, which SLURM copies to each job when it is submitted.

    A job reads the Snakefile again when it starts, perhaps hours later. With this it does not
    depend on what the configuration files say by then.
    """
    packed = base64.b64encode(zlib.compress(study.model_dump_json().encode()))
    os.environ[f"CALIBOUND_STUDY_{slot}"] = packed.decode()


def handed_study(slot: int) -> Study | None:
    """Take the study that `hand_to_jobs` left, if the executor passed it on."""
    packed = os.environ.get(f"CALIBOUND_STUDY_{slot}")
    return Study.model_validate_json(zlib.decompress(base64.b64decode(packed))) if packed else None


def job_needs(study: Study, task: Task, splits: int) -> dict[str, int]:
    """Estimate `mem_mb` and `runtime`, in minutes, for a shard of this many splits."""
    dataset = study.datasets[task.dataset]
    foreign = dataset.kind == "table" and not traits_of(task.estimator)
    kind = "foreign" if foreign else dataset.kind
    thousands = (max(map(sum, task.cells)) + study.others(task.experiment)) / 1000
    seconds = SECONDS[kind] * thousands * len(task.targets) * splits
    return {
        "mem_mb": MEMORY_MB[kind] + math.ceil(dataset.rows / 1000 + splits / 100),
        "runtime": 5 + math.ceil(seconds / 60),
    }


def job_priority(task: Task) -> int:
    """Leave the quick jobs for last, so that no core waits long for another at the end."""
    return -1 if (traits := traits_of(task.estimator)) and traits.quick else 0

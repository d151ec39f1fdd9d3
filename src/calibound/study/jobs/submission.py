"""What jobs are given: the study as it was submitted, their memory, time and turn."""

import math
import os
import shlex
import shutil
from pathlib import Path

from calibound.files import write_text
from calibound.models.registry import traits_of
from calibound.study.design import Study
from calibound.study.training.tasks import Task

# Seconds per target and 1,000 training rows, on one core. For our models this is three times what
# the slowest one took (docs/performance.md). For other people's it is a guess. A retry doubles it.
SECONDS = {"table": 1.5, "embedding": 42.0, "foreign": 20.0}
MEMORY_MB = {"table": 1000, "embedding": 4000, "foreign": 2000}


def hand_to_jobs(study: Study, slot: int, work: Path = Path("results/work")) -> None:
    """Write the study and its tasks under `work`, and tell jobs the study's path.

    A job reads the Snakefile again when it starts, perhaps hours later. With this it does not
    depend on what the configuration files say by then.
    """
    file = work / "study" / f"{study.key}.json"
    texts = {work / "tasks" / f"{task.key}.json": task.to_json() for task in study.tasks}
    for path, text in (texts | {file: study.model_dump_json()}).items():
        if not path.exists() or path.read_bytes() != text.encode():
            write_text(path, text)
    os.environ[f"CALIBOUND_STUDY_FILE_{slot}"] = str(file.absolute())


def handed_study(slot: int) -> Study | None:
    """Read the study that `hand_to_jobs` wrote, if the executor passed its path on."""
    path = os.environ.get(f"CALIBOUND_STUDY_FILE_{slot}")
    return Study.read(Path(path)) if path else None


def keep_slurm_conf(folder: Path) -> None:
    """Put $SLURM_CONF back for SLURM's commands, since Snakemake's plugins remove it."""
    if settings := os.environ.get("SLURM_CONF"):
        for name in "sacct", "sacctmgr", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun":
            if (real := shutil.which(name)) and Path(real).parent != folder:
                command = shlex.join(["exec", "env", f"SLURM_CONF={settings}", real])
                write_text(folder / name, f'#!/bin/sh\n{command} "$@"\n', mode=0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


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

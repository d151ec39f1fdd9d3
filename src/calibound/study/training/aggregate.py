"""Check a study's shards, and join them into its tables and provenance."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np

from calibound.calibration.counts import calibration_error
from calibound.errors import InputError
from calibound.files import write_text
from calibound.study.design import Study
from calibound.study.results import ERROR_COLUMNS, FIT_COLUMNS, FORMAT_VERSION
from calibound.study.training.environment import environment
from calibound.study.training.fitting import Record
from calibound.study.training.shards import BadShard, read_shard
from calibound.study.training.tasks import Task
from calibound.text import csv_text

Fits = list[tuple[Task, Record]]


def aggregate(study: Study, work: Path, *, errors: Path, fits: Path, provenance: Path) -> None:
    """Write the three files from the shards and datasets under `work`."""
    found, environments = _collect(study, work / "shards")
    write_text(errors, csv_text(ERROR_COLUMNS, _error_rows(found)))
    write_text(fits, csv_text(FIT_COLUMNS, _fit_rows(found)))
    record = {
        "format_version": FORMAT_VERSION,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **environment(),
        "fits": len(found),
        "training_cpu_seconds": round(sum(record["seconds"] for _, record in found), 1),
        "trained_on": [json.loads(key) | {"fits": n} for key, n in sorted(environments.items())],
        "computed_on": list(_computed_on(found)),
        "training_code": {f"{task.experiment}.{task.model}": task.code for task in study.tasks},
        "datasets": {name: asdict(dataset) for name, dataset in study.datasets.items()},
        "config": study.public.config.model_dump(mode="json"),
    }
    for name in study.datasets:
        if (embedding := work / "datasets" / study.folder_of(name) / "embedding.json").exists():
            record["embedding"] = json.loads(embedding.read_bytes())
    write_text(provenance, json.dumps(record, indent=2) + "\n")


def _collect(study: Study, root: Path) -> tuple[Fits, Counter[str]]:
    """Read every shard, in an order that does not depend on how the work was divided."""
    found: Fits = []
    environments: Counter[str] = Counter()
    faults = {}
    for task in study.tasks:
        for path, numbers in study.shards(root, task).items():
            try:
                shard = read_shard(path, task, numbers)
            except BadShard as fault:
                faults[path] = fault
                continue
            wanted = [record for record in shard.records if record["repeat"] < study.config.repeats]
            found += [(task, record) for record in wanted]
            environments[json.dumps(shard.environment)] += len(wanted)
    if faults:
        _refuse(faults)
    rank = {(task.experiment, task.model): place for place, task in enumerate(study.tasks)}

    def order(fit: tuple[Task, Record]) -> tuple[Any, ...]:
        return rank[fit[0].experiment, fit[0].model], *_key(*fit)

    return sorted(found, key=order), environments


def _computed_on(found: Fits) -> Iterator[dict[str, Any]]:
    """Count each model's fits by device and arithmetic, and name them where those differ."""
    for (experiment, model), fits in groupby(found, lambda fit: _key(*fit)[:2]):
        ways = defaultdict(list)
        for _, fit in fits:
            name = "{target} {z1} {z2} {repeat}".format(**fit)
            ways[fit.get("device"), fit.get("arithmetic")].append(name)
        for (device, arithmetic), names in ways.items():
            way = {
                "experiment": experiment,
                "model": model,
                "device": device,
                "arithmetic": arithmetic,
            }
            yield way | {"fits": len(names)} | ({"which": names} if len(ways) > 1 else {})


def _refuse(faults: dict[Path, BadShard]) -> None:
    for path in filter(Path.exists, faults):
        path.replace(path.with_suffix(".refused"))
    lines = [f"  {path} {fault}" for path, fault in faults.items()]
    raise InputError(
        "\n".join(["These shards cannot be used:", *lines])
        + "\nAny on disk now end in .refused. Run the workflow again to train them anew."
    )


def _key(task: Task, record: Record) -> tuple[Any, ...]:
    place = record["z1"], record["z2"], record["repeat"], record["train_size"]
    return task.experiment, task.model, record["target"], *place


def _error_rows(found: Fits) -> Iterator[tuple[Any, ...]]:
    counts = [record["n"] for _, record in found], [record["positives"] for _, record in found]
    errors = calibration_error(np.arange(2), *counts).tolist()
    for (task, record), error in zip(found, errors, strict=True):
        test_size = sum(map(sum, record["n"]))
        for group, predicted in product(range(2), range(2)):
            n, positives = record["n"][group][predicted], record["positives"][group][predicted]
            measured = n, positives, n / test_size, error[group][predicted] if n else None
            yield *_key(task, record), test_size, task.groups[group], predicted, *measured


def _fit_rows(found: Fits) -> Iterator[tuple[Any, ...]]:
    for task, record in found:
        groups = zip(record["n"], record["positives"], strict=True)
        right = sum(n[0] - positives[0] + positives[1] for n, positives in groups)
        accuracy = right / sum(map(sum, record["n"]))
        outcome = record["iterations"], record["converged"], record["one_class"]
        yield *_key(task, record), accuracy, *outcome, round(record["seconds"], 4)

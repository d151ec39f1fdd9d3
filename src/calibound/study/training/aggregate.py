"""Check a study's shards, and join them into its tables and provenance."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from calibound.errors import InputError
from calibound.files import write_text
from calibound.study.design import Study
from calibound.study.results import FORMAT_VERSION
from calibound.study.training.environment import environment
from calibound.study.training.fitting import Record
from calibound.study.training.rows import Fits, fit_key, table_text
from calibound.study.training.shards import BadShard, read_shard
from calibound.study.training.tasks import Task


def aggregate(study: Study, work: Path, *, errors: Path, fits: Path, provenance: Path) -> None:
    """Write the three files from the shards and datasets under `work`.

    Population experiments get population.csv and population_fits.csv, beside `errors`.
    """
    found, environments = _collect(study, work / "shards")
    splits = [fit for fit in found if not fit[0].population]
    draws = [fit for fit in found if fit[0].population]
    write_text(errors, table_text("errors", splits, study.config))
    write_text(fits, table_text("fits", splits, study.config))
    record = {
        "format_version": FORMAT_VERSION,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **environment(),
        "fits": len(splits),
        "training_cpu_seconds": round(sum(record["seconds"] for _, record in found), 1),
        "trained_on": [json.loads(key) | {"fits": n} for key, n in sorted(environments.items())],
        "computed_on": list(_computed_on(found)),
        "training_code": {f"{task.experiment}.{task.model}": task.code for task in study.tasks},
        "datasets": {name: asdict(dataset) for name, dataset in study.datasets.items()},
        "config": study.public.config.model_dump(mode="json"),
    }
    if draws:
        for name in "population", "population_fits":
            write_text(errors.with_name(f"{name}.csv"), table_text(name, draws, study.config))
        rows = sum(len(fit["categories"]) for _, fit in draws)
        record["population"] = {"fits": len(draws), "rows": rows}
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
        return rank[fit[0].experiment, fit[0].model], *fit_key(*fit)

    return sorted(found, key=order), environments


def _computed_on(found: Fits) -> Iterator[dict[str, Any]]:
    """Count each model's fits by device and arithmetic, and name them where those differ."""
    for (experiment, model), fits in groupby(found, lambda fit: fit_key(*fit)[:2]):
        ways = defaultdict(list)
        for task, fit in fits:
            name = " ".join(map(str, fit_key(task, fit)[2:6]))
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

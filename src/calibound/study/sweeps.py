"""A model with `sweep` stands for one model for each combination of the values."""

import json
import re
from itertools import product
from typing import Any

from calibound.errors import InputError
from calibound.files import fingerprint
from calibound.study.config import Config, Model

LONGEST_NAME = 60


def expand_sweeps(config: Config) -> Config:
    """Define those models, and select them wherever the swept model is selected."""
    models, members = dict(config.definitions.models), {}
    for name, model in config.definitions.models.items():
        members[name] = _members(name, model) if model.sweep else {name: model}
        for key, member in members[name].items():
            if models.setdefault(key, member) != member:
                raise InputError(
                    f"definitions.models.{name}.sweep makes a model named {key!r}, which is "
                    "already defined. Rename one of them."
                )

    def expanded(names: list[str]) -> list[str]:
        return list(dict.fromkeys(key for name in names for key in members.get(name, [name])))

    settings: dict[str, Any] = config.model_dump() | {"models": expanded(config.models)}
    settings["definitions"]["models"] = models
    for experiment in settings["definitions"]["experiments"].values():
        experiment["models"] = experiment["models"] and expanded(experiment["models"])
    return Config.model_validate(settings)


def _members(name: str, model: Model) -> dict[str, Model]:
    """Name each after its values, so that one more value leaves the finished fits in use."""
    members = {}
    for values in product(*model.sweep.values()):
        swept = dict(zip(model.sweep, values, strict=True))
        key = "-".join([name, *(str(cell(value)).replace(".", "_") for value in values)])
        if key in members or len(key) > LONGEST_NAME or not re.fullmatch(r"[\w-]+", key, re.ASCII):
            key = f"{name[: LONGEST_NAME - 9]}-{fingerprint([name, swept])[:8]}"
        words = ", ".join(f"{parameter}={cell(value)}" for parameter, value in swept.items())
        members[key] = model.model_copy(
            update={
                "parameters": model.parameters | swept,
                "title": f"{model.title or name} ({words})",
                "sweep": {},
                "swept": swept,
            }
        )
    return members


def cell(value: Any) -> Any:
    """Give a swept value as a table shows it: numbers and text as they are, the rest as JSON."""
    return value if isinstance(value, int | float | str) else json.dumps(value)


def swept_columns(config: Config) -> dict[str, dict[str, Any]]:
    """Give a column `param_NAME` for each swept parameter, as its value for each model."""
    columns: dict[str, dict[str, Any]] = {}
    for model in config.models:
        for parameter, value in config.definitions.models[model].swept.items():
            columns.setdefault(f"param_{parameter}", {})[model] = cell(value)
    return columns

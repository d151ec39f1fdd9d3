"""The base bounds that a model's definition names."""

import sys
from typing import TYPE_CHECKING

from calibound.errors import InputError
from calibound.study.config import Config
from calibound.study.estimators import find_object

if TYPE_CHECKING:
    from calibound.bounds import BaseBound

BUILT_IN = ("held_out", "vc", "margin", "printed")


def own_bounds(config: Config, model: str) -> dict[str, "BaseBound"]:
    """Import and check a model's bounds."""
    found = {}
    for name, path in config.definitions.models[model].bounds.items():
        from calibound.bounds.base import as_base  # which most runs need not load at the start

        try:
            if name in BUILT_IN:
                raise InputError("That is the name of a built-in bound. Give yours another.")
            found[name] = as_base(find_object(path, "bound"))
        except InputError as error:
            raise InputError(f"definitions.models.{model}.bounds.{name}: {error}") from error
    return found


def bound_files(config: Config) -> list[str]:
    """List the files that define the selected models' bounds, so that an edit counts."""
    models = {model for name in config.selected() for model in config.models_of(name)}
    files = set()
    for path in (p for model in models for p in config.definitions.models[model].bounds.values()):
        find_object(path, "bound")
        module = path.partition(":")[0]
        while module not in sys.modules:
            module = module.rpartition(".")[0]
        files.add(sys.modules[module].__file__)
    return sorted(filter(None, files))

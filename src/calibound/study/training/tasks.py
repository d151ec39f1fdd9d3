"""The unit of training: one model on the splits of one experiment."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from calibound.errors import InputError
from calibound.files import fingerprint


@dataclass(frozen=True, kw_only=True)
class Task:
    """Everything that decides a fit, and nothing that does not.

    Jobs read this and never the configuration, which may change while they wait in a queue. The
    number of repeats is left out: splits are numbered cell by cell and then repeat by repeat, so
    more repeats only add numbers.
    """

    experiment: str
    model: str
    dataset: str
    dataset_identity: str
    attribute: str
    groups: tuple[str, str]
    cells: tuple[tuple[int, int], ...]
    targets: tuple[str, ...]
    standardize: bool
    seed: int
    estimator: str
    parameters: dict[str, Any]
    code: str

    @cached_property
    def key(self) -> str:
        """A file name that changes whenever anything in the task does, except its device."""
        return self.on("auto")._name()

    def _name(self) -> str:
        return f"{self.experiment}.{self.model}.{fingerprint(asdict(self))}"

    def on(self, device: str) -> Self:
        """Return the same task on another device, if its estimator is given one."""
        moved = {"device": device} if "device" in self.parameters else {}
        return replace(self, parameters=self.parameters | moved)

    def split(self, number: int) -> tuple[tuple[int, int], int]:
        """Return the cell and the repeat of a numbered split."""
        repeat, cell = divmod(number, len(self.cells))
        return self.cells[cell], repeat

    def to_json(self) -> str:
        """Write what `read` reads."""
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a task, refusing a file that no longer matches its name."""
        try:
            task = cls(**json.loads(path.read_bytes()))
        except (TypeError, ValueError):
            task = None
        if task is None or path.stem not in (task.key, task._name()):
            raise InputError(f"{path} is damaged or was edited. Delete it and run again.")
        vars(task)["key"] = path.stem  # release 0.1.0 counted the device in the name
        return task

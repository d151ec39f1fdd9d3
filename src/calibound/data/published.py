"""A dataset that is made from published files with known checksums."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from calibound.code import code_digest
from calibound.data.dataset import Dataset
from calibound.data.description import Description
from calibound.data.download import RawFile, Unavailable, verify
from calibound.errors import InputError
from calibound.files import fingerprint


@dataclass(frozen=True, kw_only=True)
class PublishedTable:
    """A dataset made from published files by `loader`, which is "module:function"."""

    title: str
    files: tuple[RawFile, ...]
    loader: str
    rows: int
    counts: dict[str, dict[str, int]]
    targets: dict[str, tuple[str, str]]

    def describe(self) -> Description:
        """Describe the dataset without reading it."""
        checksums = {file.name: file.sha256 for file in self.files}
        code = code_digest(self.loader.partition(":")[0])
        return Description(
            identity=fingerprint([checksums, self.loader, code]),
            title=self.title,
            rows=self.rows,
            counts=self.counts,
            targets=self.targets,
            checksums=checksums,
        )

    def load(self, paths: Iterable[Path]) -> Dataset:
        """Read the dataset from its raw files, given in the order of `files`."""
        found = {}
        for file, path in zip(self.files, paths, strict=True):
            try:
                verify(file, path)
            except Unavailable as fault:
                raise InputError(f"{path} is {fault}. Delete it and run again.") from fault
            found[file.name] = path
        module, _, function = self.loader.partition(":")
        dataset: Dataset = getattr(import_module(module), function)(found)
        return dataset

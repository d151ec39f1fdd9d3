"""A table that was written as a folder of Parquet parts."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from calibound.errors import InputError
from calibound.tables.binary import reading
from calibound.tables.delimited import Batch
from calibound.text import counted, quoted

_PART = re.compile(r"part[-._]\d|_SUCCESS$|[^=.]+=")


class ParquetParts:
    """A folder of Parquet files that are one table. A folder `NAME=VALUE` inside gives a column."""

    def __init__(self, folder: Path, name: str) -> None:
        from pyarrow import dataset

        self._name, parts = name, parts_of(folder)
        inner = (step for part in parts for step in part.relative_to(folder).parent.parts)
        keys = pa.schema({step.partition("=")[0]: pa.string() for step in inner if "=" in step})
        read = partial(
            dataset.dataset,
            list(map(str, parts)),
            partitioning=dataset.partitioning(keys, flavor="hive"),
            partition_base_dir=str(folder),
        )
        with reading(name):
            schemas = [part.physical_schema for part in read().get_fragments()]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            self._parts = read(
                schema=pa.schema([*schema, *(k for k in keys if k.name not in schema.names)])
            )
        self.names: list[str] = self._parts.schema.names
        self.notes = [f"Read the folder's {counted(len(parts), 'part')} as one table."]

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """Yield the wanted columns."""
        names = [self.names[place] for place in wanted]
        with reading(self._name):
            for batch in self._parts.to_batches(columns=names, use_threads=False):
                yield {place: batch[self.names[place]] for place in wanted}


def parts_of(folder: Path) -> list[Path]:
    """Return the files of a Parquet table that Spark, Dask or Arrow wrote as a folder."""
    first = [path.name for path in folder.iterdir()]
    if "_delta_log" in first:
        raise InputError(
            f"{quoted(folder)} is a Delta table, whose parts include deleted rows. "
            "Export it as Parquet."
        )
    parts = []
    if folder.suffix == ".parquet" or any(map(_PART.match, first)):
        inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        parts = sorted(folder / p for p in inside if not any(s[0] in "._" for s in p.parts))
    if not parts:
        raise InputError(f"{quoted(folder)} is a folder. Name one table inside it.")
    for part in parts:
        with part.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise InputError(
                    f"{quoted(folder)} holds a table in parts, but {quoted(part.name)} is not "
                    "Parquet. Save the parts as Parquet, or join them all into one file."
                )
    return parts

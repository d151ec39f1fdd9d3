"""A user's own table as a dataset."""

import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from calibound.data.dataset import Dataset, Description, encode
from calibound.data.settings import Section
from calibound.errors import InputError, naming
from calibound.files import fingerprint
from calibound.tables.columns import Column, Numbers
from calibound.text import counted, printable, quoted

if TYPE_CHECKING:
    from calibound.samples.sample import Sample

# YAML reads an unquoted yes or true as a boolean.
Text = Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]


class OwnTable(Section):
    """How to read a table."""

    path: str = Field(description="The table's file: CSV, TSV, Parquet or Excel.")
    label: str = Field(description="The column to predict. It must hold two classes.")
    positive: Text | None = Field(
        None, description="The label that counts as 1. Unset: 1, yes or true."
    )
    attributes: list[str] = Field(
        min_length=1, description="Columns that define groups. No model sees them."
    )
    numeric: list[str] = Field([], description="Columns used as numbers.")
    categorical: list[str] = Field(
        [], description="Columns that are one-hot encoded. An empty cell is a level of its own."
    )
    drop_missing: bool = Field(
        False, description="Leave out rows that lack a label, a group or a number."
    )
    missing_group: Text | None = Field(
        None, description="The name of a group for the rows that have none."
    )
    fill_numbers: bool = Field(
        False,
        description="Give a missing number the training rows' median, and mark it in a feature.",
    )
    case_sensitive: bool | None = Field(
        None,
        description="Whether groups and levels that differ only in letter case stay apart. Unset: "
        "they are merged, unless their labels differ beyond chance.",
    )
    person: str | None = Field(
        None, description="The column of persons, if one may have several rows. Each counts once."
    )
    independent: bool = Field(
        False, description="Take the rows as independent, though they look like repeats."
    )
    sheet: str | None = Field(None, description="The sheet of an Excel workbook.")
    encoding: str | None = Field(None, description="The text's encoding. Unset: detected.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. Unset: detected."
    )

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if not self.numeric and not self.categorical:
            raise ValueError("name at least one feature in 'numeric' or 'categorical'.")
        return self

    def describe(self) -> Description:
        """Read and check the table, and log whatever was skipped, merged, dropped or filled."""
        sample, path = self._sample(), Path(self.path)
        notes = list(sample.notes)
        dataset = _encoded(sample, notes)
        if not (self.person or self.independent):
            _check_copies(sample)
        for note in notes:
            logging.getLogger(__name__).warning("%s: %s", printable(path.name), note)
        why = "repeat a person or lack a value" if self.person else "lack a value"
        dropped = f"{sample.dropped:,} of {len(sample.kept):,} rows {why} and are left out."
        no, yes = (
            f"predicted {printable(self.label)} = {printable(value)}"
            for value in both_classes(sample)
        )
        groups = [column.only() for column in sample.groups]
        return Description(
            identity=_identity(dataset),
            title=printable(path.name.partition(".")[0] or path.name, 60),
            rows=len(sample.label),
            counts={c.name: dict(zip(c.values, c.sizes(), strict=True)) for c in groups},
            targets={self.label: (no, yes)},
            checksums={path.name: sample.origin.sha256} if sample.origin else {},
            caveat=dropped if sample.dropped else "",
        )

    def load(self) -> Dataset:
        """Read the table."""
        return _encoded(self._sample(), [])

    def _sample(self) -> "Sample":
        from calibound.samples.roles import Roles
        from calibound.samples.sample import read_sample
        from calibound.tables.reader import Dialect

        path = Path(self.path).absolute()
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{quoted(self.path)} is not a file. A study reads its table again.")
        own = {"path", "attributes", "fill_numbers", "sheet", "encoding", "decimal"}
        roles = Roles(
            groups=self.attributes, complete=not self.fill_numbers, **self.model_dump(exclude=own)
        )
        sample = read_sample(path, roles, Dialect(self.sheet, self.encoding, self.decimal))
        both_classes(sample)
        return sample


def _check_copies(sample: "Sample") -> None:
    """Refuse copies of rows, which would land on both sides of a split."""
    from calibound.samples.persons import originals

    first = originals(sample.cells, np.zeros(len(sample.label)), sample.label)
    if not first.all() and sample.select(first).fine_grained:
        raise InputError(
            f"{counted(int((~first).sum()), 'row')} copy an earlier one, label and all, so a model "
            "would be tested on rows that it was trained on. Remove the copies, or "
            + naming("give `person`, or `independent` if the rows really are independent.")
        )


def _encoded(sample: "Sample", notes: list[str]) -> Dataset:
    numbers = [column for column in sample.features if isinstance(column, Numbers)]
    levels = [column for column in sample.features if isinstance(column, Column)]
    marks = {column.name: mark for column in numbers if (mark := _missing(column, notes)).any()}
    names = [
        *(column.name for column in numbers),
        # `encode` orders a column's codes as text.
        *(f"{c.name}={c.values[k]}" for c in levels for k in sorted(np.unique(c.codes), key=str)),
        *(f"{name} is {state}" for name in marks for state in ("present", "missing")),
    ]
    return Dataset(
        encode((n.values for n in numbers), [*(c.codes for c in levels), *marks.values()]),
        len(numbers),
        {sample.coding.column: sample.label.astype(np.int8)},
        {column.name: np.array(column.values)[column.codes] for column in sample.groups},
        tuple(names),
    )


def _identity(dataset: Dataset) -> str:
    """Fingerprint what the models see, so that only a change to that trains them again."""
    features, named = dataset.features, dataset.targets | dataset.attributes
    arrays = [features.data, features.indices, features.indptr, *named.values()]
    digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    return fingerprint([digests, dataset.numeric, list(named), dataset.feature_names])


def both_classes(sample: "Sample") -> tuple[str, str]:
    """Return the negative and the positive label, or refuse one that leaves nothing to learn."""
    coding = sample.two_classes
    if not (coding.positive and coding.negative):
        raise InputError(
            f"In column {quoted(coding.column)}, {coding}. A study needs rows of both classes."
        )
    return coding.negative[0], coding.positive[0]


def _missing(column: Numbers, notes: list[str]) -> NDArray[np.bool_]:
    """Return where a column lacks its number."""
    missing: NDArray[np.bool_] = np.isnan(column.values)
    if missing.all():
        raise InputError(f"Column {quoted(column.name)} has no numbers. Take it out of `numeric`.")
    if missing.any():
        notes.append(
            f"Column {quoted(column.name)}: the median of each split's training rows fills "
            f"{counted(int(missing.sum()), 'missing number')}."
        )
    return missing

"""Options of the commands that read a user's table."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from calibound.cli.numbers import fraction, real_option
from calibound.errors import InputError, naming
from calibound.text import listed, quoted

if TYPE_CHECKING:
    from calibound.samples.roles import Roles

DOCUMENTS = (".html", ".pdf")

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, Parquet or Excel, compressed or not; - for standard input."
    ),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="VALUE", help="The positive label. 0/1, yes/no, true/false need none."),
]
DropMissing = Annotated[
    bool, typer.Option("--drop-missing", help="Leave out rows with a missing value.")
]
MissingGroup = Annotated[
    str | None, typer.Option(metavar="NAME", help="Put rows with no group in this group.")
]
CaseSensitive = Annotated[
    bool | None,
    typer.Option(
        "--case-sensitive/--no-case-sensitive",
        help="Keep apart, or merge, groups and classes that differ in letter case.",
    ),
]
Independent = Annotated[
    bool, typer.Option("--independent", help="Take rows as independent, though an ID repeats.")
]
Multiclass = Annotated[
    bool, typer.Option("--multiclass", help="Take every label as a class, however doubtful.")
]
Prediction = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="The column of predicted labels.")
]
Threshold = Annotated[float | None, real_option("Predict positive when score >= T.", metavar="T")]
Intersect = Annotated[
    bool, typer.Option("--intersect", help="Add every combination of the group columns.")
]
PositivePrediction = Annotated[
    str | None,
    typer.Option(metavar="VALUE", help="The positive prediction, if not the label's word."),
]
Label = Annotated[list[str], typer.Option(metavar="COL", help="The column of true labels.")]
Groups = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="A group column; repeatable.")
]
Features = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="A column to search for unnamed subgroups; repeatable."),
]
MinShare = Annotated[
    float | None,
    real_option("Also gate on every subgroup with this share of the population.", metavar="S"),
]
Bands = Annotated[
    list[str] | None,
    typer.Option(metavar="COL=CUTS", help="Group by bands of a number: age=30,45,60. Repeatable."),
]
ClassScores = Annotated[
    list[str] | None,
    typer.Option(
        "--class-score",
        "--class-scores",
        metavar="CLASS=COL",
        help="A class and its column of probabilities. Give one for each class.",
    ),
]
Person = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="The column of persons, if one may have several rows."),
]
Weight = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="The column of sampling weights.")
]
MaxWeight = Annotated[
    float | None, real_option("The largest weight that the design can give.", metavar="W")
]
Prevalence = Annotated[
    float | None,
    real_option("For a case-control sample, the population's share of positives.", metavar="P"),
]
Tolerance = Annotated[
    float | None, real_option("Exit 1 unless every error is shown to be within EPS.", metavar="EPS")
]
RatioTolerance = Annotated[
    float | None,
    real_option("Also show events within a factor R of those expected.", metavar="R"),
]
Strict = Annotated[
    bool | None,
    typer.Option("--strict/--no-strict", help="Whether too little data fails. By default it does."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel workbook.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text's encoding, if the guess is wrong.")
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, if numbers are ambiguous.")
]


def read_roles(given: Mapping[str, Any]) -> "Roles":
    """Return what a command's options, `given` by their names in Python, say of the columns."""
    from calibound.samples.roles import Roles

    single = "label", "prediction", "score", "person", "weight", "against", "time"
    return Roles.of(
        given,
        **{name: once(name, given.get(name)) for name in single},
        class_scores=read_class_scores(given.get("class_score")),
        groups=given.get("group") or [],
        features=given.get("feature") or [],
        bands=read_bands(given.get("bands")),
    )


def once(option: str, columns: list[str] | None) -> str | None:
    """Return the one column that an option names. Declare it as a list, or the last would win."""
    named = list(dict.fromkeys(columns or ()))
    if len(named) > 1:
        raise InputError(
            naming(f"`{option}` is given twice or more, as ")
            + f"{listed(map(quoted, named))}, but takes one column. "
            "Run the command once for each."
        )
    return named[0] if named else None


def read_bands(given: list[str] | None) -> dict[str, list[float]]:
    """Read options such as age=30,45,60."""
    from calibound.tables.columns import check_distinct

    parts = [text.rpartition("=") for text in given or ()]
    for name, sign, cuts in parts:
        if not name:
            raise InputError(
                naming("`bands` takes a column and its cuts, as in age=30,45,60, not ")
                + f"{quoted(sign + cuts)}."
            )
    check_distinct([name for name, _, _ in parts])
    return {name: list(map(fraction, cuts.split(","))) for name, _, cuts in parts}


def read_class_scores(given: list[str] | None) -> dict[str, str]:
    """Read options such as cat=p_cat. The last = parts the two, as a class may be <=50K."""
    columns: dict[str, str] = {}
    for text in given or ():
        name, _, column = text.rpartition("=")
        if not (name and column):
            raise InputError(
                f"--class-score takes a class and its column, as in cat=p_cat, not {quoted(text)}."
            )
        if columns.setdefault(name, column) != column:
            raise InputError(f"--class-score gives the class {quoted(name)} two columns. Keep one.")
    return columns


def check_gate(tolerance: float | None, *, strict: bool | None) -> None:
    """Refuse a gate that has nothing to judge by."""
    if strict and tolerance is None:
        raise InputError(naming("`strict` needs a `tolerance` to judge by, such as 0.05."))


def is_document(path: Path) -> bool:
    """Tell whether a file's name asks for a report to send."""
    return path.suffix.lower() in DOCUMENTS


def check_destination(option: str, path: Path, *others: Path | None) -> None:
    """Refuse to write over a folder, or over a file that the command also reads or writes."""
    if path.is_dir():
        raise InputError(f"{option} {quoted(path)} is a folder. Name a file.")
    for other in filter(None, others):
        other = Path("/dev/stdin") if str(other) == "-" else other  # which may be a redirected file
        if other.is_dir() and other.resolve() in path.resolve().parents:
            raise InputError(f"{option} would add to the table {quoted(other)}. Write elsewhere.")
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise InputError(f"{option} would overwrite {quoted(other)}. Name another file.")

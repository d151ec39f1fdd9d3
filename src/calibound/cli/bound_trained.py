"""`calibound bound trained`: intervals from a table of a model's own training rows."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from calibound import bounds
from calibound.bounds.trained import from_counts
from calibound.cli import table_options as options
from calibound.cli.numbers import Delta, Dimension
from calibound.cli.output import Format, FormatOption, show
from calibound.errors import InputError, as_flags, naming
from calibound.text import aligned, counted, outwards, paragraph

_ASSUMED = (
    "Rows are independent draws from one distribution. Resampled or repeated rows are not.",
    "The class holds the model together with all of its preprocessing, whatever training chose.",
    "The shadow-sample interval is calibound's own and has not been peer-reviewed.",
)


def trained(
    file: options.File,
    label: options.Label,
    group: Annotated[list[str], typer.Option(metavar="COL", help="A group column; repeatable.")],
    dimension: Dimension,
    prediction: options.Prediction = None,
    score: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="The column of scores.")
    ] = None,
    threshold: options.Threshold = None,
    intersect: options.Intersect = False,
    positive: options.Positive = None,
    positive_prediction: options.PositivePrediction = None,
    delta: Delta = 0.05,
    drop_missing: options.DropMissing = False,
    missing_group: options.MissingGroup = None,
    case_sensitive: options.CaseSensitive = None,
    multiclass: options.Multiclass = False,
    person: options.Person = None,
    independent: options.Independent = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Intervals for a model, from its own training rows."""
    from calibound.auditing.api import measure
    from calibound.auditing.findings import group_name
    from calibound.auditing.settings import Settings
    from calibound.samples.sample import read_sample
    from calibound.tables.reader import Dialect

    base = bounds.vc(dimension)
    settings, roles = Settings.of(locals(), ()), options.read_roles(locals())
    if bool(prediction) == bool(score) or bool(score) != (threshold is not None):
        raise InputError(naming("Give either `prediction`, or `score` with `threshold`."))
    settings.check_groups(group, score=False)
    # The audit counts. Its own intervals need held-out rows, and are not used.
    seen = measure(read_sample(file, roles, Dialect(sheet, encoding, decimal)), settings)
    width = len(seen.classes) or 2
    groups = [seen.categories[i : i + width] for i in range(0, len(seen.categories), width)]
    n = [[each.n for each in group] for group in groups]
    positives = [[each.positives for each in group] for group in groups]
    found = list(from_counts(base, [g[0].group for g in groups], n, positives, delta, seen.classes))
    names = [group_name(category.group) for category in seen.categories]
    assumed = [*base.assumptions, *_ASSUMED]
    error = "the predicted label minus the share of positive labels"
    if seen.classes:
        assumed.insert(1, "That dimension holds for each class v, read as the classifier 'h = v'.")
        error = "the share of a category's rows whose label is another class"
    # An audit's last note counts the gaps between groups that it lists, and there are none here.
    notes = list(map(as_flags, seen.notes[: -1 if len(seen.gaps) < seen.pairs else None]))
    promise = (
        f"{counted(seen.rows, 'training row')}. Labels: {seen.label}. Predictions: {seen.rule}. "
        f"An error is {error}. With probability at "
        f"least 1 - {delta:g}, every true error lies in its interval. "
        "A vacuous interval rules out nothing."
    )
    lines = [_table(names, found), "", paragraph(promise), *map(paragraph, notes), ""]
    lines += ["Assumptions", *(paragraph(line, "- ", "  ") for line in assumed)]
    records = list(map(asdict, found))
    about = {"rows": seen.rows, "dimension": dimension, "delta": delta}
    show(
        form,
        table="\n".join(lines),
        data=about | {"categories": records, "assumptions": assumed, "notes": notes},
        rows=[record | {"group": name} for record, name in zip(records, names, strict=True)],
    )
    if form is Format.CSV and notes:
        print(*map(paragraph, notes), sep="\n", file=sys.stderr)


def _table(names: list[str], found: list[bounds.TrainingInterval]) -> str:
    header = ["Group", "Predicted", "Rows", "Measured error", "True error"]
    rows = [
        [
            name,
            each.predicted,
            f"{each.n:,}",
            "no rows" if each.error is None else f"{each.error:+.3f}",
            "vacuous" if each.vacuous else " to ".join(outwards(each.low, each.high)),
        ]
        for name, each in zip(names, found, strict=True)
    ]
    return aligned(header, rows, right=header[1:])

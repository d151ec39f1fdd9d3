"""`calibound verify`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from calibound.cli.output import Format, FormatOption, show
from calibound.errors import InputError
from calibound.text import aligned, counted, paragraph

if TYPE_CHECKING:
    from calibound.study.analysis.verify import Check

SHOWN = 5  # failed checks of one figure


def main(
    results: Annotated[Path, typer.Argument(help="The folder of a finished run.")] = Path(
        "results"
    ),
    reference: Annotated[
        Path | None, typer.Option(help="The run to compare with. Default: the stored reference.")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compare a run with the reference results, figure by figure.

    Exits with 1 if a figure fails. Another seed or processor passes.
    """
    from calibound.study.analysis.reference import stored_runs
    from calibound.study.analysis.verify import FAIL, PASS, SKIPPED, TOO_FEW, verify
    from calibound.study.results import open_run

    run = open_run(results)
    references = [open_run(reference)] if reference else stored_runs()
    agreements = verify(run, references)
    if all(agreement.status == SKIPPED for agreement in agreements.values()):
        raise InputError(
            f"The reference has none of the experiments and models in {results}.\n"
            + "".join(f"  {name}: {found.reason}\n" for name, found in agreements.items())
            + "To compare two runs of your own, name the other with --reference."
        )
    rows: list[dict[str, Any]] = []
    failures = []
    for name, agreement in sorted(agreements.items(), key=lambda a: run.config.figure_of(a[0])):
        figure = run.config.figure_of(name)
        rows.append(
            {
                "figure": figure,
                "experiment": name,
                "result": agreement.status,
                "identical": agreement.identical,
                "reason": agreement.reason,
            }
        )
        worst = sorted(agreement.checks, key=lambda check: -check.excess)[:SHOWN]
        failures += [f"{figure}: {_explain(check)}" for check in worst if check.excess > 1]
    statuses = [row["result"] for row in rows]
    status = next(status for status in (FAIL, TOO_FEW, PASS) if status in statuses)
    figures = f"{statuses.count(status)} of {counted(len(rows), 'figure')}"
    closing = {
        FAIL: f"The run differs from the reference in {figures}.",
        TOO_FEW: f"Too few repeats to tell for {figures}. Raise `repeats`; finished fits are kept.",
        PASS: f"The run agrees with the reference in {figures}.",
    }[status]
    cells = [{**row, "identical": _percent(row["identical"])}.values() for row in rows]
    table = aligned([name.capitalize() for name in rows[0]], map(list, cells), {"Identical"})
    details = "\n".join(paragraph(failure, hanging="  ") for failure in failures)
    checked = [
        row | {"checks": list(map(asdict, agreements[row["experiment"]].checks))} for row in rows
    ]
    text = "\n\n".join(filter(None, [table, details, closing]))
    show(form, table=text, data={"result": status, "figures": checked}, rows=rows)
    if status == FAIL:
        raise typer.Exit(1)


def _percent(share: float) -> str:
    return "" if math.isnan(share) else f"{math.floor(100 * share)}%"


def _explain(check: "Check") -> str:
    category = f"{check.model}, {check.group}, {check.target} predicted {check.predicted}"
    if check.quantity == "dispersion":
        ratio, limit = math.exp(check.difference), math.exp(check.limit)
        return f"{category}: dispersion is {ratio:.2f} times the reference's (limit {limit:.2f})."
    return f"{category}: {check.quantity} moved {check.difference:+.3f} (limit {check.limit:.3f})."

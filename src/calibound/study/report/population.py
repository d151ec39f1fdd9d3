"""What the report says of a run's population experiments."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from calibound.study.analysis.population.gaps import LEVELS, drawn_share
from calibound.study.analysis.population.tables import population_tables
from calibound.study.report.layout import ReportTable, number, span, table
from calibound.study.results import Run
from calibound.text import counted, printable

_KEY = ["experiment", "model", "target", "attribute", "share"]


def population_facts(run: Run, prefix: str, *, stored: bool) -> dict[str, Any]:
    """Describe the run. Its tables and pictures have names that start with `prefix`."""
    return {
        "prefix": prefix,
        "stored": stored,
        "repeats": counted(run.config.repeats, "draw"),
        "datasets": list(dict.fromkeys(run.dataset(n).title for n in run.config.populations())),
        "experiments": [
            {
                "name": name,
                "title": printable(run.dataset(name).title),
                "balance": bool(experiment.shares),
                "standardize": experiment.standardize,
                "drawn": f"{drawn_share(run, name):.0%}",
                "caveat": printable(run.caveat(name)),
            }
            for name, experiment in run.config.populations().items()
        ],
    }


def population_report_tables(run: Run, prefix: str) -> dict[str, ReportTable]:
    """Format the verdicts, the comparisons behind them, and the rows needed."""
    _, needs, claims, compared = population_tables(run).values()
    counts = "supported", "contradicted", "inconclusive"
    return {
        f"{prefix}_verdicts": table(
            "The verdicts, and how many of each claim's comparisons went each way.",
            "Claim#|Statement~|Verdict|For#|Against#|Open#",
            claims[["claim", "statement", "verdict", *counts]].to_numpy(),
        ),
        f"{prefix}_needs": table(
            "The rows at which the mean gap fell below each level, with 95% intervals, and the "
            "rows that each bound asks for. A dash means that no number is enough.",
            "Experiment~|Model~|Source~|" + "|".join(f"Gap {level}#" for level in LEVELS),
            _needs(run, needs),
        ),
        f"{prefix}_comparisons": table(
            "The comparisons: slopes for claim 13, which says that they are below 0, and ratios of "
            "gaps for claims 14 and 15, which say that they are below 1.",
            "Claim#|Experiment~|Model~|Rows#|Share#|Estimate#|Interval#|Result",
            (
                (
                    row["claim"],
                    *_names(run, row),
                    "" if pd.isna(row["size"]) else f"{row['size']:,}",
                    "" if pd.isna(row["share"]) else f"{row['share']:g}",
                    number(row["estimate"], 2),
                    span(row["low"], row["high"], 2),
                    row["result"],
                )
                for row in compared.to_dict("records")
            ),
        ),
    }


def _names(run: Run, row: dict[Any, Any]) -> tuple[str, str]:
    """Name the experiment and model, with the target and attribute where there are several."""
    experiment = run.config.definitions.experiments[row["experiment"]]
    several = {"target": experiment.targets or [], "attribute": experiment.evaluate}
    words = [row["experiment"], *(row[key] for key, names in several.items() if len(names) > 1)]
    return ", ".join(words), run.config.title_of(row["model"])


def _needs(run: Run, needs: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    for _, levels in needs.groupby([*_KEY, "source", "method"], sort=False, dropna=False):
        first, *_ = rows = levels.to_dict("records")
        if first["source"] == "measured":
            source = "measured" + ("" if pd.isna(first["share"]) else f", share {first['share']:g}")
            yield *_names(run, first), source, *map(_rows, rows)
        else:
            yield "", "", "{source}, {method} ({kind})".format_map(first), *map(_rows, rows)


def _rows(row: dict[Any, Any]) -> str:
    if row["reading"] in ("at most", "more than"):
        return f"{row['reading']} {row['rows']:,.0f}"
    ends = "" if math.isnan(row["low"]) else f" ({span(row['low'], row['high'], 0)})"
    return number(row["rows"], 0) + ends

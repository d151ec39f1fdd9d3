"""What the report says of a run's population experiments, from the tables of their gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from calibound import bounds
from calibound.documents.model import Table, table
from calibound.study.analysis.claims import LINEAR, NET
from calibound.study.analysis.gaps import KEY, LEVELS, bounds_on
from calibound.study.analysis.jackknife import MIN_REPEATS
from calibound.study.analysis.reference import experiment_title, on_own_table
from calibound.study.analysis.verdicts import CONTRADICTED
from calibound.study.outputs import table_of
from calibound.study.report.theory import bound_name, method_name
from calibound.study.report.wording import (
    estimate,
    if_any,
    in_prose,
    number,
    once,
    percent,
    roughly,
    rows_needed,
)
from calibound.study.results import Run
from calibound.study.theory import DELTA
from calibound.text import aligned, counted, listed, printable, signed, spoken

Row = dict[Any, Any]
_LEVEL = LEVELS[0]
_MOST_SENTENCES = 6  # on one experiment; its tables have the rest
_CLAIMED = {
    13: "Claim 13 says that the slopes are below 0.",
    14: "Claim 14 says that the linear SVM's gap divided by the network's is below 1; their "
    "accuracies and the majority's stand beside it.",
    15: "Claim 15 says that the gap at the even mix divided by that at another share is below 1.",
}


@dataclass
class Population:
    """The population experiments of a run. The names of its tables start with `prefix`."""

    run: Run
    prefix: str
    stored: bool = False

    @property
    def _own(self) -> bool:
        return all(map(on_own_table, self.run.config.populations().values()))

    @property
    def _our(self) -> str:
        return "calibound's" if self._own else "our"

    @cached_property
    def _accuracy(self) -> str:
        """The column of accuracies to show. Earlier releases measured only the whole table's."""
        undrawn = self._table("gaps")["undrawn_accuracy"].notna().any()
        return "undrawn_accuracy" if undrawn else "accuracy"

    def facts(self) -> dict[str, Any]:
        """Describe the run for the prose."""
        experiments = [
            {
                "figure": self.run.config.figure_of(name),
                "title": printable(self.run.dataset(name).title),
                "balance": bool(experiment.shares),
                "seen": self._seen(name),
            }
            for name, experiment in self.run.config.populations().items()
        ]
        return {
            "prefix": self.prefix,
            "stored": self.stored,
            "repeats": counted(self.run.config.repeats, "draw"),
            "datasets": list(dict.fromkeys(experiment["title"] for experiment in experiments)),
            "experiments": experiments,
            "bounded": any(map(self._asked, self._largest)),
            "undrawn": self._undrawn(),
            "cautions": list(self._cautions()),
        }

    def captions(self) -> dict[str, str]:
        """Say what to see in each experiment's figure."""
        found = {}
        for name, experiment in self.run.config.populations().items():
            scaled = ", with standardized features," * experiment.standardize
            against = "the balance of the groups" if experiment.shares else "the number of rows"
            lower = (
                "The curves give Theorem 1 the classical base bound. The lower bound is for the "
                "hardest class of that VC dimension, so one model's gap can lie below it."
            ) * any(self._fair(row) for row in self._largest if row["experiment"] == name)
            opening = (
                f"Trained models' gaps on {self.run.dataset(name).title}{scaled} against {against}."
            )
            sentences = opening, *self._seen(name), lower, self.run.caveat(name)
            found[self.run.config.figure_of(name)] = " ".join(filter(None, sentences))
        return found

    def verdicts_as_text(self) -> str:
        """Give the verdicts for a terminal."""
        rows = self._table("claims")[["claim", "statement", "verdict"]].to_numpy().tolist()
        return aligned(["Claim", "Statement", "Verdict"], rows)

    def tables(self) -> dict[str, Table]:
        """Format the summary, the verdicts, the comparisons behind them, and the rows needed."""
        counts = "supported", "contradicted", "inconclusive"
        verdicts, summary = self._table("claims"), list(self._summary())
        if self._own:
            verdicts = verdicts[verdicts[list(counts)].any(axis=1)]
        intervals = self.run.config.repeats >= MIN_REPEATS
        return {
            f"{self.prefix}_summary": table(
                _summary_caption(summary, self._our, undrawn=self._accuracy != "accuracy"),
                f"Dataset~|Model|Accuracy#|Majority#|Slope{' (95%)' * intervals}#"
                "|Measured#|Theorem 1#|Fair base#|Tightest#|At least#",
                once(summary),
            ),
            f"{self.prefix}_verdicts": table(
                "The verdicts, and how many of each claim's comparisons went each way.",
                "Claim#|Statement~|Verdict|For#|Against#|Open#",
                verdicts[["claim", "statement", "verdict", *counts]].to_numpy(),
            ),
            f"{self.prefix}_needs": table(
                "The rows at which the mean gap fell below each level, with 95% intervals, and the "
                "rows that each bound asks for. A dash means that no number is enough.",
                "Experiment~|Model~|Source~|" + "|".join(f"Gap {level}#" for level in LEVELS),
                self._needs(),
            ),
            f"{self.prefix}_comparisons": table(
                "The comparisons behind the verdicts. " + " ".join(verdicts["claim"].map(_CLAIMED)),
                "Claim#|Dataset~|Model or accuracies|Rows#|Share#|Estimate#|Result",
                once(self._compared(), 3),
            ),
        }

    def _table(self, name: str, like: Row | None = None, *keys: str) -> pd.DataFrame:
        """Read population_NAME.csv, or its rows that agree with `like` in these columns."""
        rows = table_of(self.run, f"population_{name}")
        for key in keys:
            rows = rows[rows[key] == like[key]] if like and pd.notna(like[key]) else rows
        return rows

    @cached_property
    def _largest(self) -> list[Row]:
        """The gaps at each experiment's largest size."""
        gaps = self._table("gaps")
        largest = gaps.groupby("experiment")["size"].transform("max")
        return gaps[gaps["size"] == largest].to_dict("records")

    def _crossing(self, gap: Row) -> Row | None:
        """Find where a gap fell below the level, if its experiment varies the size."""
        rows = self._table("needs", gap | {"level": _LEVEL}, *KEY, "share", "level")
        return next(iter(rows[rows["source"] == "measured"].to_dict("records")), None)

    def _seen(self, name: str) -> list[str]:
        """Say what an experiment shows, and for which target and attribute if it has several."""
        found = pd.DataFrame(row for row in self._largest if row["experiment"] == name)
        sentences = []
        for _, rows in found.groupby(["target", "attribute"], sort=False):
            first, *others = self._shown(some := rows.to_dict("records"))
            if first and (words := self._which(some[0])):
                first = f"For {printable(' and '.join(words))}, t{first[1:]}"
            sentences += [first, *others]
        return sentences[: max(_MOST_SENTENCES, len(others) + 1)]

    def _shown(self, first: list[Row]) -> list[str]:
        if pd.isna(first[0]["share"]):
            return list(map(self._fall, first))
        by_model = pd.DataFrame(first).dropna(subset="gap").groupby("model", sort=False)
        least = [
            f"{rows.set_index('share')['gap'].idxmin():.0%} for {self._in_prose(str(model))}"
            for model, rows in by_model
        ]
        caution = "but only the tests of claim 15 say whether such differences exceed chance"
        return [f"The mean gap is least at a share of {listed(least)}, {caution}." * bool(least)]

    def _in_prose(self, model: str) -> str:
        return in_prose(self.run.config.title_of(model))

    def _fall(self, gap: Row) -> str:
        """Say in a sentence how far one model's gap fell."""
        subject = f"The gap of {self._in_prose(gap['model'])}"
        if gap["gap"] >= _LEVEL:
            worst = f"{number(gap['gap'], 2)} in its worst category"
            return f"{subject} is still {worst} at {gap['size']:,} rows."
        crossing = self._crossing(gap) or {"reading": "at most", "rows": gap["size"]}
        when = "by" if crossing["reading"] == "at most" else "at about"
        return f"{subject} falls below {_LEVEL} {when} {roughly(crossing['rows'])} rows."

    def _asked(self, gap: Row) -> dict[str, Row]:
        """Find the fewest rows that each method asks for, among bounds of the strongest kind."""
        rows = bounds_on(self.run, tuple(gap[key] for key in KEY))
        kind = "certificate" if any(row["kind"] == "certificate" for row in rows) else "estimate"
        rows = [row for row in rows if (row["kind"], row["epsilon"]) == (kind, _LEVEL)]
        return {r["method"]: r for r in sorted(rows, key=lambda r: -r["samples_needed"])}

    def _fair(self, gap: Row) -> int | None:
        """Give the rows that Theorem 1 asks for on the best base bound of a VC class."""
        row = self._asked(gap).get("theorem1")
        if not row or pd.isna(row["dimension"]):
            return None
        drawn = self.run.population
        same = (drawn["experiment"] == gap["experiment"]) & (drawn["attribute"] == gap["attribute"])
        return bounds.multicalibration(
            bounds.vc(int(row["dimension"]), shadow=True),
            method="theorem1",
            delta=DELTA,
            groups=drawn.loc[same & (drawn["true_frequency"] > 0), "group"].nunique(),
            **{key: row[key] for key in ("epsilon", "gamma", "psi")},
        ).samples

    def _undrawn(self) -> str:
        """Give the first experiment's slopes against the rows that were not drawn."""
        rows = [row for row in self._largest if math.isfinite(row["undrawn_slope"])]
        keys = "experiment", "target", "attribute"
        slopes = [
            f"{number(row['undrawn_slope'], 2)} for {self._in_prose(row['model'])}"
            for row in rows
            if pd.isna(row["share"]) and all(row[key] == rows[0][key] for key in keys)
        ]
        place = printable(self._names(rows[0])[0]) if rows else ""
        return f"Against the undrawn rows alone, the slope on {place} is {listed(slopes)}." * bool(
            slopes
        )

    def _cautions(self) -> Iterator[str]:
        """Point out a contradiction of claim 14 that rests on fits no better than a constant."""
        for row in self._table("comparisons").to_dict("records"):
            if (row["claim"], row["result"]) == (14, CONTRADICTED):
                accuracies, majority = self._accuracies(row)
                if min(accuracies) <= majority:
                    yield (
                        f"Claim 14 fails at {row['size']:,.0f} rows of "
                        f"{printable(self.run.dataset(row['experiment']).title)}, where the linear "
                        f"SVM and the network are {listed(map(percent, accuracies))} accurate and "
                        f"always guessing the majority gives {percent(majority)}. Such fits say "
                        "little about models that have learnt."
                    )

    def _accuracies(self, row: Row) -> tuple[list[float], float]:
        """Look up the accuracies of the two models that a comparison of claim 14 is about."""
        gaps = self._table("gaps", row, "experiment", "target", "attribute", "size", "share")
        by_model = gaps.set_index("model")[self._accuracy]
        return [by_model[LINEAR], by_model[NET]], gaps["majority"].iloc[0]

    def _summary(self) -> Iterator[tuple[str, ...]]:
        for gap in self._largest:
            if crossing := self._crossing(gap):
                asked, (place, model) = self._asked(gap), self._names(gap)
                tightest = min(asked.values(), key=lambda row: row["samples_needed"], default=None)
                slope = gap["slope"], gap["slope_low"], gap["slope_high"]
                yield (
                    *(place, model + _share(gap)),
                    *(percent(gap[self._accuracy]), percent(gap["majority"])),
                    signed(*slope) if math.isfinite(slope[0]) else "",
                    rows_needed(crossing | {"low": math.nan}),
                    _needed(asked.get("theorem1")),
                    if_any(self._fair(gap) or math.nan),
                    _needed(tightest),
                    if_any(tightest["class_lower_bound"]) if tightest else "",
                )

    def _compared(self) -> Iterator[tuple[Any, ...]]:
        for row in self._table("comparisons").to_dict("records"):
            place, model = self._names(row)
            if row["claim"] == 14:
                accuracies, majority = self._accuracies(row)
                known = math.isfinite(majority)
                model = f"{listed(map(percent, accuracies))}; majority {percent(majority)}" * known
            size = "" if pd.isna(row["size"]) else f"{row['size']:,.0f}"
            share = "" if pd.isna(row["share"]) else f"{row['share']:.0%}"
            yield row["claim"], place, model, size, share, estimate(row), row["result"]

    def _names(self, row: Row) -> tuple[str, str]:
        """Name the experiment and model, with the target and attribute where there are several."""
        title = experiment_title(self.run, row["experiment"])
        return ", ".join([title, *self._which(row)]), self.run.config.title_of(row["model"])

    def _which(self, row: Row) -> list[str]:
        experiment = self.run.config.definitions.experiments[row["experiment"]]
        several = {"target": experiment.targets or [], "attribute": experiment.evaluate}
        return [spoken(row[key]) for key, names in several.items() if len(names) > 1]

    def _needs(self) -> Iterator[tuple[str, ...]]:
        keys = [*KEY, "share", "source", "method"]
        for _, levels in self._table("needs").groupby(keys, sort=False, dropna=False):
            first, *_ = rows = levels.to_dict("records")
            if first["source"] == "measured":
                yield *self._names(first), f"Measured{_share(first)}", *map(rows_needed, rows)
            else:
                source = f"{bound_name(first['source'])}: {method_name(first['method'])}"
                yield "", "", f"{source} ({first['kind']})", *map(rows_needed, rows)


def _summary_caption(rows: list[tuple[str, ...]], our: str, *, undrawn: bool) -> str:
    """Explain the columns that the summary has."""
    theorem, fair, _, least = (any(row[column] for row in rows) for column in range(-4, 0))
    bases = f" on the classical base bound and on {our} better one" * fair
    asked = f". Beside them are the rows that Theorem 1 asks for the whole class{bases}"
    asked += f", and those of the tightest of {our} bounds"
    lower = (
        " No bound for all classes of the model's VC dimension can ask for fewer than the last "
        "column."
    )
    marks = (
        " An asterisk marks an estimate from a fitted model, which is no guarantee, and a dash "
        "means that no number of rows is enough."
    )
    tested = "on the undrawn rows" if undrawn else "on the whole table, with the drawn rows"
    return (
        f"How fast one trained model's gap falls, and the rows at which it is below {_LEVEL}"
        f"{asked * theorem}.{lower * least} Accuracies are at the largest size, {tested}."
        f"{marks * theorem}"
    )


def _share(row: Row) -> str:
    return "" if pd.isna(row["share"]) else f", share {row['share']:g}"


def _needed(bound: Row | None) -> str:
    if not bound:
        return ""
    return roughly(bound["samples_needed"]) + ("" if bound["kind"] == "certificate" else "*")

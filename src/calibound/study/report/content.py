"""The report on a run: its tables, figures and facts, which paper/ sets among its prose."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from calibound.documents.latex import latex_table
from calibound.documents.model import Figure, Table
from calibound.documents.typst import PAGE, typst_block, write_pdf
from calibound.errors import InputError
from calibound.files import bundled, write_text
from calibound.study.analysis import claims as fixed
from calibound.study.analysis.jackknife import MIN_REPEATS
from calibound.study.analysis.reference import on_own_table, same_splits, stored_runs
from calibound.study.outputs import Output, available, table_of
from calibound.study.report import splits, theory
from calibound.study.report.claims import Claims
from calibound.study.report.findings import Findings, findings
from calibound.study.report.population import Population
from calibound.study.report.splits import Splits
from calibound.study.report.wording import number
from calibound.study.report.worst_case import WorstCases
from calibound.study.results import Run
from calibound.text import counted, paragraph, printable

_T = TypeVar("_T")


@dataclass
class Content:
    """The report on `run`, beside the figures in `folder`. It says where it cites a stored run."""

    run: Run
    folder: Path
    appended: Sequence[Run] = ()  # stored runs of populations and worst cases, to show whole

    def write(self) -> None:
        """Write report.pdf, and each of its tables as tables/latex/NAME.tex."""
        for path in (figure.path for figure in self.figures.values()):
            if not path.is_file():
                raise InputError(f"{path} is missing. `calibound redraw` draws every figure.")
        for name, table in self.tables.items():
            write_text(self.folder / f"tables/latex/{name}.tex", latex_table(table, f"tab:{name}"))
        blocks = {
            "tables": _dictionary(self.tables, "tab-"),
            "pictures": _dictionary(self.figures, "fig-"),
            "grids": _dictionary(self.claims.grids() if self.claims else {}, ""),
        }
        sources = {path.name: path.read_text("utf-8") for path in bundled("paper").iterdir()}
        sources["blocks.typ"] = "".join(f"#let {name} = {code}\n" for name, code in blocks.items())
        sources["data.json"] = json.dumps(self.facts(), allow_nan=False)
        write_pdf(PAGE + '#include "report.typ"', self.folder / "report.pdf", sources)

    def verdicts(self) -> str:
        """Give the verdicts and the answers for a terminal."""
        parts: list[Population | Claims | None] = [*self.populations[:1], self.claims]
        said = [paragraph(f"{each.title}: {each.sentence()}") for each in self.findings.values()]
        said += [part.verdicts_as_text() for part in parts if part and not self.own]
        return "".join(f"{text}\n\n" for text in said)

    @cached_property
    def own(self) -> bool:
        """Whether the run is a study of its own, and reproduces nothing of the paper or of ours."""
        drawn = (e for e in self.run.config.running().values() if e.design != "splits")
        return not self.claims and all(map(on_own_table, drawn))

    @cached_property
    def findings(self) -> dict[str, Findings]:
        """How the groups of the user's own experiments differ, by the name of its table."""
        names = [n for n, e in self.run.config.running().items() if self.own or on_own_table(e)]
        return {f"findings{n}": each for n, each in enumerate(findings(self.run, names), 1)}

    @cached_property
    def experiments(self) -> list[Splits]:
        """The run's experiments on the paper's splits."""
        return splits.in_order(self.run)

    @cached_property
    def populations(self) -> list[Population]:
        """The runs whose population experiments are shown."""
        runs = [run for run in (self.run, *self.appended) if run.has_population]
        return [
            Population(run, f"population{place + 1 if place else ''}", run is not self.run)
            for place, run in enumerate(runs)
        ]

    @cached_property
    def worst(self) -> WorstCases | None:
        """The worst-case experiments that are shown, if there are any."""
        runs = [run for run in (self.run, *self.appended) if "worst_case" in run.provenance]
        return WorstCases(runs, "calibound's" if self.own else "our") if runs else None

    @cached_property
    def claims(self) -> Claims | None:
        """The verdicts, unless no claim of the paper bears on the run."""
        found = Claims(self.run)
        return found if self.experiments and found.tested else None

    @cached_property
    def _stored(self) -> list[Splits]:
        return [each for run in stored_runs() for each in splits.in_order(run)]

    @cached_property
    def _cited(self) -> list[Splits]:
        """The stored twins of the run's experiments, where its verdicts cite them."""
        return [
            each
            for each in self._stored
            if self.claims and each.variant in self.claims.cited
            if any(same_splits(ours.defined, each.defined) for ours in self.experiments)
        ]

    @cached_property
    def _subset(self) -> Splits | None:
        """The largest stored CelebA experiment, for a reproduction that has none of its own."""
        if not self.claims or fixed.CELEBA in self.run.datasets:
            return None
        found = [each for each in self._stored if each.defined.dataset == fixed.CELEBA]
        return max(found, key=lambda each: each.run.datasets[fixed.CELEBA].rows, default=None)

    @cached_property
    def _drawn(self) -> dict[str, tuple[Run, Output]]:
        """The figures of the registry by name, except those that show nothing of this run."""
        found: dict[str, tuple[Run, Output]] = {}
        for run in self.run, *self.appended:
            for output in available(run):
                if self.own and output.name == "ground_truth":
                    continue
                for figure in output.figures(run.config).values():
                    if output.name not in output.tables or len(table_of(run, output.name)):
                        found.setdefault(figure, (run, output))
        return found

    def _from_table(self, name: str, describe: Callable[[pd.DataFrame], _T]) -> _T | None:
        """Apply `describe` to the table of a figure, if the report has that figure."""
        return describe(table_of(self._drawn[name][0], name)) if name in self._drawn else None

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Every table, by the name of its label and of its LaTeX file."""
        tables = {
            **{name: each.table() for name, each in self.findings.items()},
            "gains": None if self.own else theory.gains(),
            "bounds": self._from_table("bounds", theory.bounds),
            "ground_truth": self._from_table("ground_truth", theory.ground_truth),
            **(self.worst.tables() if self.worst else {}),
            **splits.tables(self.experiments),
            **(self.claims.tables() if self.claims else {}),
            "cited": splits.classifiers(self._cited, "of the stored experiments"),
        }
        if self._subset:
            caption = f"The comparisons on the stored run. {self._subset.caveat}"
            tables["subset"] = Claims(self._subset.run).comparisons(caption)
        for population in self.populations:
            tables |= population.tables()
        return {name: table for name, table in tables.items() if table and table.rows}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Every figure by name, with the registry's caption unless the run gives it a better."""
        found = {
            name: Figure(output.caption, self.folder / f"figures/{name}.pdf")
            for name, (_, output) in self._drawn.items()
        }
        parts: list[Splits | Population] = [*self.experiments, *self.populations]
        for name, caption in (pair for part in parts for pair in part.captions().items()):
            found[name] = replace(found[name], caption=caption)
        if convergence := found.get("convergence"):
            caption = convergence.caption + splits.excess(self.experiments)
            found["convergence"] = replace(convergence, caption=caption)
        if self._from_table("random_labels", lambda rows: fixed.RBF not in set(rows["model"])):
            caption = "How well each model fits random labels. At 1, it has fitted them all."
            found["random_labels"] = replace(found["random_labels"], caption=caption)
        attribute = self.claims and self.claims.first.variant.attribute
        twins = [each for each in self._cited if each.defined.attribute == attribute]
        stored = {f"cited/{index}": each for index, each in enumerate(twins)}
        for name, each in (stored | {"subset": self._subset}).items():
            if each and (path := each.run.folder / f"figures/{each.figure}.png").exists():
                found[name] = Figure(each.captions()[each.figure], path)
        return found

    def facts(self) -> dict[str, Any]:
        """Return what the prose states, as JSON values."""
        return {
            "run": _run_facts(self.run),
            "own": self.own,
            "findings": [
                {"table": name, "title": printable(each.title), "sentence": each.sentence()}
                for name, each in self.findings.items()
            ],
            "constants": {
                "alpha": f"{fixed.ALPHA:.0%}",
                "epsilon": str(fixed.EPSILON),
                "offset": str(fixed.OFFSET),
                "overlap": f"{fixed.OVERLAP:.0%}",
                "min_repeats": MIN_REPEATS,
            },
            "drawn": [
                {"figure": name, "output": output.name, "section": output.section}
                for name, (_, output) in self._drawn.items()
            ],
            "experiments": [each.facts() for each in self.experiments],
            "dispersed": bool(splits.excess(self.experiments)),
            "within": splits.within_range(self.experiments),
            "worst": self.worst
            and self.worst.facts() | {"stored": self.worst.runs[0] is not self.run},
            "claims": self.claims and self.claims.facts(),
            "populations": [each.facts() for each in self.populations],
            "subset": self._subset and self._subset.facts(),
            "gains": None if self.own else theory.gain_facts(),
            "intervals": self._from_table("training_intervals", theory.interval_facts),
            "vacuous": self._from_table("bounds", theory.vacuous_facts),
        }


def _dictionary(blocks: Mapping[str, Table | Figure], label: str) -> str:
    pairs = (f"{json.dumps(name)}: {typst_block(b, label + name)}," for name, b in blocks.items())
    return f"(:{''.join(pairs)})"


def _run_facts(run: Run) -> dict[str, Any]:
    provenance, config = run.provenance, run.config
    models = {model for name in config.selected() for model in config.models_of(name)}
    fits = len(run.fits) + provenance.get("population", {}).get("fits", 0)
    searches = len(run.worst_case)
    drawn = run.has_population or bool(searches)
    seconds = provenance["training_cpu_seconds"] if drawn else run.fits["seconds"].sum()
    work = [counted(fits, "fit") + " on the splits" * (not drawn)] * bool(fits)
    work += [counted(searches, "search", "searches")] * bool(searches)
    return {
        "repeats": config.repeats,
        "size": ", ".join([*work, counted(config.repeats, "repeat")]),
        "work": " and ".join(work),
        "seed": str(config.seed),
        "finished": provenance["finished"][:10],
        "commit": re.sub(r"(?<=^\w{12})\w+", "", provenance["commit"] or ""),
        "processor": provenance["hardware"]["processor"],
        "versions": [f"{name} {version}" for name, version in provenance["versions"].items()],
        "cpu_seconds": number(seconds, 1),
        "datasets": list(run.datasets),
        "titles": list(dict.fromkeys(printable(each.title) for each in run.datasets.values())),
        "windows": any(experiment.window for experiment in config.selected().values()),
        "models": [
            {
                "title": printable(config.title_of(name)),
                "estimator": model.estimator,
                "parameters": ", ".join(f"{k}={v!r}" for k, v in model.parameters.items()),
            }
            for name, model in ((name, config.definitions.models[name]) for name in config.models)
            if name in models
        ],
    }

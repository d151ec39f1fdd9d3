"""What the workflow says as it starts and as it ends."""

from collections.abc import Iterator
from pathlib import Path

from calibound.study.design import OTHER_FIGURES, Study
from calibound.text import counted, listed


def opening(study: Study) -> str:
    """Say how large the study is."""
    repeats = study.config.repeats
    fits = sum(len(task.cells) * len(task.targets) for task in study.tasks) * repeats
    return (
        f"The study has {counted(fits, 'fit')}: {listed(study.config.selected())}, "
        f"with {counted(repeats, 'repeat')}. Finished fits are kept."
    )


def notices(study: Study, work: Path) -> Iterator[str]:
    """Say, before any job, which fits and figures on disk no longer belong to the study."""
    finished = {path.parent.name for path in work.glob("shards/*/*/[0-9]*.json")}
    current = {task.key for task in study.tasks}
    earlier = {key.rpartition(".")[0] for key in finished - current}
    if names := sorted(earlier & {key.rpartition(".")[0] for key in current - finished}):
        yield (
            "The finished fits came from other code, data or settings, so these are trained anew: "
            f"{listed(names, most=20)}."
        )
    drawn = {log.stem for log in work.glob("logs/figure/*.log")}
    drawn -= {*OTHER_FIGURES, *map(study.config.figure_of, study.config.selected())}
    if left := sorted({p.stem for p in work.parent.glob("figures/*") if p.stem in drawn}):
        yield f"These figures are of an earlier configuration, and stay: {listed(left, most=20)}."


def closing(study: Study, results: Path) -> str:
    """Say where the results are, and how to add CelebA."""
    figures = [results / "figures" / study.config.figure_of(n) for n in study.config.selected()]
    drawn = sorted(figure.name for figure in figures if figure.with_suffix(".png").exists())
    places = {"Report": "report.pdf", "Tables": "tables", "Figures": "figures"}
    lines = [
        f"{name + ':':<9}{(results / place).absolute()}"
        + (f" ({listed(drawn)})" if name == "Figures" and drawn else "")
        for name, place in places.items()
        if (results / place).exists()
    ]
    if not study.config.celeba and not study.config.definitions.datasets:
        lines.insert(0, "Figure 3 needs CelebA: add --config celeba=FOLDER or celeba=download.")
    if stale := _older_than(results / "provenance.json"):
        lines.append(f"Left from an earlier run, and not remade from these tables: {stale}.")
    return "\n".join(["", *lines])


def _older_than(provenance: Path) -> str:
    results, made = provenance.parent, provenance.stat().st_mtime if provenance.exists() else 0
    paths = [*results.glob("figures/*"), *results.glob("tables/*"), *results.glob("report.pdf")]
    apart = ("errors", "fits", "ground_truth")  # made beside the provenance, or without it
    stale = [p for p in sorted(paths) if p.stat().st_mtime < made and p.stem not in apart]
    return ", ".join(path.relative_to(results).as_posix() for path in stale)

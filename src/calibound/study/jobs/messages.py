"""What the workflow says as it starts and as it ends."""

from pathlib import Path

from calibound.study.design import Study
from calibound.text import counted, listed


def opening(study: Study) -> str:
    """Say how large the study is."""
    repeats = study.config.repeats
    fits = sum(len(task.cells) * len(task.targets) for task in study.tasks) * repeats
    return (
        f"The study has {counted(fits, 'fit')}: {listed(study.config.selected())}, "
        f"with {counted(repeats, 'repeat')}. Finished fits are kept."
    )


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
    return "\n".join(["", *lines])

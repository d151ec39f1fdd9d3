"""How long CelebA takes on a CPU, from the rates measured in docs/celeba.md."""

from collections.abc import Mapping
from pathlib import Path

from calibound.data.celeba.weights import ARCHITECTURES
from calibound.models.registry import traits_of
from calibound.study.config import CELEBA
from calibound.study.design import Study
from calibound.text import duration, listed

# One core with AVX2 and no bfloat16.
GIGA_MACS_PER_SECOND = 32


def embedding_seconds(backbone: str, images: int) -> float:
    """Estimate the time that one core needs to embed `images`."""
    return images * ARCHITECTURES[backbone].giga_macs / GIGA_MACS_PER_SECOND


def forecast(study: Study, receipts: Mapping[str, int], work: Path, cores: int | None) -> str:
    """Word the cost of what CelebA still needs, or return nothing when it needs nothing.

    `receipts` maps the output of each embedding job to its number of images.
    """
    backbone = study.config.embedding.backbone
    images = sum(count for path, count in receipts.items() if not Path(path).exists())
    costs = {
        f"to embed {images:,} images": embedding_seconds(backbone, images),
        "to train": _training_seconds(study, work / "shards") * ARCHITECTURES[backbone].width,
    }
    if not (parts := [f"{duration(seconds)} {what}" for what, seconds in costs.items() if seconds]):
        return ""
    whole = sum(costs.values())
    shared = f", so about {duration(whole / cores)} on {cores}" if cores and cores > 1 else ""
    return (
        f"On a CPU, CelebA is likely to take {listed(parts)} on one core{shared}. "
        "bfloat16 or a GPU shortens that, and an interrupted run resumes."
    )


def _training_seconds(study: Study, shards: Path) -> float:
    """Add up the unfinished splits, for one column of features."""
    return sum(
        traits.seconds_per_value * len(task.targets) * sum(task.split(number)[0])
        for task in study.tasks
        if task.dataset == CELEBA and (traits := traits_of(task.estimator))
        for path, numbers in study.shards(shards, task).items()
        if not path.exists()
        for number in numbers
    )

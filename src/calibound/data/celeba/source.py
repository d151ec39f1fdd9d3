"""What the keys `celeba` and `embedding` stand for, worked out before any job runs."""

import sys
from importlib.util import find_spec
from pathlib import Path

from calibound.data.celeba import official
from calibound.data.celeba.attributes import SEX, table_digest
from calibound.data.celeba.identity import Sources, backbone_precision, data_contents, identify
from calibound.data.celeba.layouts import find_layout
from calibound.data.celeba.settings import EmbeddingSettings
from calibound.data.celeba.weights import ARCHITECTURES, Origin, locate_weights
from calibound.data.description import Description
from calibound.errors import InputError
from calibound.files import bundled, sha256

DOWNLOAD = "download"
EXTRA = ("torch", "torchvision", "safetensors", "huggingface_hub")
_STATES = {"attractive", "bald", "blurry", "chubby", "mouth slightly open", "smiling", "young"}


def require_extra() -> None:
    """Say how to install the `celeba` extra if it is absent, without importing it."""
    if missing := [name for name in EXTRA if find_spec(name) is None]:
        checkout = bundled("pyproject.toml")
        target = f"-e '{checkout.parent}[celeba]'" if checkout.exists() else "'calibound[celeba]'"
        raise InputError(
            f"CelebA needs the `celeba` extra, but this Python lacks {', '.join(missing)}. "
            f"Install it with: {sys.executable} -m pip install {target}"
        )


def describe(
    celeba: str,
    settings: EmbeddingSettings,
    work: Path | None = None,
    sources: Sources | None = None,
) -> Description:
    """Describe the dataset that a folder, or `download`, will give; check what is quick."""
    origin = locate_weights(settings.backbone, settings.weights)
    if celeba == DOWNLOAD:
        rows, male, attributes = official.IMAGES, official.MALE, official.ATTRIBUTES.split()
        contents, table_id = None, official.TABLE_DIGEST
        checksums = {file.name: file.sha256 for file in (official.TABLE, official.ARCHIVE)}
    else:
        layout = find_layout(Path(celeba))
        with layout.open() as (images, table):
            rows, male, attributes = len(table), int(table[SEX].sum()), table.columns.tolist()
            contents, table_id = data_contents(images, table), table_digest(table)
        checksums = {layout.table.name: sha256(layout.table)}
    if origin.checksum:
        checksums[Path(origin.place).name] = origin.checksum
    precision = backbone_precision(celeba, settings, work)
    return Description(
        identity=identify(contents, settings, precision, work, sources),
        title="CelebA",
        kind="embedding",
        rows=rows,
        counts={"sex": {"Male": male, "Female": rows - male}},
        targets={name: _wordings(name) for name in attributes if name != SEX},
        checksums=checksums,
        caveat=" ".join(
            filter(None, [_data_caveat(rows, table_id), _model_caveat(settings, origin)])
        ),
    )


def _wordings(attribute: str) -> tuple[str, str]:
    words = attribute.replace("_", " ").lower()
    denial = "not" if words.startswith(("wearing ", "no ")) or words in _STATES else "no"
    return f"predicted {denial} {words}".replace("not no ", ""), f"predicted {words}"


def _data_caveat(rows: int, table_id: str) -> str:
    if rows < official.IMAGES:
        return f"Subset: {rows:,} of CelebA's {official.IMAGES:,} images."
    return "" if table_id == official.TABLE_DIGEST else "The attribute table is not CelebA's own."


def _model_caveat(settings: EmbeddingSettings, origin: Origin) -> str:
    paper = EmbeddingSettings()
    used = ARCHITECTURES[settings.backbone].title
    if settings.backbone != paper.backbone:
        return f"{used} ({origin.name}) in place of the paper's ResNet-152."
    return (
        "" if origin.name == paper.weights else f"{used} with {origin.name}, not {paper.weights}."
    )

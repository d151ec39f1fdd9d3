"""Where a run keeps Numba's machine code."""

import os
from pathlib import Path

from calibound.code import code_digest
from calibound.files import fingerprint
from calibound.models.registry import MODELS
from calibound.study.training.environment import processor


def share_compiled_code(work: Path) -> None:
    """Let all jobs of a run compile the models once. Call it before importing one.

    The code goes under `work`, as an installation may be read-only, or under `$NUMBA_CACHE_DIR`.
    Each processor and version of the source has its own folder, since Numba overlooks edits to
    the modules that a kernel imports.
    """
    source = code_digest(*(traits.module for traits in MODELS.values() if traits.compiled))
    name = fingerprint([source, processor()])
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or work / "compiled").absolute()
    os.environ["NUMBA_CACHE_DIR"] = str(root if root.name == name else root / name)

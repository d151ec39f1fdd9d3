"""The source files that a module depends on. Snakemake does not watch imported code."""

import ast
from functools import cache
from pathlib import Path

from calibound.files import fingerprint, sha256

_PACKAGE = Path(__file__).resolve().parent
_PLUMBING = {
    "calibound",
    "calibound.code",
    "calibound.errors",
    "calibound.files",
}  # no result rests on it


def _file(module: str) -> Path | None:
    if module in _PLUMBING or not module.startswith("calibound."):
        return None
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.is_file()), None)


@cache
def _imports(path: Path) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if _file(name) else node.module for name in inner}
    return names


def source_files(*modules: str) -> list[Path]:
    """List the files of these modules and of all that they import from this package."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        if (path := _file(waiting.pop())) and path not in found:
            found.add(path)
            waiting += _imports(path)
    return sorted(found)


def code_digest(*modules: str) -> str:
    """Fingerprint the contents of `source_files`."""
    return fingerprint([sha256(path) for path in source_files(*modules)])

"""Imports point one way."""

import ast

import pytest

from calibound.files import bundled

ALLOWED = {
    "calibration": set(),
    "models": set(),
    "bounds": {"calibration"},
    "data": {"calibration"},
    "study": {"calibration", "models", "bounds", "data"},
    "plots": {"calibration", "models", "bounds", "data", "study"},
}


@pytest.mark.parametrize("package", ALLOWED)
def test_a_package_imports_only_from_those_below_it(package):
    above = {f"calibound.{name}" for name in {*ALLOWED, "cli"} - ALLOWED[package] - {package}}
    paths = list(bundled(f"src/calibound/{package}").rglob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    assert ".".join(name.split(".")[:2]) not in above, f"{path} imports {name}"

"""Stored runs that the tests control, in place of those that ship."""

import pytest


@pytest.fixture
def reference(tmp_path, monkeypatch):
    """The folder, empty at first, from which stored runs are read."""
    monkeypatch.setattr("calibound.study.analysis.reference.REFERENCE", tmp_path / "reference")
    return tmp_path / "reference"

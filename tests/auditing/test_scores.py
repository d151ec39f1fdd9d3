"""Probabilities at the ends of their range, and checks that lack a tolerance."""

import warnings

import numpy as np
import pytest

import calibound
from calibound.plots.audit import plot_audit

GIVEN = {"label": [0, 1, 1], "groups": ["a", "a", "b"]}


@pytest.mark.parametrize(
    "score",
    [
        [-1e-17, 0.25, 1.0000000000000002],
        [0, 0.25, 1.0000001],
        np.array([0, 0.25, 1.001], "float16"),
    ],
)
def test_a_rounding_step_outside_is_clipped_with_a_note(score):
    result = calibound.audit(score=score, bins=2, **GIVEN)
    assert result.categories == calibound.audit(score=[0, 0.25, 1], bins=2, **GIVEN).categories
    assert "by a rounding error" in result.notes[0]


def test_anything_farther_is_refused_with_its_digits():
    with pytest.raises(calibound.InputError, match=r"from 0 to 1\.000001 .* position 2"):
        calibound.audit(score=[0, 0.25, 1.000001], bins=2, **GIVEN)


def test_outside_warns_only_its_reader_and_only_without_a_tolerance(tmp_path, monkeypatch):
    monkeypatch.setattr("calibound.plots.audit._MOST_LINES", 1)
    result = calibound.audit(prediction=[1, 0, 0], **GIVEN)
    with pytest.warns(UserWarning, match="no tolerance") as caught:
        assert result.outside == ()
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        plot_audit(result, tmp_path / "audit.svg")
        assert calibound.audit(prediction=[1, 0, 0], tolerance=0.9, **GIVEN).outside == ()

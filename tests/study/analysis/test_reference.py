"""The reference results that ship, and what the manual says of them."""

import re
from dataclasses import replace

import pytest
from docs_examples import run_examples

from calibound.files import bundled
from calibound.study.analysis.claims.variants import assess
from calibound.study.analysis.reference import panels_of, stored_runs
from calibound.study.analysis.verify import FAIL, PASS, compare

MEASURED = ("n", "positives", "frequency", "error")


@pytest.fixture(scope="module")
def runs():
    return stored_runs()


def some(panels, repeats):
    return {
        model: replace(panel, **{name: getattr(panel, name)[..., repeats] for name in MEASURED})
        for model, panel in panels.items()
    }


def test_one_half_of_the_reference_agrees_with_the_other(runs):
    for name, experiment in runs[0].config.selected().items():
        halves = (some(panels_of(runs[0], name), slice(start, None, 2)) for start in (0, 1))
        assert compare(*halves, experiment.groups).status == PASS


@pytest.mark.parametrize("name", ["compas_sex", "compas_race"])
def test_a_shift_in_any_model_of_compas_fails_with_other_splits(runs, name):
    ours, theirs = (some(panels_of(runs[0], name), slice(start, None, 2)) for start in (0, 1))
    for model, panel in ours.items():
        error = panel.error.copy()
        error[:, :, 0, 1] += 0.03
        assert compare(ours | {model: replace(panel, error=error)}, theirs, "ab").status == FAIL


def test_the_manual_gives_the_verdicts_that_the_reference_does(runs):
    findings = bundled("docs/claims.md").read_text().partition("## Sensitivity")[0]
    rows = [line.split(" | ")[-2:] for line in re.findall(r"^\| \d+ \| (.*) \|$", findings, re.M)]
    assert rows == [
        [f.where_run + "†" * (f.where_run != f.verdict) for f in row]
        for row in zip(*(assessment.findings for assessment in assess(runs[0])), strict=True)
    ]


def test_the_manual_redraws_the_reference(tmp_path):
    run_examples(bundled("docs/verify.md"), tmp_path)
    assert (tmp_path / "redrawn/report.pdf").stat().st_size > 100_000
    assert len(list(tmp_path.glob("redrawn/figures/figure?.pdf"))) >= 4
    for folder, stored in ("tables", "population"), ("tables/census", "census"):
        claims = bundled(f"results/reference/{stored}/tables/population_claims.csv").read_text()
        assert (tmp_path / "redrawn" / folder / "population_claims.csv").read_text() == claims

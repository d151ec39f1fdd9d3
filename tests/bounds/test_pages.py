"""The examples and the numbers of the two manual pages."""

from pathlib import Path

from docs_examples import run_examples

from calibound import bounds

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run_and_print_what_the_page_shows(tmp_path):
    page = DOCS / "bounds.md"
    printed = run_examples(page, tmp_path)
    shown = page.read_text().split("--plot vc.png\n")[1].split("```")[0]
    for part in shown.split("...\n"):
        assert part in printed[0]
    assert (tmp_path / "vc.png").stat().st_size > 0


def test_the_comparison_table_is_current():
    page = (DOCS / "proofs.md").read_text()
    asked = {"epsilon": 0.1, "gamma": 1 / 3, "psi": 0.1, "groups": 2}
    columns = [bounds.compare(base, **asked) for base in (bounds.vc(100), bounds.finite(1))]
    for whole_class, single in zip(*columns, strict=True):
        assert f"| {whole_class.samples:,} | {single.samples:,} |" in page

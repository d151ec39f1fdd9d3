"""What the command prints, writes and exits with."""

import csv
import io
import json
import os
import subprocess
import sys

import pytest

from calibound.cli.output import as_csv, as_json

COLUMNS = ["--label", "y", "--prediction", "pred", "--group", "g"]
# Predicted 1, 90% of the east and 40% of the west are positive.
UNFAIR = (
    "y,pred,g\n" + "1,1,east\n" * 90 + "0,1,east\n" * 10 + "1,1,west\n" * 40 + "0,1,west\n" * 60
)
AWKWARD = ["=1+1", "@home", "[bold]x[/]", "$5-$10 \\frac{", "\x1b[2Jclear", "東京", "a" * 300]


@pytest.fixture
def awkward(save):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([["y", "pred", "g"], *([1, 1, name] for name in AWKWARD)])
    return save(buffer.getvalue())


def test_the_report_leads_with_the_gap_and_states_its_terms(save, cli):
    text = " ".join(cli("audit", save(UNFAIR), *COLUMNS).out.split())
    assert text.startswith("Gaps between groups at the same prediction 1 of 1 gap is larger")
    for words in (
        "positive for 90.0% where g = east and for 40.0% where g = west",
        "a gap of 50.0 points (31.4 to 66.3)",
        "east 0 0 0 undefined",
        "200 read, 200 audited, 0 dropped",
        "'1' is positive",
        "mean prediction - mean label",
        "hold together with 95% confidence",
    ):
        assert words in text


@pytest.mark.parametrize(("tolerance", "code"), [(0.3, 1), (0.6, 0), (0.9, 0)])
def test_only_a_category_outside_the_tolerance_fails_a_lenient_gate(tolerance, code, save, cli):
    done = cli("audit", save(UNFAIR), *COLUMNS, "--tolerance", tolerance, "--no-strict")
    assert done.code == code
    assert "Rows still needed" in done.out


def test_csv_holds_only_the_table(save, cli):
    done = cli("audit", save(UNFAIR), *COLUMNS, "--format", "csv")
    assert done.out.splitlines()[:2] == [
        "group.g,predicted,n,positives,error,low,high",
        "east,0,0,0,,,",
    ]
    assert "200 audited" in done.err
    (gap,) = csv.DictReader(
        io.StringIO(cli("audit", save(UNFAIR), *COLUMNS, "--gaps", "--format", "csv").out)
    )
    assert (gap["group.g"], gap["other.g"], gap["gap"], gap["differs"]) == (
        "east",
        "west",
        "-0.5",
        "true",
    )


def test_files_are_written_even_when_the_check_fails(save, cli, tmp_path):
    output, plot = tmp_path / "new" / "audit.JSON", tmp_path / "audit.pdf"
    done = cli(
        "audit", save(UNFAIR), *COLUMNS, "--tolerance", 0.15, "--output", output, "--plot", plot
    )
    assert (done.code, done.out) == (1, "")
    needed = json.loads(output.read_text())["rows_needed"]["to_decide"]
    assert needed["limit"] == {"group": {"g": "east"}, "predicted": 1}
    assert plot.read_bytes().startswith(b"%PDF")


def test_bad_destinations_are_refused_before_anything_is_written(save, refused, tmp_path):
    path = save(UNFAIR)
    assert "would overwrite" in refused(
        path, "--output", tmp_path / ".." / tmp_path.name / path.name
    )
    assert "--format" in refused(path, "--output", tmp_path / "audit.xlsx")
    assert ".png" in refused(path, "--output", tmp_path / "a.csv", "--plot", tmp_path / "a.bmp")
    assert "folder" in refused(path, "--plot", tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == UNFAIR


def test_one_column_in_two_roles(save, refused):
    assert "given twice" in refused(save(UNFAIR), "--group", "G")
    assert "given twice" in refused(save(UNFAIR), "--prediction", "Y")


def test_an_id_is_refused_before_the_rest_is_read(save, refused):
    rows = "".join(f"1,1,{place}\n" for place in range(300_000))
    assert "looks like an ID" in refused(save(f'y,pred,g\n{rows}"never reached'))


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(awkward, cli, audited, tmp_path):
    table = cli("audit", awkward, *COLUMNS, "--gaps", "--plot", tmp_path / "a.svg").out
    assert "\x1b" not in table
    assert all(name in table for name in ("[bold]x[/]", "\\x1b[2Jclear", "東京"))
    assert "$5-$10" in (tmp_path / "a.svg").read_text()
    cells = [
        row[0]
        for row in csv.reader(io.StringIO(cli("audit", awkward, *COLUMNS, "--format", "csv").out))
    ]
    assert {"'=1+1", "'@home"} < set(cells)
    assert {c["group"]["g"] for c in audited(awkward)["categories"]} == set(AWKWARD)


def test_a_plot_of_many_groups_says_that_it_is_partial(save, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("calibound.plots.audit._MOST_PANELS", 5)
    path = save("y,s,g\n" + "".join(f"{i % 2},0.{i % 10},g{i % 7}\n" for i in range(70)))
    options = ["--label", "y", "--score", "s", "--bins", 3, "--group", "g", "--tolerance", 0.2]
    options += ["--no-strict"]
    assert cli("audit", path, *options, "--plot", tmp_path / "a.svg").code == 0
    assert "Only 5 of the 7 groups" in " ".join((tmp_path / "a.svg").read_text().split())


def test_undefined_values_and_numbers_in_machine_formats():
    assert json.loads(as_json({"a": [float("nan"), float("inf"), 1]})) == {"a": [None, None, 1]}
    assert as_csv([{"a": -1.5, "b": "-1", "c": "-x"}, {"d": None}]) == "a,b,c,d\n-1.5,-1,'-x,\n,,,"


def test_a_real_process_is_light_and_writes_utf8_in_any_locale(awkward):
    script = (
        "import atexit, sys; from calibound.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "audit", "-", *COLUMNS],
        input=awkward.read_bytes(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert "東京" in done.stdout.decode()
    heavy = {"torch", "sklearn", "snakemake", "numba", "matplotlib", "seaborn", "scipy.stats"}
    assert not heavy & set(done.stderr.decode().split())


@pytest.mark.parametrize("option", ["--label", "--prediction", "--score"])
def test_a_second_column_never_replaces_the_first(option, save, refused):
    message = refused(save(UNFAIR), option, "a", option, "b")
    assert f"{option} is given twice" in message
    assert "'a' and 'b'" in message


def test_nor_does_a_second_label_in_init(save, cli):
    done = cli("init", save(UNFAIR), "--label", "y", "--label", "g", "--output", "-")
    assert (done.code, "--label is given twice" in done.err) == (2, True)


def test_thousands_of_groups_are_summarised(save, cli, audited):
    rows = "".join(f"{i // 600 % 2},1,{i % 600}\n" for i in range(2400)) + "0,1,worst\n" * 50
    path = save(f"y,pred,g\n{rows}")
    lines = cli("audit", path, *COLUMNS).out.splitlines()
    text = " ".join(" ".join(lines).split())
    assert len(lines) < 60
    assert "601 groups of 4 to 50 rows" in text
    assert "------ worst 1 50 0 +1.000" in text
    assert "Is it an identifier or a number?" in text
    assert len(audited(path)["categories"]) == 1202
    assert len(cli("audit", path, *COLUMNS, "--format", "csv").out.splitlines()) == 1203

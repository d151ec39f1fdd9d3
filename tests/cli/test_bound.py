"""`calibound bound`, as a user types it."""

import csv
import json
import subprocess
import sys

import pytest

SETTING = "--delta 0.05 --gamma 1/3 --psi 0.1 --groups 2"
NETWORK = "relu --width 1000 --spectral-norms 2,1.5 --row-norms 20 --row-norms 1.5"
BASES = [
    "finite --size 2^40",
    "vc --dimension 100",
    "rademacher --coefficient 3",
    "rademacher --complexity 0.001 --expected --theorem7",
    "kernel --norm 10 --margin 0.5 --band 0.002 --radius 1 --intercept 0",
    f"{NETWORK} --radius 1 --margin 1 --band 0",
    "hard-margin --margin 0.1 --radius 1",
]


@pytest.fixture
def bound(cli):
    def run(line, *more):
        base, *rest = line.split()
        return cli("bound", base, *SETTING.split(), *rest, *more)

    return run


@pytest.fixture
def answer(bound):
    def run(line):
        outcome = bound(line, "--format", "json")
        assert (outcome.code, outcome.err) == (0, "")
        return json.loads(outcome.out)

    return run


@pytest.mark.parametrize("base", BASES)
def test_each_base_bound_works_in_both_directions(answer, base):
    there = answer(f"{base} --epsilon 0.1")
    back = answer(f"{base} --samples {there['samples']}")
    assert back["epsilon"] == pytest.approx(0.1, rel=1e-4)
    assert there["guarantee"] is back["guarantee"] is True
    assert there["assumptions"] == back["assumptions"] != []


@pytest.mark.parametrize(
    ("base", "missing"),
    [
        ("kernel --norm 10 --margin 0.5", "(band, radius, intercept)"),
        ("kernel --norm 10 --margin 0.5 --band 0.002 --radius 1", "(intercept)"),
        (f"{NETWORK} --radius 1", "(margin, band)"),
    ],
)
def test_a_limit_that_nobody_gave_voids_the_guarantee(answer, bound, base, missing):
    found = answer(f"{base} --epsilon 0.1")
    assert (found["guarantee"], found["kind"], found["status"]) == (False, "estimate", "ok")
    assert not any(other["guarantee"] for other in found["alternatives"])
    out = " ".join(bound(f"{base} --epsilon 0.1").out.split())
    assert missing in out and "Guarantee" not in out


@pytest.mark.parametrize("base", [*BASES, "kernel", f"{NETWORK} --frobenius 100"])
def test_a_printed_formula_is_marked(answer, bound, base):
    printed = answer(f"{base} --epsilon 0.1 --as-printed")
    assert (printed["guarantee"], printed["method"]) == (False, "theorem1")
    assert "No guarantee" in " ".join(bound(f"{base} --samples 1e9 --as-printed").out.split())


@pytest.mark.parametrize(
    ("line", "samples"),
    [
        ("vc --dimension 100", 2_181_446),
        ("vc --dimension 100 --labels 10", 2_184_282),
        ("vc --dimension 100 --method ratio", 9_610_726),
        ("vc --dimension 100 --method theorem1 --shadow-base", 528_285_294),
        ("vc --dimension 100 --method sharpened", 759_142_248),
        ("vc --dimension 100 --method theorem1", 7_840_969_338),
        ("hard-margin --margin 0.1 --diameter 2 --as-printed", 692_199),
    ],
)
def test_the_three_formats_agree(answer, bound, line, samples):
    line += " --epsilon 0.1"
    [row] = csv.DictReader(bound(line, "--format", "csv").out.splitlines())
    assert answer(line)["samples"] == int(row["samples"]) == samples
    assert f"Samples    {samples:,}\n" in bound(line).out


def test_the_table_names_method_assumptions_and_alternatives(bound):
    out = bound("vc --dimension 100 --epsilon 0.1").out
    for expected in ("shadow-sample", "VC dimension at most 100", "7,840,969,338", "3,063"):
        assert expected in out


def test_the_lower_bound_for_the_class_stands_beside_every_vc_result(answer, bound):
    there = answer("vc --dimension 100 --epsilon 0.1")
    assert (there["class_lower_bound"], there["lower_bound"]) == (252_418, 3063)
    assert [each["samples"] for each in there["on_shadow_base"]] == [51_160_578, 528_285_294]
    back = answer("vc --dimension 100 --samples 2181446")
    assert back["class_lower_bound"] == pytest.approx(252_418, abs=2)
    assert 0.03 < back["class_lower_epsilon"] < 0.04
    for line in "vc --samples 1000", "vc --epsilon 0.1 --as-printed", "vc-rate --epsilon 0.1":
        assert "lower bound for this VC dimension" in bound(f"{line} --dimension 100").out
    assert "class_lower_bound" not in answer("finite --size 9 --epsilon 0.1")


def test_intervals_from_a_table_of_training_rows(cli, tmp_path):
    rows = [("yes", 0.2, "a")] * 750 + [("no", 0.2, "a")] * 4250 + [("yes", 0.9, "a")] * 1400
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("y", "p", "g"), *rows, ("no", 0.1, "=b")])
    line = "bound", "trained", tmp_path / "t.csv", "--label", "y", "--group", "g", "--score", "p"
    assert "--score with --threshold" in cli(*line, "--dimension", 86).err
    line += "--dimension", 86, "--threshold", 0.5
    found = json.loads(cli(*line, "--format", "json").out)["categories"]
    [large] = (each for each in found if each["n"] == 5000)
    assert (large["group"], large["error"]) == ({"g": "a"}, -0.15)
    assert (large["low"], large["high"]) == pytest.approx((-0.40875, -0.01890), abs=5e-6)
    assert "-0.409 to -0.018" in cli(*line).out and "no rows  " in cli(*line).out
    assert cli(*line, "--format", "csv").out.count(",true") == 2  # the small group's are vacuous


def test_vacuous_and_unreachable_bounds_say_so(answer, bound):
    assert "1 (vacuous)" in bound("vc --dimension 100 --samples 1,000").out
    assert answer("vc --dimension 100 --samples 10")["guarantee"] is False
    assert "no solution" in bound("rademacher --complexity 0.1 --epsilon 0.1").out
    assert answer("rademacher --complexity 0.1 --epsilon 0.1")["samples"] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vc --dimension 3 --epsilon 1.5", "--epsilon must be in (0, 1), not 1.5."),
        ("vc --dimension 3 --epsilon 0.1 --psi 0", "--psi must be in (0, 1]"),
        ("vc --dimension 3 --epsilon 0.1 --gamma nan", "--gamma must be in (0, 1]"),
        ("vc --dimension 3 --epsilon 0.1 --gamma 1/0", "not a number"),
        ("vc --dimension 0 --epsilon 0.1", "--dimension must be a whole number, 1 or more"),
        ("vc --dimension 3 --samples 2.5", "not a whole number"),
        ("vc --dimension 3 --samples 1e200", "--samples must be at most 1e+100"),
        ("finite --size 1e999999 --epsilon 0.1", "at most 4,000 digits"),
        ("vc --dimension 3", "either --epsilon"),
        ("vc --dimension 3 --epsilon 0.1 --samples 9", "either --epsilon"),
        ("vc --dimension 3 --epsilon 0.1 --method ratio --as-printed", "not in the paper"),
        ("vc --dimension 3 --epsilon 0.1 --plot curve.txt", ".png"),
        ("vc --dimension 3 --epsilon 0.1 --labels 1", "--labels must be a whole number, 2 or more"),
        ("vc --dimension 3 --epsilon 0.1 --shadow-base --as-printed", "Leave out --as-printed"),
        ("vc-rate --dimension 3 --epsilon 0.1 --constant 0", "--constant must be in"),
        ("rademacher --epsilon 0.1", "Give --complexity"),
        ("kernel --epsilon 0.1", "needs --norm"),
        ("kernel --norm 1 --band 2 --epsilon 0.1", "--band must be in [0, 1]"),
        ("kernel --norm 1 --epsilon 0.1 --method ratio", "Use --method sharpened"),
        (f"{NETWORK} --epsilon 0.1", "needs --radius"),
        (f"{NETWORK} --row-norms 3 --radius 1 --epsilon 0.1", "2 --spectral-norms and 3 --row-"),
        (f"{NETWORK} --frobenius 1 --epsilon 0.1", "only the printed formula"),
        ("hard-margin --margin 0.1 --diameter 2 --epsilon 0.1", "needs --radius"),
        ("hard-margin --margin 2 --radius 1 --epsilon 0.1", "--margin must be in (0, radius]"),
    ],
)
def test_bad_input_exits_2_with_its_cause(bound, line, message):
    outcome = bound(line)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line",
    [
        "vc --dimension 100 --samples 1e7",
        "hard-margin --margin 0.1 --diameter 2 --as-printed --epsilon 0.1",
        "rademacher --complexity 1 --epsilon 0.1",
    ],
)
def test_the_plot_shows_each_method(bound, tmp_path, line):
    assert bound(line, "--plot", tmp_path / "curve.svg").code == 0
    drawn = (tmp_path / "curve.svg").read_text()
    assert "Theorem 1" in drawn
    assert ("Ratio bound" in drawn) == line.startswith("vc")
    assert ("Lower bound for the VC dimension" in drawn) == line.startswith("vc")
    assert ("no guarantee" in drawn) == ("--as-printed" in line)
    assert ("no solution" in drawn) == line.startswith("rademacher")


@pytest.mark.parametrize("command", ["bound vc --dimension 3", "plan"])
def test_a_bound_or_a_plan_imports_no_learner(command):
    program = (
        "import sys, atexit; from calibound.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    line = f"{command} --epsilon 0.1 {SETTING}"
    done = subprocess.run(
        [sys.executable, "-c", program, *line.split()], capture_output=True, text=True, check=True
    )
    heavy = {"sklearn", "torch", "numba", "snakemake", "pandas", "matplotlib", "calibound.models"}
    assert heavy.isdisjoint(done.stderr.split())
    assert "calibound.bounds" in done.stderr.split()

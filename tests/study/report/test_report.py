"""The report stays true, and a user's text stays text."""

import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import typst
from simulated_runs import CELEBA, CELEBA_SUBSET, edit_counts, write_run
from small_population import people, settings
from typeset_latex import latex_text

from calibound.documents.latex import latex_table
from calibound.files import bundled
from calibound.plots.convergence import draw_convergence
from calibound.plots.scatter import draw_experiment
from calibound.plots.style import drawing
from calibound.study import outputs
from calibound.study.analysis.reference import stored_populations, stored_runs
from calibound.study.config import Config
from calibound.study.design import design_study
from calibound.study.loading import load_config
from calibound.study.report.content import Content
from calibound.study.report.population import Population
from calibound.study.report.theory import gain_facts
from calibound.study.results import open_run

BY_SEX = ["adult_sex", "compas_sex"]
MARKUP = ('#panic("x") *a* $b_c$ @d <e>', r"\input{x} 5% & [f] --g~^|")


def words(node):
    """Flatten Typst content, as a query returns it, to its text."""
    if isinstance(node, list):
        return "".join(map(words, node))
    if not isinstance(node, dict):
        return ""
    if node.get("func") in ("space", "parbreak", "linebreak"):
        return " "
    return node["text"] if isinstance(node.get("text"), str) else words(list(node.values()))


@pytest.fixture
def prose(tmp_path, reference, monkeypatch):
    """Lay a run's report out around blank figures, and return its text."""
    found, blank = [], tmp_path / "blank.pdf"
    with drawing(blank, size=(2, 0.2)):
        pass

    def lay_out_and_read(source, root):
        reader = source.with_name("read.typ")
        reader.write_text('#let all = include "main.typ"\n#all #metadata(all) <all>')
        found.append(words(json.loads(typst.query(reader, "<all>", field="value", root=root))))
        return b""

    def read(folder):
        content = Content(open_run(folder), folder)
        (folder / "figures/log").mkdir(parents=True)
        for figure in content.figures.values():
            shutil.copyfile(blank, figure.path)
        content.write()
        return " ".join(found.pop().split())

    monkeypatch.setattr(typst, "compile", lay_out_and_read)
    return read


@pytest.fixture(scope="module")
def stored():
    """The report on the runs that ship."""
    return Content(stored_runs()[0], None, stored_populations())


@pytest.fixture
def own_run(tmp_path):
    """A user's table and model, whose names are full of markup."""
    experiment = {"dataset": "mine", "attribute": "_a_", "groups": MARKUP, "sizes": [50, 100]}
    model = {"estimator": "sklearn.tree.DecisionTreeClassifier", "title": MARKUP[0]}
    counts = {"_a_": dict.fromkeys(MARKUP, 500)}
    dataset = replace(CELEBA, title=MARKUP[1], kind="table", rows=1000, counts=counts)
    return write_run(
        tmp_path / "own",
        definitions={"experiments": {"own": experiment}, "models": {"tree": model}},
        datasets={"mine": dataset},
        experiments=["own"],
        models=["tree"],
        repeats=2,
    )


@pytest.mark.parametrize(("factor", "tightest"), [(2, False), (0.5, True)])
def test_the_captions_and_answers_follow_the_data(prose, tmp_path, factor, tightest):
    def spread(_, model):
        return 0.02 * (factor if model == "relu_net" else 1)

    text = prose(write_run(tmp_path, experiments=BY_SEX, repeats=8, spread=spread))
    assert ("move least under the ReLU network" in text) == tightest
    assert ("and most under the ReLU network" in text) != tightest
    assert re.search(r"better than the SVMs\? ?both ?(yes|no)", text)[1] == ("no", "yes")[tightest]
    assert "a single answer to 8 questions" in text
    assert "Theorem 1" in text
    assert "constant guess" not in text
    assert "worst" not in text.lower()


def test_one_repeat_of_one_model_settles_nothing(prose, tmp_path):
    text = prose(write_run(tmp_path, experiments=["compas_race"], models=["rbf_svm"], repeats=1))
    assert "No claim is settled" in text
    assert "too few repeats to show any dispersion" in text
    assert "Figures 1, 2, 3 and 4" in text


def test_stored_runs_are_cited_as_such(prose, tmp_path, reference):
    scaled = bundled("config/standardized.yaml")
    write_run(reference / "scaled", scaled, experiments=["compas_sex_standardized"], repeats=5)
    subset = {"experiments": ["celeba_sex"], "datasets": {"celeba": CELEBA_SUBSET}}
    write_run(reference / "subset", **subset, repeats=2)
    smaller = {"celeba": replace(CELEBA_SUBSET, rows=199_999, caveat="A smaller one.")}
    write_run(reference / "sample", **subset | {"datasets": smaller}, repeats=1)
    text = prose(write_run(tmp_path / "run", experiments=["compas_sex"], repeats=5))
    assert "did not train the experiments by sex, standardized" in text
    assert "This run did not train on CelebA" in text
    assert CELEBA_SUBSET.caveat in text


def test_an_own_study_claims_nothing_about_the_paper(prose, own_run):
    text = prose(own_run)
    assert all(name in text for name in MARKUP)
    assert not any(word in text for word in ("Adult", "COMPAS", "CelebA", "supported", "Errata"))
    ours = "times fewer", "before we saw", "results were known", "95% intervals", "RBF", "network"
    assert not [words for words in ours if words in text]
    assert text.index("No difference between the groups exceeds chance") < text.index("Findings")


def test_an_own_study_leads_with_the_group_that_is_wronged(prose, own_run):
    def wrong_when_flagged(errors):
        first = errors["group"] == MARKUP[0]
        return errors["positives"].mask(
            errors["predicted"] == 1, errors["n"] * (0.69 - 0.29 * first)
        )

    edit_counts(own_run, wrong_when_flagged)
    lead = prose(own_run).partition("Findings")[0]
    assert (
        f"is 60% for '{MARKUP[0]}', against 31% for '{MARKUP[1]}'. The difference exceeds" in lead
    )


def test_the_gap_of_each_column_of_groups_is_named():
    run = stored_populations()[0]
    rows = run.population.query("experiment == 'compas_size'")
    both = run.config.definitions.experiments["compas_size"].model_copy(
        update={"evaluate": ["sex", "age"]}
    )
    run.config.definitions.experiments["compas_size"] = both
    vars(run)["population"] = pd.concat([run.population, rows.assign(attribute="age")])
    next(o for o in outputs.OUTPUTS if o.name == "population_claims").compute_tables(run)
    caption = Population(run, "").captions()["compas_size"]
    assert "For sex, the gap" in caption and "For age, the gap" in caption


def test_long_names_stay_inside_the_figures(tmp_path, monkeypatch):
    long = [f"{letter} very long name " * 9 for letter in "AB"]
    experiment = {"dataset": "mine", "attribute": "c" * 70, "groups": long, "sizes": [50, 100]}
    models = {key: {"estimator": "a.B", "title": long[0]} for key in "abc"}
    counts = {"c" * 70: dict.fromkeys(long, 500)}
    dataset = replace(
        CELEBA, title="t" * 60, rows=1000, counts=counts, targets={"y": ("no", "yes")}
    )
    given = {"experiments": {"own": experiment}, "models": models}
    run = write_run(
        tmp_path,
        definitions=given,
        datasets={"mine": dataset},
        experiments=["own"],
        models=[*models],
        repeats=2,
    )
    boxes = []

    def measure(figure, path, **_):
        figure.draw_without_rendering()
        boxes.append((figure.get_tightbbox(), figure.get_figwidth()))
        path.touch()

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", measure)
    draw_experiment(open_run(run), "own", tmp_path / "a.png")
    draw_convergence(open_run(run), tmp_path / "b.png")
    assert [box.x0 >= 0 and box.x1 <= width for box, width in boxes] == [True, True]


def test_a_run_gets_no_figure_that_would_be_empty():
    chosen = {"experiments": ["celeba_sex", "adult_balance"], "repeats": 1}
    made = {output.name for output in outputs.outputs_of(load_config(chosen))}
    assert made.isdisjoint({"convergence", "random_labels", "training_intervals"})


def test_a_new_entry_of_the_registry_reaches_the_report(prose, own_run, monkeypatch):
    added = outputs.Output("new", "A new section", Config.selected, "What is new.", draw="a:b")
    monkeypatch.setattr(outputs, "OUTPUTS", (*outputs.OUTPUTS, added))
    text = prose(own_run)
    assert "A new section" in text and "What is new." in text


def test_the_report_reads_the_tables_that_the_rules_wrote(cli, tmp_path, reference):
    run = open_run(write_run(tmp_path / "run", experiments=["compas_sex"], repeats=5))
    cli("step", "outputs", run.folder, "--compute=claims", "--output", run.folder)
    edited = run.table("claims").assign(verdict="as written")
    edited.to_csv(run.folder / "tables/claims.csv", index=False)
    verdicts = Content(open_run(run.folder), tmp_path).tables["verdicts"]
    assert {row[verdicts.header.index("Verdict")] for row in verdicts.rows} == {"as written"}


def test_the_latex_tables_compile(own_run, stored, tmp_path):
    tables = [*Content(open_run(own_run), own_run).tables.items(), *stored.tables.items()]
    text = latex_text("".join(latex_table(table, name) for name, table in tables), tmp_path)
    assert "Balanced data converge fastest." in text and "#panic(" in text


@pytest.mark.filterwarnings("error")
def test_redraw_makes_everything_from_the_reference(cli, own_run, reference, tmp_path):
    own_run.rename(reference)
    assert cli("redraw", "--output", tmp_path / "out").code == 0
    made = {path.name for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert {"own.png", "convergence.pdf", "claims.csv", "dispersion.tex", "report.pdf"} <= made
    assert (tmp_path / "out/figures/log/own.pdf").exists()


def test_redraw_keeps_out_of_another_run(cli, own_run, tmp_path):
    other = write_run(tmp_path / "other", experiments=["compas_sex"], repeats=1)
    outcome = cli("redraw", own_run, "--output", other)
    assert (outcome.code, "holds another run" in outcome.err) == (2, True)
    assert not (other / "figures").exists()


def test_a_vacuous_bound_is_called_so_and_gains_are_on_a_fair_base(stored):
    promised = stored.tables["bounds"]
    epsilons = [row[promised.header.index("ε")] for row in promised.rows]
    assert "vacuous" in epsilons
    assert all(cell == "vacuous" or float(cell) < 1 for cell in epsilons)
    assert [row[2] for row in stored.tables["gains"].rows[1::2]] == ["528,285,294", "2,181,446"]
    assert gain_facts()["ratio"] == "55"
    assert gain_facts()["range"].endswith("45 at ψ = 0.5")


def test_a_long_label_is_named_whole(tmp_path):
    label, given = "readmitted within thirty days of discharge", settings(tmp_path)
    people().rename(columns={"y": label}).to_csv(tmp_path / "people.csv", index=False)
    given["definitions"]["datasets"]["people"]["label"] = label
    described = design_study(load_config(given)).datasets["people"]
    assert described.targets[label][1] == f"predicted {label} = 1"

"""`calibound init`, and a user's table as a dataset."""

import shlex

import numpy as np
import pandas as pd
import pytest

from calibound import InputError
from calibound.data.own_table import OwnTable
from calibound.study.design import design_study
from calibound.study.init.proposal import LEAST_GROUP, _sizes
from calibound.study.loading import load_config


@pytest.fixture
def table():
    random, rows = np.random.default_rng(0), 300
    label, sex = random.random(rows) < 0.4, random.choice(["F", "M"], rows)
    return pd.DataFrame(
        {
            "customerId": random.permutation(10**5)[:rows],
            "serial": np.arange(rows) * 7,
            "reference": [f"R{place}" for place in range(rows)],
            "opened": "2024-01-" + pd.Series(random.integers(10, 20, rows)).astype(str),
            "country": "NO",
            "sex": sex,
            "title": np.where(sex == "F", "Ms", "Mr"),
            "income": random.normal(label, 1).round(3),
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 80, rows)),
            "region": random.choice(["NA", "EU", "eu", ""], rows),
            "zip": random.choice([10115, 80331, 20095], rows),
            "loss": label * random.uniform(1, 9, rows),
            "letter": np.where(label & (random.random(rows) < 0.5), "sent", ""),
            "outcome": np.where(label, "late", "repaid"),
        }
    )


@pytest.fixture
def init(cli, tmp_path, monkeypatch):
    """Save a table, run init on it in a folder of its own, and return what happened."""
    monkeypatch.chdir(tmp_path)

    def run(frame, *options, name="loans.csv", **style):
        frame.to_csv(name, index=False, **style)
        return cli("init", name, *options)

    return run


def study_of(path):
    return design_study(load_config(path, folders=[path.parent]))


def test_the_configuration_runs_as_written_and_holds_no_id_or_leak(init, table, tmp_path):
    done = init(table)
    assert (done.code, done.out) == (0, "")
    assert "Guessed --positive 'late'" in done.err
    study = study_of(tmp_path / "loans.yaml")
    (own,) = study.config.definitions.datasets.values()
    assert (own.label, own.positive, own.attributes) == ("outcome", "late", ["sex"])
    assert (own.numeric, own.categorical) == (["income", "age"], ["region", "zip"])
    assert len(study.tasks) == 3
    text = (tmp_path / "loans.yaml").read_text()
    for name, reason in {
        "customerId": "its name suggests an ID",
        "serial": "counts the rows",
        "reference": "has 300 different values",
        "opened": "holds dates",
        "country": "is the same in every row",
        "title": "is the group",
        "loss": "leaks",
        "letter": "leaks",
    }.items():
        assert f'"{name}": {reason}' in text


def test_every_column_of_groups_gets_an_experiment_and_all_a_population(init, table, tmp_path):
    frame = table.assign(race=np.resize(["a", "b", "c"], 300), age_group=table.age // 40)
    assert "--group 'sex' and 'race'" in init(frame).err  # age_group lacks values
    config = load_config(tmp_path / "loans.yaml", folders=[tmp_path])
    assert config.experiments == ["my_loans_sex", "my_loans_race"]
    chosen = {"experiments": ["my_loans_population"]}
    study = design_study(load_config(tmp_path / "loans.yaml", chosen, folders=[tmp_path]))
    (population,) = study.config.populations().values()
    assert (population.evaluate, max(population.sizes) <= 300 / 4) == (["sex", "race"], True)

    init(frame.rename(columns={"race": "Sex!"}), "--force", "--group=Sex!", "--group=sex")
    assert len(study_of(tmp_path / "loans.yaml").config.selected()) == 2


@pytest.mark.parametrize(
    ("name", "start", "said"),
    [
        ("fnlwgt", 100_000, '"fnlwgt": looks like a sampling weight'),
        ("SampleWeight", 1, '"SampleWeight": looks like a sampling weight'),
        ("weight", 50, '"weight"  # may be a sampling weight'),
        ("visit_date", 45_000, '"visit_date": looks like a date'),
        ("created_at", 1.7e9, '"created_at": looks like a date'),
        ("admitted", 45_000, '"admitted"  # may be a date'),
        ("admitted", 20240101, '"admitted"  # may be a date'),
        ("growth", 50, '"growth"\n'),
    ],
)
def test_no_weight_or_serial_date_is_taken_silently(init, table, tmp_path, name, start, said):
    done = init(table.assign(**{name: start + np.arange(300) % 23}))
    assert said in (tmp_path / "loans.yaml").read_text()
    assert (name in done.err) == (name != "growth")


def test_a_spreadsheets_export_gives_the_same_dataset(init, table, tmp_path):
    init(table)
    init(table, name="export.csv", sep=";", decimal=",", encoding="utf-16")
    clean, export = (
        next(iter(study_of(tmp_path / name).config.definitions.datasets.values())).load()
        for name in ("loans.yaml", "export.yaml")
    )
    assert clean.features.shape == (300, 2 + 3 + 3 + 2)
    np.testing.assert_array_equal(clean.features.toarray(), export.features.toarray())
    np.testing.assert_array_equal(clean.targets["outcome"], table.outcome == "late")


def test_awkward_text_survives_yaml_and_the_shell(init, table, tmp_path):
    column, groups = 'g: "#1" {x}', ["NO", "010"]
    frame = table.assign(sex=table.sex.map({"F": "NO", "M": "010"})).rename(columns={"sex": column})
    output = tmp_path / "sub dir" / "it's $(here).yaml"
    done = init(
        frame, "--group", column, "--compare", "no", "010", "--output", output, name="~ä $x.csv"
    )
    (experiment,) = study_of(output).config.selected().values()
    assert (experiment.attribute, list(experiment.groups)) == (column, groups)
    assert shlex.split(done.err.splitlines()[-1])[2:] == [
        "-d",
        "a_x-study",
        "--configfile",
        str(output),
    ]


def test_no_file_is_replaced_silently(init, table, tmp_path):
    (tmp_path / "loans.yaml").write_text("mine")
    assert "--force" in init(table).err
    assert "experiments:" in init(table, "--output", "-").out
    assert (tmp_path / "loans.yaml").read_text() == "mine"
    assert "would overwrite" in init(table, "--output", "loans.csv", "--force").err
    assert init(table, "--force", "--ignore", "AGE").code == 0
    assert '"age": ignored' in (tmp_path / "loans.yaml").read_text()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:12], [], "two groups of at least"),
        (lambda t: t[["sex", "outcome", "loss"]], [], "No column is left"),
        (lambda t: t[["sex", "income"]], [], "--label"),
        (lambda t: t.assign(outcome=1), ["--label", "outcome"], "both classes"),
        (lambda t: t.assign(outcome=t.outcome.mask(t.index == 4)), [], "data row 5"),
        (
            lambda t: t[["income", "sex", "outcome"]].set_axis([0.3, "M", "late"], axis=1),
            [],
            "header",
        ),
        (lambda t: t, ["--label", "income"], "two classes"),
        (lambda t: t, ["--group", "reference"], "looks like an ID"),
        (lambda t: t, ["--compare", "F", "X"], "no group 'X'"),
        (lambda t: t, ["--ignore", "nothing"], "no column 'nothing'"),
    ],
)
def test_refusals_write_nothing(change, options, message, init, table, tmp_path):
    done = init(change(table), *options)
    assert done.code == 2
    assert message in done.err
    assert not list(tmp_path.glob("*.yaml"))


def test_sizes_leave_rows_to_test_on():
    for rows in [*range(LEAST_GROUP, 700), 10**7]:
        sizes = _sizes(rows)
        assert len(set(sizes)) > 1
        assert 3 <= min(sizes) < max(sizes) <= 0.75 * rows


def test_policies_of_a_table(save, caplog):
    path = save("y,g,x\nyes,a,1\nno,a,\n,b,3\nno,,5\nno,b,9\n")
    given = {
        "path": str(path),
        "label": "Y",
        "positive": True,
        "attributes": ["g"],
        "numeric": ["x"],
    }
    with pytest.raises(InputError, match=r"data row 2.*`fill_numbers`"):
        OwnTable(**given).describe()
    with pytest.raises(InputError, match="`drop_missing`"):
        OwnTable(**given, fill_numbers=True).describe()
    with pytest.raises(InputError, match="given twice"):
        OwnTable(**given, categorical=["y"]).describe()
    assert OwnTable(**given, drop_missing=True).describe().caveat.startswith("3 of 5 rows")

    own = OwnTable(**given, drop_missing=True, fill_numbers=True, missing_group="none given")
    assert own.describe().counts == {"g": {"a": 2, "b": 1, "none given": 1}}
    assert "training rows fills 1 missing number" in caplog.text
    expected = [[1, 1, 0], [np.nan, 0, 1], [5, 1, 0], [9, 1, 0]]
    np.testing.assert_array_equal(own.load().features.toarray(), expected)


def test_copies_of_rows_are_refused_unless_they_are_independent(table, tmp_path):
    pd.concat([table] * 3).drop(columns="customerId").to_csv(path := tmp_path / "t.csv")
    given = {"path": str(path), "label": "outcome", "positive": "late", "attributes": ["sex"]}
    with pytest.raises(InputError, match="600 rows copy an earlier one"):
        OwnTable(**given, numeric=["income", "serial"]).describe()
    assert OwnTable(**given, numeric=["income"], independent=True).describe().rows == 900

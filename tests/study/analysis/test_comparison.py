import pytest
from scipy.stats import ttest_rel
from simulated_gaps import simulated

from calibound import InputError
from calibound.study.analysis.comparison import compare_runs
from calibound.study.analysis.reference import REFERENCE
from calibound.study.results import open_run


def test_standardizing_is_compared_by_a_paired_interval():
    runs = open_run(REFERENCE), open_run(REFERENCE / "standardized")
    with pytest.raises(InputError, match="pass `rename`"):
        compare_runs(*runs)
    table = compare_runs(*runs, rename={"compas_sex_standardized": "compas_sex"})
    assert len(table) == 3 * 15 * 4
    row = table.iloc[-1]
    cell = " and ".join(f"{k} == @row.{k}" for k in ("model", "z1", "z2", "group", "predicted"))
    first, second = (r.errors[r.errors.experiment.str.contains("compas_sex")] for r in runs)
    expected = ttest_rel(second.query(cell).error, first.query(cell).error).confidence_interval()
    assert (row.low, row.high) == pytest.approx(tuple(expected))


def test_draws_are_compared_on_the_repeats_that_both_have():
    runs = [simulated(lambda *fit, g=g: g, noise=0, repeats=n) for g, n in ((0.2, 3), (0.4, 2))]
    for run in runs:
        run.population[["predicted", "bin_from", "bin_to"]] = 1, None, None
    table = compare_runs(*runs, "gap").query("group == 'b'")
    assert (len(table), set(table.repeats), set(table.difference)) == (30, {2}, {0.1})
    with pytest.raises(InputError, match="Did you mean 'gap'"):
        compare_runs(*runs, "gaps")

"""The architecture page's recipes, followed to the letter."""

import re

import pandas as pd
import pytest
import yaml
from workflow_harness import ROOT

from calibound import InputError, bounds
from calibound.study.design import design_study
from calibound.study.loading import load_config

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_a_model_and_a_bound_take_a_file_each(workflow):
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (workflow.folder / name).write_text(code)
    settings = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    settings["definitions"] = workflow.settings["definitions"] | settings["definitions"]
    workflow.configure(**settings)
    workflow.run(target=None)

    table = pd.read_csv(workflow.folder / "results/tables/bounds.csv")
    row = table.query("bound == 'halfspaces' and method == 'ratio'").iloc[0]
    setting = {"epsilon": 0.1, "gamma": row.gamma, "psi": row.psi, "groups": 2}
    assert row.samples_needed == bounds.multicalibration(bounds.vc(437), **setting).samples
    assert "halfspaces" in (workflow.folder / "results/tables/latex/bounds.tex").read_text()

    with (workflow.folder / "halfspaces.py").open("a") as source:
        source.write("on_compas = bounds.vc(500)\n")
    plan = workflow.run("--dry-run", target=None)
    assert "Evaluating each model's bounds" in plan
    assert "Training" not in plan


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ({"mine": "nowhere.bound"}, "Cannot import the bound 'nowhere.bound'"),
        ({"mine": "math.pi"}, "is not a base bound"),
        ({"mine": "math.sqrt"}, "must take two arguments"),
        ({"vc": "math.pow"}, "name of a built-in bound"),
    ],
)
def test_a_wrong_bound_is_named_before_any_job(named, cause):
    config = load_config({"definitions": {"models": {"rbf_svm": {"bounds": named}}}})
    with pytest.raises(InputError, match=rf"definitions\.models\.rbf_svm\.bounds\..*{cause}"):
        design_study(config)

"""Files of kinds that broke other tools, and ProPublica's published counts."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("cases")
CASES = json.loads((FOLDER / "cases.json").read_text())["cases"]
OPTIONS = {"threshold": "--threshold", "equal_width_bins": "--bins", "positive_label": "--positive"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, audited, refused):
    output = "--score" if case["prediction"] == "score" else "--prediction"
    columns = ["--label", case["label"], output, case["prediction"], "--group", *case["groups"]]
    options = [word for key, value in case["options"].items() for word in (OPTIONS[key], value)]
    if "error" in case["expected"]:
        message = refused(FOLDER / case["file"], *options, columns=columns)
        for word in case["expected"]["error"]["must_name"]:
            assert word.lower() in message.lower()
        return
    found = audited(FOLDER / case["file"], *options, columns=columns)["categories"]
    for category, expected in zip(found, case["expected"]["categories"], strict=True):
        assert {key: category[key] for key in expected} == expected | {
            "error": pytest.approx(expected["error"], abs=1e-9)
        }


def test_a_group_of_one_has_a_wide_interval(audited):
    *_, alone, three = audited(FOLDER / "tiny_group.csv", "--pointwise")["categories"]
    assert [alone["low"], alone["high"]] == pytest.approx([-0.975, 0])
    assert [three["low"], three["high"]] == pytest.approx([0, 0.7076], abs=1e-4)


def test_propublicas_counts(audited, raw_data):
    columns = ["--label", "two_year_recid", "--score", "decile_score", "--group", "race"]
    result = audited(raw_data / "compas-scores-two-years.csv", "--threshold", 5, columns=columns)

    def confusion(*races):
        kept = [c for c in result["categories"] if not races or c["group"]["race"] in races]
        return [
            sum(c["positives"] if label else c["n"] - c["positives"] for c in kept[predicted::2])
            for label in (0, 1)
            for predicted in (0, 1)
        ]

    assert result["rows"] == 7214
    assert confusion() == [2681, 1282, 1216, 2035]
    assert confusion("African-American") == [990, 805, 532, 1369]
    assert confusion("Caucasian") == [1139, 349, 461, 505]

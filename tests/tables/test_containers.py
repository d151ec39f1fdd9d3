"""The same numbers give the same counts, whatever holds them."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import calibound
from calibound import InputError

Y, G = [0, 1, 1, 1, 0, 1], [1, 1, 1, 2, 2, 2]
P = np.array([0.2, 0.4, 0.9, 0.9, 0.9, 1.0])
COUNTS = [(2, 1), (1, 1), (0, 0), (3, 2)]
HOLDERS = {
    "array": lambda p: p,
    "column": lambda p: p[:, None],
    "scalars": list,
    "python floats": lambda p: p.tolist(),
    "objects": lambda p: pd.Series(list(p), dtype=object),
    "widened": lambda p: p.astype(float),
    "series": pd.Series,
    "nullable": lambda p: pd.array(p.astype("float32")),
    "sparse": lambda p: pd.arrays.SparseArray(p.astype("float32")),
    "categorical": lambda p: pd.Categorical(p.astype("float32")),
    "arrow": pa.array,
    "arrow in pandas": lambda p: pd.arrays.ArrowExtensionArray(pa.array(p)),
    "batches": lambda p: [p[:4], p[4:]],
}


def counts(**given):
    result = calibound.audit(**{"label": Y, "groups": G} | given)
    return [(c.n, c.positives) for c in result.categories]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_narrow_float_on_a_cut(holder, dtype):
    score = HOLDERS[holder](P.astype(dtype))
    assert counts(score=score, threshold=0.9) == COUNTS
    assert counts(score=score, bins=10) == counts(score=P, bins=10)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("form", ["parquet", "csv", "savetxt"])
def test_a_narrow_float_in_a_file(form, dtype, save, audited):
    frame, text = pd.DataFrame({"y": Y, "p": P.astype(dtype), "g": G}), io.StringIO()
    np.savetxt(text, frame, header="y p g")
    content = text.getvalue() if form == "savetxt" else getattr(frame, f"to_{form}")()
    columns = ["--label", "y", "--score", "p", "--threshold", 0.9, "--group", "g"]
    found = audited(save(content), columns=columns)["categories"]
    assert [(c["n"], c["positives"]) for c in found] == COUNTS


@pytest.mark.parametrize(
    ("score", "threshold", "reached"),
    [
        (np.array([0, 3, 230, 230, 231, 256]) / 256, 0.9, 2),  # the votes of a forest
        (np.array([1, 2, 5, 5, 6, 7], "float16"), 5.001, 2),
        (np.array([0, 0, 0, 0.1, 0.2, 0.3], "float16"), 1e-9, 3),
        (np.array([0.1, 0.2, 0.3, 0.89999998, 0.9, 1]), 0.9, 2),
        (np.array([0, 0, 0.1, 0.1, 0.2, 0.3]), np.float32(0.1), 4),
        (np.array([1, 1, 0.9, 0.9, 0.5, 0], "float16"), 0.9, 4),
    ],
)
def test_only_rounding_is_forgiven(score, threshold, reached):
    assert counts(score=score, threshold=threshold, groups=[0] * 6)[1][0] == reached


def test_a_narrow_float_names_its_group_as_it_prints():
    for dtype in "float16", "float32":
        result = calibound.audit(label=Y, prediction=Y, groups=P.astype(dtype))
        assert [c.group["group"] for c in result.categories[::2]] == ["0.2", "0.4", "0.9", "1"]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors_as_a_loop_leaves_them(dtype):
    torch = pytest.importorskip("torch")
    p = torch.tensor(P, requires_grad=True).to(getattr(torch, dtype))
    for hold in (
        lambda t: t,
        lambda t: t[:, None],
        list,
        lambda t: list(t[:, None]),
        lambda t: t.split(4),
        lambda t: t.split(2),
        lambda t: list(t[:, None].split(3)),
        lambda t: t.float(),
        lambda t: t.tolist(),
    ):
        label, groups = hold(torch.tensor(Y)), hold(torch.tensor(G))
        assert counts(label=label, score=hold(p), groups=groups, threshold=0.9) == COUNTS
        assert counts(label=label, prediction=hold(p > 0.8), groups={"g": groups}) == COUNTS
    both = torch.stack([1 - p, p], dim=1)
    for score in both, list(both), both.split(4):
        with pytest.raises(InputError, match=r"\[:, 1\]"):
            counts(score=score, bins=2)
    with pytest.raises(InputError, match="to_dense"):
        counts(score=p.float().to_sparse(), bins=2)


@pytest.mark.parametrize("ordered", [True, False])
def test_categories_keep_their_order_and_an_empty_one_is_named(ordered, save, audited):
    levels = ["low", "none", "mid", "high"]
    g = pd.Categorical(["high", "low", "mid", "mid", None, "low"], levels, ordered=ordered)
    frame = pd.DataFrame({"y": Y, "pred": Y, "g": g})
    given = {"label": "y", "prediction": "pred", "groups": "g", "missing_group": "other"}
    for found in (
        calibound.audit(frame, **given).to_dict(),
        calibound.audit(pa.table(frame), **given).to_dict(),
        audited(save(frame.to_parquet()), "--missing-group", "other"),
    ):
        expected = ["low", "mid", "high"] if ordered else ["high", "low", "mid"]
        assert [c["group"]["g"] for c in found["categories"][::2]] == [*expected, "other"]
        assert "declares 'none', but no row" in " ".join(found["notes"])

import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace

import pytest

from calibound.data import census
from calibound.data.download import Unavailable, verify

ROW = ["3"] * 41


def test_the_label_the_groups_and_the_weight_are_no_features(tmp_path):
    rows = [[*ROW, "- 50000."], [*ROW, "50000+."]]
    rows[0][11], rows[1][2], rows[1][0] = "NA", "40", "58"
    paths = {name: tmp_path / name for name in ("data", "test")}
    for path, row in zip(paths.values(), rows, strict=True):
        path.write_text(", ".join(row) + "\n")
    dataset = census.load(paths)
    columns = dict(zip(dataset.feature_names, dataset.features.toarray().T.tolist(), strict=True))
    assert (columns["age"], columns["industry_code=40"]) == ([3, 58], [0, 1])
    assert len({name.partition("=")[0] for name in columns}) == 42 - 5
    assert not any(
        name.startswith(("sex", "race", "hispanic", "survey", "income")) for name in columns
    )
    assert dataset.targets["income"].tolist() == [0, 1]
    assert dataset.attributes["hispanic_origin"].tolist() == ["NA", "3"]


def test_the_recorded_counts_cover_every_row():
    assert {sum(counts.values()) for counts in census.CENSUS.counts.values()} == {299_285}


def test_a_file_is_taken_out_of_the_publishers_archive(tmp_path):
    content, packed, path = b"t" * 50, io.BytesIO(), tmp_path / "download"
    file = replace(census.CENSUS.files[1], size=50, sha256=hashlib.sha256(content).hexdigest())
    with tarfile.open(fileobj=packed, mode="w:gz") as inner:
        for name, data in ("census-income.data", bytes(50)), (file.name, content):
            (member := tarfile.TarInfo(name)).size = 50
            inner.addfile(member, io.BytesIO(data))
    with zipfile.ZipFile(path, "w") as outer:
        outer.writestr("census.tar.gz", packed.getvalue())
    file.unpack(path)
    verify(file, path)
    with pytest.raises(Unavailable, match="not the archive"):
        file.unpack(path)

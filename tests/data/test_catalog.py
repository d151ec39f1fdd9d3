from collections import Counter

import pytest

from calibound import InputError
from calibound.data.catalog import TABLES
from calibound.data.dataset import encode, open_dataset, save_dataset


@pytest.mark.parametrize(
    ("name", "shape", "positives"),
    [
        ("adult", (48_842, 85), 11_687),
        ("compas", (7_214, 4 + 2 + 430), 3_251),
        ("compas_screened", (6_172, 4 + 2 + 386), 2_809),
    ],
)
def test_the_real_files_have_the_recorded_counts(raw_data, tmp_path, name, shape, positives):
    table = TABLES[name]
    save_dataset(table.load(raw_data / file.name for file in table.files), tmp_path)
    dataset = open_dataset(tmp_path)
    assert dataset.features.shape == shape
    assert (table.rows, len(set(dataset.feature_names))) == shape
    assert dataset.feature_names[0] == "age"
    assert {key: Counter(column) for key, column in dataset.attributes.items()} == table.counts
    assert {key: y.sum() for key, y in dataset.targets.items()} == dict.fromkeys(
        table.targets, positives
    )


def test_no_name_from_compas_is_stored(raw_data, tmp_path):
    raw = raw_data / "compas-scores-two-years.csv"
    name = raw.read_text().splitlines()[1].split(",")[1]
    save_dataset(TABLES["compas"].load([raw]), tmp_path)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert " " in name
    assert name.encode() not in stored
    assert name.encode("utf-32-le") not in stored


def test_a_raw_file_is_checked_again_when_it_is_read(raw_data, tmp_path):
    cut = tmp_path / "compas.csv"
    cut.write_bytes((raw_data / "compas-scores-two-years.csv").read_bytes()[:1000])
    with pytest.raises(InputError, match="is truncated: 1,000 of 2,546,489 bytes"):
        TABLES["compas"].load([cut])


def test_numbers_are_kept_and_every_level_gets_a_column():
    features = encode([[50, 0, 7]], [["b", "?", "b"]])
    assert features.toarray().tolist() == [[50, 0, 1], [0, 1, 0], [7, 0, 1]]

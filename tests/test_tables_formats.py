"""Parquet, NumPy and LIBSVM files, and the names by which files are found."""

import gzip
import io
import subprocess
import sys

import duckdb
import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from support.tables import joined, plain

from jaxlogreg import load_dataset
from jaxlogreg.errors import UserError
from jaxlogreg.files.tables import (
    Expected,
    Roles,
    estimate_bytes,
    find_files,
    open_for_prediction,
    open_table,
)
from jaxlogreg.files.tables.sources import base
from jaxlogreg.files.tables.sources import parquet as parquet_source
from jaxlogreg.files.tables.sources.database import cursor

X = np.array([[1.5, 0, 2], [0, 0, -1], [3, 4, 0]])


def read(paths, label=None, **roles):
    with open_table(paths, Roles(label, **roles)) as table:
        return plain(table.read(), table.classes)


def parquet(path, query):
    duckdb.connect().sql(query).write_parquet(str(path))
    return path


def test_parquet_columns_of_every_plain_type(tmp_path):
    path = parquet(
        tmp_path / "rows [1].data",
        """FROM (VALUES
            (1.5::FLOAT, 2, 1.200, 'NA', '1.5', true, DATE '1970-01-03',
                TIMESTAMPTZ '1970-01-02 15:00:00+03', [1], 1.0::DOUBLE),
            ('nan', NULL, NULL, 'EU', 'N/A', false, NULL, NULL, [2], 0),
            (9, 9, 9, 'x', '9', true, NULL, NULL, [], 'nan')
        ) t(real, "a ""whole", exact, word, text, truth, day, time, list, outcome)""",
    )
    assert read(path, drop=["list"]) == {
        "real": [1.5, None],
        'a "whole': [2, None],
        "exact": [1.2, None],
        "text": [1.5, None],
        "day": [2, None],
        "time": [1.5, None],
        "word": ["NA", "EU"],
        "truth": ["true", "false"],
        "y": ["1", "0"],
    }
    with pytest.raises(UserError, match=r"'list' holds list values.*--drop"):
        read(path)


def test_parquet_in_batches_keeps_its_order_and_names_an_infinity(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "CELLS_IN_BATCH", 9000)
    monkeypatch.setattr(parquet_source, "CELLS_IN_BATCH", 9000)
    query = """SELECT {} AS x, -range AS file_row_number, 'w' || range // 100 AS word,
        range % 2 AS outcome FROM range(7000)"""
    with open_table(parquet(tmp_path / "a.parquet", query.format("range")), stream=True) as table:
        batches = [plain(rows) for rows in table.batches()]
    assert joined(batches)["word"] == [f"w{k // 100}" for k in range(7000)]
    assert (len(batches), joined(batches)["x"]) == (4, list(range(7000)))
    with pytest.raises(UserError, match="'x' is infinite in row 6501"):
        read(parquet(tmp_path / "b.parquet", query.format("1 / (range - 6500)")))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_npz_matrices_and_vectors_are_columns(tmp_path, save, order):
    path, days = tmp_path / "rows.npz", np.array([1, 2, "NaT"], "datetime64[D]")
    save(path, X=np.asarray(X, order=order), day=days, y=["b", "a", "b"], scale=2.0)
    columns = {f"x{k}": X[:, k].tolist() for k in range(3)}
    assert read(path, "y") == columns | {"day": [1, 2, None], "y": ["b", "a", "b"]}
    save(path, data=X, feature_names=["p", "q", "r"], target=[1, 0, 1])
    assert list(read(path, "target")) == ["p", "q", "r", "y"]
    np.save(tmp_path / "rows.npy", X)
    assert read(tmp_path / "rows.npy")["y"] == ["2", "-1", "0"]


def test_npz_objects_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "rows.npz", X=X, y=np.array(["a", "b", "a"], object))
    with pytest.raises(UserError, match="'y' holds object values"):
        read(tmp_path / "rows.npz")


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_is_sparse_and_named_by_index(tmp_path, first):
    content, path = io.BytesIO(), tmp_path / "rows"
    dump_svmlight_file(X, [1, -1, 1], content, zero_based=not first, comment="by hand")
    path.write_bytes(gzip.compress(content.getvalue()))
    columns = {f"f{k + first}": X[:, k].tolist() for k in range(3)}
    with open_table(path, Roles("any", positive="-1"), stream=True) as table:
        assert table.read().columns.is_sparse
        assert plain(table.read(), table.classes) == columns | {"y": ["1", "-1", "1"]}
        assert table.classes == ["1", "-1"]
    with open_for_prediction(path, Expected({"f9": "number", "f2": "number"})) as table:
        assert plain(table.read()) == {"f9": [0, 0, 0], "f2": columns["f2"]}
    assert load_dataset(path, complete_rows=True).X.tolist() == X.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 1:2\n0 2:1\n1 3:x\n0 1:1\n", "line 3 has '1 3:x', which is not LIBSVM"),
        (b"1 1:2\n0 2:nan\n", "line 2 .* not finite"),
        (b"1 1:2\n0 2000000000:1\n", "the limit is 5,000,000"),
        (b"PAR1\x15 and no more", "cannot be read as Parquet"),
        (b"PK\x03\x04 X.npy and no more", "cannot be read as NumPy"),
        (b"PK\x03\x04 [Content_Types].xml", "save the sheet as CSV"),
        (np.random.default_rng(0).bytes(4000), "not a text file"),
    ],
    ids=range(7),
)
def test_damaged_and_foreign_files_are_refused(tmp_path, content, message):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "rows")


def test_several_files_are_matched_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("x,kind,outcome\n1.5,p,no\n")
    (tmp_path / "b.tsv").write_text("OUTCOME\tkind\tx\nyes\tq\t2\n")
    parquet(tmp_path / "c.parquet", "SELECT 'p' AS kind, 3 AS x, 'no' AS outcome")
    (tmp_path / "_SUCCESS").touch()
    rows = {"x": [1.5, 2, 3], "kind": ["p", "q", "p"], "y": ["no", "yes", "no"]}
    assert read(tmp_path) == read(str(tmp_path / "*.*")) == rows
    (tmp_path / "d.csv").write_text("x,kind,outcome\nfour,p,no\n")
    with pytest.raises(UserError, match=r"line 2 of .*d\.csv has 'four'"):
        read(tmp_path)
    (tmp_path / "d.csv").write_text("x,outcome\n4,no\n")
    with pytest.raises(UserError, match=r"d\.csv: there is no column 'kind'"):
        read(tmp_path)
    with pytest.raises(UserError, match="named twice"):
        find_files([tmp_path, tmp_path / "a.csv"])
    with pytest.raises(UserError, match=r"there is no file .*did you mean .*a\.csv"):
        find_files(tmp_path / "a.cvs")


def test_only_local_files_are_opened_and_no_extension_is_fetched():
    with pytest.raises(UserError, match="there is no file"):
        find_files("https://example.invalid/rows.csv")
    query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert cursor().execute(query).fetchall() == [("false",), ("false",)]


def test_standard_input_is_read_without_any_large_library():
    script = """
import sys
from jaxlogreg.files.tables import open_table
with open_table("-") as table:
    print(table.n_rows, {"jax", "scipy", "pandas", "pyarrow", "polars"} & set(sys.modules))
"""
    rows = "x,kind,outcome\n" + "1.5,p,a\nNA,q,b\n" * 100_000
    done = subprocess.run(
        [sys.executable, "-c", script], input=rows, text=True, capture_output=True, check=True
    )
    assert done.stdout == "200000 set()\n"


def test_the_estimate_of_memory_is_near(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(20_000, 8)).round(5)
    y = numbers[:, 0] > 0
    np.savetxt(tmp_path / "a.csv.gz", np.c_[numbers, y], "%g", ",", header=",".join("abcdefghy"))
    np.savez(tmp_path / "b.npz", X=numbers, y=y)
    dump_svmlight_file(numbers, y, str(tmp_path / "c.svm"))
    for path in tmp_path.iterdir():
        with open_table(path) as table:
            assert 0.7 < estimate_bytes(path) / table.n_bytes < 1.4

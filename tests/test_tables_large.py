"""Files of many pieces: late surprises, streaming, and shares of several processes."""

import csv
import gzip
import io
import json
import tempfile
import tracemalloc
from pathlib import Path

import duckdb
import numpy as np
import pytest
from support.peers import free_address, run_together
from support.tables import describe, joined, plain

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables import Expected, Options, Roles, open_for_prediction, open_table, plan
from jaxlogreg.files.tables.sources import bundles, database
from jaxlogreg.files.tables.sources.delimited import DelimitedFile
from jaxlogreg.files.tables.spool import Spool

N = 300


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(bundles, "_BUNDLE_BYTES", 900)
    monkeypatch.setattr(bundles, "_PIECE_CHARACTERS", 400)
    monkeypatch.setattr(bundles, "_SAMPLE_CHARACTERS", 100)
    monkeypatch.setattr(database, "_FEWEST_TO_LEARN", 10)


@pytest.fixture
def read(tmp_path, small_pieces):  # noqa: ARG001
    def read_cells(cells, delimiter=";"):
        rows = (f"{cell}{delimiter}{'ab'[k % 2]}\n" for k, cell in enumerate(cells))
        (tmp_path / "rows.csv").write_text(f"x{delimiter}outcome\n" + "".join(rows))
        with open_table(tmp_path / "rows.csv") as table:
            return plain(table.read())["x"]

    return read_cells


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("2", ["2.6", "NA"], [2, 2.6, None]),
        ("2", ["2,6", "1.200"], [2, 2.6, 1200]),
        ("1.200", ["2,6"], [1200, 2.6]),
        ("2,5", ["1.200", "?"], [2.5, 1200, None]),
        ("2.5", ["1,200", " 3 "], [2.5, 1200, 3]),
        ("", ["red"], [None, "red"]),
        ("NA", ["EU"], ["NA", "EU"]),
        ("", ["1970-01-02"], [None, 1]),
        ("01/02/1970", ["01/13/1970"], [1, 12]),
        ("90210", ["02134"], ["90210", "02134"]),
    ],
)
def test_late_rows_overturn_the_first_guess(read, early, late, expected):
    assert read([early] * N + late) == expected[:1] * N + expected[1:]


@pytest.mark.parametrize("early", ["2", "2.5"])
@pytest.mark.parametrize("late", ["many", "inf", "1e999", "0x1F", "1_0", "+-1", "2;3", "true"])
def test_a_late_stray_is_found_on_its_line(read, early, late):
    with pytest.raises(UserError, match=f"line {N + 3} "):
        read([early] * N + ["7", late, "7"])


@pytest.mark.parametrize(
    ("early", "late", "delimiter"),
    [("2,5", "2.5", ";"), ("2.5", "2,5", ";"), ("2", '"1,200"', ",")],
)
def test_a_late_mark_of_another_kind_is_refused(read, early, late, delimiter):
    with pytest.raises(UserError, match=f"--decimal.*line {N + 2}|line {N + 2}.*--decimal"):
        read([early] * N + [late], delimiter)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("seed", range(4))
def test_random_tables_read_as_the_csv_module_wrote_them(tmp_path, seed):
    random = np.random.default_rng(seed)
    words = ["NA", 'a "b"', "c,d;e", "two\n\nlines", "ü", "'); --", None, *"pqrstuvwxyz"]
    rows = {
        "x": [None if random.random() < 0.1 else random.normal() for _ in range(N)],
        "word": [words[k] for k in (random.random(N) * np.linspace(3, 18, N)).astype(int)],
        "y": random.choice(["no", "yes"], N).tolist(),
    }
    text = io.StringIO()
    writer = csv.writer(text, delimiter=",;\t|"[seed], quoting=seed % 2)
    writer.writerow(rows)
    for row in zip(*rows.values(), strict=True):
        writer.writerows([row, *[[], ["", "", ""]] * (random.random() < 0.02)])
    path = tmp_path / "rows.csv"
    path.write_bytes(text.getvalue().encode(["utf-8", "utf-16"][seed // 2]))
    with open_table(path, stream=True) as table:
        path.rename(path := tmp_path / "moved.csv")
        for one, other in zip(table.batches(), table.batches(), strict=True):
            assert plain(one) == plain(other)
        parts = [plain(each, table.classes) for each in table.batches()]
        assert len(parts) > 5
        assert joined(parts) == plain(table.read(), table.classes) == rows
    expected = Expected({"x": "number"}, identifier="word")
    with open_for_prediction(path, expected) as table:
        assert plain(table.read())["x"] == rows["x"]
        assert table.read().ids.tolist() == [word or "" for word in rows["word"]]


@pytest.mark.usefixtures("small_pieces")
def test_blank_cells_of_a_lone_column_are_rows_wherever_the_cut_falls(tmp_path):
    cells = [None if k % 7 > 1 else k for k in range(2003)]
    (tmp_path / "x.csv").write_text("x\n" + "".join(f"{'' if k is None else k}\n" for k in cells))
    with open_for_prediction(tmp_path / "x.csv", Expected({"x": "number"})) as table:
        assert plain(table.read())["x"] == cells


def test_too_many_levels_are_refused_unless_they_identify_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MOST_LEVELS", 50)
    path = tmp_path / "rows.csv"
    path.write_text("id,town,y\n" + "".join(f"k{k},t{k // 3},{k % 2}\n" for k in range(N)))
    with pytest.raises(UserError, match=r"'town' has more than .* levels.*--drop"):
        open_table(path)
    with pytest.raises(UserError, match="left out column 'id', which differs"):
        open_table(path, Roles(drop=["town"]))


def test_a_streamed_file_is_parsed_once_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "_BUNDLE_BYTES", 1 << 17)
    parsed, parse = [], DelimitedFile._parse

    def counted(*arguments):
        columns = parse(*arguments)
        parsed.append(len(columns[0].codes))
        return columns

    monkeypatch.setattr(DelimitedFile, "_parse", counted)
    path, n_rows = tmp_path / "rows.csv", 200_000
    numbers = ", ".join(f"range / {k} AS x{k}" for k in range(3, 11))
    query = f"SELECT {numbers}, range % 2 AS y FROM range({n_rows})"  # noqa: S608
    duckdb.connect().sql(query).write_csv(str(path))
    tracemalloc.start()
    try:
        with open_table(path, options=Options(encoding="utf-8"), stream=True) as table:
            assert [sum(len(rows.y) for rows in table.batches()) for _ in range(2)] == [n_rows] * 2
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < table.n_bytes / 2
    assert sum(parsed[1:]) == n_rows


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_temporary_folder_is_told_in_one_line(tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("x,y\n1,a\n2,b\n")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    monkeypatch.setattr(Spool, "clear", lambda _: None)  # A device cannot be truncated.
    with pytest.raises(UserError, match=r"cannot keep the rows in .*TMPDIR"):
        open_table(tmp_path / "rows.csv", stream=True)


def test_processes_read_their_shares_and_agree(tmp_path):
    def rows(first, last, x="{},5".format):
        lines = (f"{x(k)};t{k // 40};{'ab'[k > 250]}\n" for k in range(first, last))
        return ("x;town;outcome\n" + "".join(lines)).encode()

    duckdb.connect().sql("SELECT range x, range > 3 outcome FROM range(5)").write_parquet(
        str(tmp_path / "rows.parquet")
    )
    cases = {
        "one": [rows(0, N)],
        "gzip": [gzip.compress(rows(0, N))],
        "two": [rows(0, 200), rows(200, N)],
        "uneven": [rows(0, 0), rows(0, 290), rows(290, 291), rows(291, N)],
        "tiny": [b"x,outcome\n1,a\n2,b\n"],
        "late mark": [rows(0, 200, str), rows(200, N)],
        "stray": [rows(0, N) + b"many;t1;a\n"],
        "ragged": [rows(0, N) + b"1\n"],
        "twins": [rows(0, N) + b"1;T0;a\n"],
        "parquet": [(tmp_path / "rows.parquet").read_bytes()],
        "libsvm": ["".join(f"{int(k > 25)} {k + 1}:1\n" for k in range(30)).encode()],
    }
    for name, contents in cases.items():
        (tmp_path / name).mkdir()
        for number, content in enumerate(contents):
            (tmp_path / name / f"{number}.csv").write_bytes(content)
    address = free_address()
    run_together("tables.py", *([address, "3", str(rank), tmp_path] for rank in range(3)))
    found = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(3)]
    for name in cases:
        alone = describe(tmp_path / name)
        assert isinstance(alone["shared"], str) == (name in ("stray", "ragged", "twins"))
        assert [each[name]["shared"] for each in found] == [alone["shared"]] * 3
        assert joined([each[name]["rows"] for each in found]) == alone["rows"]
    assert all(70 < len(each["one"]["rows"]["y"]) < 130 for each in found)

"""A file as people save it reads as the clean one does, or is refused with the cause."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.cases import real_data

from jaxlogreg.errors import UserError
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.files.table import read_table

CLEAN = """size,income,country,outcome
1.5,1200,NA,yes
-2,,Côte d'Ivoire,no
3.25,34000.5,NA,no
4,5,Côte d'Ivoire,yes
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_text(text, saved_as="utf-8", **options):
        path = tmp_path / "it's [a] *table.csv"
        path.write_bytes(text.encode(saved_as))
        return read_table(path, **{"label": "outcome"} | options)

    return read_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace("\n", "\r").rstrip(), "utf-8"),
        (EUROPEAN, "utf-8"),
        (EUROPEAN.replace("34000", "34.000").replace("1200", "1.200"), "utf-8"),
        (CLEAN.replace("34000.5", '"34,000.5"'), "utf-8"),
        ("Survey of 2020,,,\n\n" + CLEAN + ",,,\n\n", "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace(",", " , ").replace("outcome", "Outcome"), "utf-8"),
        (CLEAN.replace(",,", ",N/A,"), "utf-8"),
        (CLEAN.replace(",,", ",?,") + "9,9,NA,\n", "utf-8"),
    ],
)
def test_saved_forms_read_alike(read, text, encoding):
    table = read(text, encoding)
    assert table.columns.names == ["size", "income"]
    assert_array_equal(table.columns.numbers, [[1.5, 1200], [-2, np.nan], [3.25, 34000.5], [4, 5]])
    [country] = table.columns.categories
    assert [country.levels[code] for code in country.codes] == ["NA", "Côte d'Ivoire"] * 2
    assert (table.classes, table.y.tolist()) == (["no", "yes"], [1, 0, 0, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("size,outcome\n", "no rows"),
        (CLEAN.replace("outcome", "outcomes"), "no column 'outcome'; did you mean 'outcomes'"),
        (CLEAN.replace("income", "size"), "2 columns 'size'"),
        ("Title\n" + CLEAN.replace("3.25,", ""), "line 5 does not fit the 4 columns of line 2"),
        (CLEAN.replace("3.25,", "3,25,"), "line 4 does not fit"),
        (CLEAN.replace("3.25", "about 3"), "'size' holds numbers, but data row 3 has 'about 3'"),
        (CLEAN.replace("3.25", "inf"), "'size' holds numbers"),
        (CLEAN.replace("3.25", "1e999"), "too large"),
        (CLEAN.replace("NA,no", "NA,No"), "both 'No' and 'no'"),
        (CLEAN.replace("NA,no", "NA,NA"), "leave a missing label blank"),
        (CLEAN.replace(",no", ",yes"), "needs two classes"),
        ("x;outcome\n1.200;a\n3.400;b\n", "data.decimal"),
        ("x,outcome\n01/02/2024,a\n03/02/2024,b\n", "dates, amounts or codes"),
        ("x,outcome\n$5,a\n$6,b\n", "dates, amounts or codes"),
        ("x,outcome\n" + "".join(f"1,{k / 7}\n" for k in range(30)), "does not hold classes"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_options_settle_what_is_ambiguous(read):
    text = "x;zip;note;outcome\n1.200;10;$1;10\n3.400;20;$2;9.0\n"
    table = read(text, decimal=",", categorical=["zip"], drop=["note"])
    assert_array_equal(table.columns.numbers, [[1200], [3400]])
    assert table.columns.categories[0].levels == ["10", "20"]
    assert read(text, decimal=".", drop=["note"]).classes == ["9", "10"]


def test_chosen_columns_come_in_their_order_and_the_rest_go_unread(read):
    table = read(CLEAN.replace("NA,no", "na,no"), columns=["Income", "size", "income"])
    assert (table.columns.names, table.columns.categories) == (["income", "size"], [])
    assert_array_equal(table.columns.numbers[0], [1200, 1.5])


def test_identifiers_and_unnamed_columns_are_left_out_and_reported(read):
    rows = "".join(f"{k},id{k},{k % 3},{k % 2}\n" for k in range(30))
    table = read(",key,x'); DROP TABLE lines; --,outcome\n" + rows)
    assert table.columns.names == ["x'); DROP TABLE lines; --"]
    assert not table.columns.categories
    assert len(table.notes) == 2


@pytest.mark.parametrize("name", ["wdbc", "optdigits", "spambase"])
def test_bundled_numbers_are_read_exactly(name):
    table, (X, y) = read_table(bundled_data()[name]), real_data(name)
    assert_array_equal(table.columns.numbers, X)
    assert_array_equal(table.y, y)


@pytest.mark.parametrize("levels", [("b", "é"), ("Ñandú", "ñ"), ("°C", "±"), ("да", "нет")])
def test_utf8_among_many_numbers_is_not_taken_for_a_code_page(read, levels):
    rows = "".join(f"{row * 0.37:.2f},{levels[row % 2]}\n" for row in range(400))
    assert read("size,outcome\n" + rows, "utf-8").classes == list(levels)

"""A text file as people save it reads as the clean one does, or is refused with the cause."""

import datetime
import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.cases import real_data
from support.tables import plain

from jaxlogreg.errors import UserError
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.files.tables import Expected, Options, Roles, open_for_prediction, open_table

CLEAN = """size,income,country,outcome
1.5,1200,NA,yes
-2,,Côte d'Ivoire,no
3.25,34000.5,NA,no
4,5,Côte d'Ivoire,yes
"""
ROWS = {
    "size": [1.5, -2, 3.25, 4],
    "income": [1200, None, 34000.5, 5],
    "country": ["NA", "Côte d'Ivoire"] * 2,
    "y": ["yes", "no", "no", "yes"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
NUMBERED = "".join(f'"{k}",' * (k > 0) + row for k, row in enumerate(QUOTED.splitlines(True)))


@pytest.fixture
def save(tmp_path):
    def save_text(text, saved_as="utf-8"):
        path = tmp_path / "it's [a] *table.csv"
        path.write_bytes(text.encode(saved_as))
        return path

    return save_text


@pytest.fixture
def read(save):
    def read_text(text, saved_as="utf-8", **choices):
        roles = {name: choices.pop(name) for name in Roles._fields if name in choices}
        request = Roles(**{"label": "outcome"} | roles), Options(**choices)
        with open_table(save(text, saved_as), *request) as table:
            table.rows = table.read()
        table.values = plain(table.rows, () if "trials" in roles else table.classes)
        return table

    return read_text


@pytest.fixture
def predict(save):
    def read_text(text, kinds, levels=None, **choices):
        expected = Expected(kinds, levels, **choices)
        with open_for_prediction(save(text), expected) as table:
            rows = table.read()
            assert rows.y is None
            return plain(rows) | ({} if rows.ids is None else {"ids": rows.ids.tolist()})

    return read_text


def column(*cells, delimiter="\t"):
    rows = (f"{cell}{delimiter}{'ab'[k % 2]}\n" for k, cell in enumerate(cells))
    return f"x{delimiter}outcome\n" + "".join(rows)


FORMS = {
    "clean": (CLEAN, "utf-8"),
    "R's table": (NUMBERED.replace(",", " "), "utf-8"),
    "R's table with tabs": (NUMBERED.replace(",", "\t").replace('"', ""), "utf-8"),
    "pandas' index, saved twice": ("Unnamed: 0," + NUMBERED, "utf-8"),
    "an SQL shell": (f"{HEADER}\n----+--+--+--\n{BODY}(4 rows)\n".replace(",", " | "), "utf-8"),
    "byte-order mark": (CLEAN, "utf-8-sig"),
    "UTF-16 with tabs": (CLEAN.replace(",", "\t"), "utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN, "utf-16-be"),
    "code page and CRLF": (CLEAN.replace("\n", "\r\n"), "cp1252"),
    "CR and no last line end": (CLEAN.replace("\n", "\r").rstrip(), "utf-8"),
    "mixed line ends": (CLEAN.replace("no\n", "no\r\n"), "utf-8"),
    "Ctrl-Z": (CLEAN + "\x1a", "utf-8"),
    "bars": (CLEAN.replace(",", "|"), "utf-8"),
    "decimal commas": (EUROPEAN, "utf-8"),
    "quoted decimal commas": (QUOTED.replace(".", ","), "utf-8"),
    "thousands points": (EUROPEAN.replace("34000", "34.000").replace("1200", "1.200"), "utf-8"),
    "thousands spaces": (EUROPEAN.replace("34000", "34\u202f000"), "utf-8"),
    "thousands commas": (CLEAN.replace("34000.5", '"34,000.5"'), "utf-8"),
    "thousands apostrophes": (CLEAN.replace("34000", "34'000"), "utf-8"),
    "currency": (CLEAN.replace("1200", "$1200").replace("34000.5", '"$34,000.50"'), "utf-8"),
    "signs and exponents": (CLEAN.replace("-2", "\u22122").replace("1200", "+1.2E+03"), "utf-8"),
    "debits in brackets": (CLEAN.replace("-2", "(2.00)"), "utf-8"),
    "trailing minus": (CLEAN.replace("-2", "2.0-"), "utf-8"),
    "full-width digits": (CLEAN.replace("1.5", "\uff11\uff0e\uff15"), "utf-8"),
    "invisible padding": (CLEAN.replace("NA", "NA\0", 1).replace(" d", "\xa0d", 1), "utf-8"),
    "title": ("Survey of 2020,,,\n\n" + CLEAN + ",,,\n\n", "utf-8"),
    "bare titles": ("Survey; wave 2\nSaved, 2020\n" + CLEAN, "utf-8"),
    "Excel's separator line": ("sep=;\n" + EUROPEAN, "utf-8"),
    "empty rows": (CLEAN.replace("no\n", "no\n\n,,,\n \n"), "utf-8"),
    "empty last column": (CLEAN.replace("\n", ",\n"), "utf-8"),
    "delimiter after the rows only": (HEADER + "\n" + BODY.replace("\n", ",\n"), "utf-8"),
    "empty first column": ("," + CLEAN.replace("\n", "\n,")[:-1], "utf-8"),
    "spaces and letter case": (CLEAN.replace(",", " , ").replace("outcome", "Outcome"), "utf-8"),
    "no-break spaces": (CLEAN.replace(",", "\xa0,"), "utf-8"),
    "all quoted": (QUOTED, "utf-8"),
    "spaces round quotes": (QUOTED.replace(",", " ,  "), "utf-8"),
    "decomposed accent": (CLEAN.replace("ô", "o\u0302", 1), "utf-8"),
    "a total without a label": (CLEAN + "Total,35205.5,World,\n", "utf-8"),
    **{word: (CLEAN.replace(",,", f",{word},"), "utf-8") for word in ("NA", "N/A", "?", "#N/A")},
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_alike(read, form):
    table = read(*FORMS[form])
    assert table.values == ROWS
    assert table.classes == ["no", "yes"]
    assert table.rows.columns.categories[0].levels == ["Côte d'Ivoire", "NA"]


def test_gzip_is_known_by_its_contents_and_a_cut_file_is_refused(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(gzip.compress(EUROPEAN.encode("utf-16")))
    with open_table(path) as table:
        assert plain(table.read(), table.classes) == ROWS
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(UserError, match="cannot read"):
        open_table(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("size,outcome\n", "no rows"),
        ("size,outcome\n1,\n", "no rows are left: left out 1 row with no label"),
        (CLEAN.replace("outcome", "outcomes"), "no column 'outcome'; did you mean 'outcomes'"),
        (CLEAN.replace("income", "size"), "line 1 names 2 columns 'size'.*--repeated-headers"),
        (CLEAN + CLEAN, "line 6 repeats the header.*--repeated-headers"),
        ("1,2,0\n3,4,1\n", "line 1 holds numbers.*--header-line"),
        ("Title\n" + CLEAN.replace("3.25,", ""), "line 5 does not fit the 4 columns of line 2"),
        (CLEAN.replace("3.25,", "3,25,"), "line 4 does not fit.*'outcome'.*--ragged"),
        (CLEAN.replace("NA,no", '"NA,no'), "line 4 has a quote"),
        (CLEAN.replace("3.25", "about 3"), "'size' holds numbers, but line 4 has 'about 3'"),
        (column('"1\n"', "", "2", "3", "x"), "but line 7 has 'x'"),
        (column(*range(20), *["refused"] * 30), "holds numbers, but line 22 has 'refused'"),
        (CLEAN.replace("3.25", "inf"), "'size' holds numbers"),
        (CLEAN.replace("3.25", "1e999"), "too large"),
        (column("1.5", "2.5", "3,5"), "decimal point.*line 4 has '3,5'"),
        (column("1.200", "3.400"), "column 'x', line 2 has '1.200'.*--decimal"),
        (column('"1,200"', "3", delimiter=","), "line 2 has '1,200'.*--decimal"),
        (column("5%", "7", "8%"), "% in only some rows: line 3"),
        (column("$5", "R$7"), "only some rows: line 2"),
        *(
            (column(*map(style.format, range(1, 20))), "not read: line 2")
            for style in ("₡{}.5", "{} m2", "{} 200 kg", "{} days 01:00:00", "{} tammikuuta 2024")
        ),
        (column(*(f"Ł{k}" for k in range(30))), "line 2 has 'Ł0'.*--encoding"),
        (column("$5", "€7"), "only some rows: line 3"),
        (column("5 kg", "7 kg", "8 lb"), "not read: line 2 has '5 kg'"),
        (column("01/02/2024", "03/02/2024"), "'x', line 2 has '01/02/2024'.*--date-order"),
        (column("13/02/2024", "02/13/2024"), "order dmy.*line 3 has '02/13/2024'"),
        (column("2024-02-28", "2024-02-30"), "holds dates, but line 3 has '2024-02-30'"),
        (column("Red", "blue", "red"), "'x' has both 'Red' and 'red'.*line 4.*--letter-case"),
        (CLEAN.replace("NA,no", "NA,No"), "both 'no' and 'No'"),
        ("x,outcome\n1,EU\n2,APAC\n3,NA\n", "line 4 has 'NA'; leave a missing label blank"),
        (column(*(f'="{k}"' for k in range(20))), "not read: line 2"),
        (column(*(f"{k} Aug 2024 9:00 BST" for k in range(1, 20))), "not read: line 2"),
        (column(*(f"{k} 08 2024" for k in range(1, 20))), "not read: line 2"),
        (column(0, 1, 2, "2 (about)"), "holds numbers, but line 5"),
        (column(*range(70, 90), *["90+"] * 3), "holds numbers, but line 22 has '90[+]'"),
        ("x:outcome\n1:a\n", "no column 'outcome'.*--delimiter"),
        (CLEAN.replace(",no", ",yes"), "needs two classes"),
        ("x,outcome\n1,0\n2,1\n3,l\n", "label column 'outcome' holds numbers, but line 4"),
        ("x,outcome\n" + "".join(f"1,{k / 7}\n" for k in range(30)), "does not hold classes"),
        ("x,outcome\n" + "".join(f"1,{k % 30 / 2}\n" for k in range(90)), "some with fractions"),
        ("x,outcome\na,0\nb,1\na,1\nb,1\nTotal,3\n", "line 6 has 'Total', so it seems to hold"),
        ("x,outcome\na,0\nb,1\na,1\nb,1\nAverage,0.75\n", "line 6 has 'Average', so it seems"),
        (column("1", "2", "2-"), "holds numbers, but line 4"),
        ("x,outcome\n,a\n,b\n", "no column is left"),
        (",".join(map("c{}".format, range(50_001))) + "\n", "50,001 columns; the limit is"),
        ("x,outcome\n" + "9" * (3 << 20), "line 2 is longer than the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(UserError, match=r"table\.csv: .*" + message) as caught:
        read(text)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "choices", "expected"),
    [
        (column("1.200", "3.400"), {"decimal": ","}, [1200, 3400]),
        (column("1.200", "3.400"), {"decimal": "."}, [1.2, 3.4]),
        (column("1.200", "3.400", delimiter=","), {}, [1.2, 3.4]),
        (column("1.1%", "50 %"), {}, [0.011, 0.5]),
        (column("1", "-999.0", "refused"), {"missing": ["-999", "refused"]}, [1, None, None]),
        (column("a", "NA", "b"), {"missing": ["NA"]}, ["a", None, "b"]),
        (column("10", "NA", "9.0"), {"categorical": ["x"]}, ["10", None, "9"]),
        (column("02134", "90210"), {}, ["02134", "90210"]),
        (column("02134", "90210"), {"numeric": ["x"]}, [2134, 90210]),
        (column("1 200,50 kr", "-3 kr"), {}, [1200.5, -3]),
        (column("R$ 1.200,50", "-R$ 3"), {}, [1200.5, -3]),
        (column("CHF 1'200.50", "3"), {}, [1200.5, 3]),
        (column(" $  1,200.00 ", " $-   ", " $(5.00)", "$ (7)"), {}, [1200, 0, -5, -7]),
        (column(" 1.200,00 € ", " -   € ", "- 6,00 €"), {}, [1200, 0, -6]),
        (column(*["2", "3", "5 - Agree"] * 3), {}, ["2", "3", "5 - Agree"] * 3),
        (column(*["0", "1", "3+"] * 3), {}, ["0", "1", "3+"] * 3),
        (column("TRUE", "NA", "FALSE"), {}, ["TRUE", None, "FALSE"]),
        (column("y", "?", "n"), {}, ["y", None, "n"]),
        (column("20240131", "20240230"), {}, [20240131, 20240230]),
        (column("1st", "2nd", "3rd"), {}, ["1st", "2nd", "3rd"]),
        (column("TRUE", "false", "true"), {}, ["true", "false", "true"]),
        (column("Red", "red"), {"letter_case": "merge"}, ["Red", "Red"]),
        (column("Red", "red"), {"letter_case": "keep"}, ["Red", "red"]),
        (column('5" disk', '"a ""b""\nc"', '7"'), {}, ['5" disk', 'a "b"\nc', '7"']),
        (column("01/02/1970", "02/01/1970"), {"date_order": "dmy"}, [31, 1]),
        (column("01/02/1970", "02/01/1970"), {"date_order": "mdy"}, [1, 31]),
        (column("01/02/1970", "13/01/1970"), {}, [31, 12]),
        (column("01/02/1970", "01/13/1970"), {}, [1, 12]),
        (column(1, "2\t3", 4, 5), {"ragged": "skip"}, [1, 4, 5]),
        ("outcome,x\na,1\nb\n", {"ragged": "pad"}, [1, None]),
        (column(1, 2) + column(3, 4), {"repeated_headers": "skip"}, [1, 2, 3, 4]),
        ("x,x,outcome\n1,2,a\n3,4,b\n", {"repeated_headers": "skip"}, [1, 3]),
        ("x  outcome\n1  a\n2  b\n", {"delimiter": "space"}, [1, 2]),
        ("x,outcome\nx,outcome\n1,a\n2,b\n", {"header_line": 2}, [1, 2]),
    ],
)
def test_cells_mean_what_the_file_or_an_option_says(read, text, choices, expected):
    assert read(text, **choices).values["x"] == expected


@pytest.mark.parametrize(
    "style",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y"),
        *("%d %B %Y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y-%m-%d %H:%M:%S"),
        *("%Y-%m-%dT%H:%M:%S%z", "%m/%d/%Y %I:%M %p", "%Y%m%d", "%Y%m%dT%H%M%SZ"),
        *("%d%b%Y:%H:%M:%S", "%d-%b-%y %I.%M.%S.%f %p", "%a %b %d %H:%M:%S %z %Y", "%d.%m.%Y."),
        *("%a %b %d %Y %H:%M:%S GMT%z (Some Time)", "%d/%m/%Y %Hh%M"),
    ],
)
def test_dates_are_days_since_1970(read, style):
    zone = datetime.timezone(datetime.timedelta(hours=-3.5 * ("%z" in style)))
    start = datetime.datetime(1999, 11, 2, tzinfo=zone)
    step = datetime.timedelta(days=17, minutes=187 * ("%M" in style))
    times = [start + k * step for k in range(30)]
    table = read(column(*(time.strftime(style) for time in times)))
    assert table.rows.columns.dates == ("x",)
    assert table.values["x"] == pytest.approx([t.timestamp() / 86400 for t in times], abs=1e-9)


@pytest.mark.parametrize("other", ["NA", "3 Jan 1970"])
def test_iso_times_read_alike_alone_and_among_other_spellings(read, other):
    cells = column("1969-12-31T18:00Z", "1970-01-02 00:00:43.2", "1970-01-05", other)
    assert read(cells).values["x"][:3] == pytest.approx([-0.25, 1.0005, 4], abs=1e-12)


def test_a_zone_may_have_one_digit(read):
    cells = column("1970/01/02 6:00:00 AM GMT+6", "1970/01/02 6:00:00 PM GMT-6")
    assert read(cells).values["x"] == [1, 2]


@pytest.mark.parametrize("style", ["{k}-VHVEG", "{k}{letters}", "{k}-22-1234", "10.1.2.{k}"])
def test_keys_that_begin_with_digits_are_identifiers(read, style):
    keys = [style.format(k=k + 100, letters=chr(65 + k) * 3) for k in range(26)]
    table = read("key,x,outcome\n" + "".join(f"{key},1,{k % 2}\n" for k, key in enumerate(keys)))
    assert list(table.values) == ["x", "y"]


def test_numbers_among_many_codes_are_levels(read):
    tickets = [f"PC {k + 17500}" if k % 4 == 0 else str(k + 3400) for k in range(40)] * 2
    assert read(column(*tickets)).values["x"] == tickets


@pytest.mark.parametrize(
    ("classes", "word", "n_missing"), [("yes no", "NA", 9), ("ill well", "NA", 1), ("A B", "?", 9)]
)
def test_a_word_for_missing_is_no_class(read, classes, word, n_missing):
    labels = classes.split() * 10
    table = read("x,outcome\n" + "".join(f"1,{each}\n" for each in [word] * n_missing + labels))
    assert table.values["y"] == labels
    assert f"left out {n_missing} row" in table.notes[0]


def test_a_number_that_is_named_like_a_key_gets_a_note(read):
    (note,) = read("PassengerId,paid,outcome\n1,5,a\n2,6,b\n").notes
    assert "'PassengerId'" in note


def test_prediction_takes_the_words_for_missing_from_training(read, predict):
    conventions = read(column(1, -999, "refused"), missing=["-999", "refused"]).conventions
    found = predict("x\n-999\nrefused\n2\n", {"x": "number"}, conventions=conventions)
    assert found == {"x": [None, None, 2]}


def test_the_header_is_told_from_titles_and_from_rows_of_words(read):
    assert read("Predict:,outcome\nx,z,outcome\n1,2,a\n3,4,b\n").values["z"] == [2, 4]
    assert read("Size, cm;y\n1,5;a\n2,5;b\n", label=None).values["Size, cm"] == [1.5, 2.5]
    assert read("0,1,2\n1.5,2,0\n2.5,3,1\n", label="2").values["0"] == [1.5, 2.5]
    with pytest.raises(UserError, match="there is no column 'won'"):
        read("a,b,result\nn,y,won\nn,n,lost\ny,y,won\n", label="won")


def test_one_column_of_dates_settles_the_order_of_another(read):
    table = read("a,b,outcome\n01/02/1970,13/01/1970,p\n02/01/1970,14/01/1970,q\n")
    assert (table.values["a"], table.conventions) == ([31, 1], {"date_order": "dmy"})


def test_classes_are_sorted_by_value_with_the_positive_last(read):
    text = "x;outcome\n1;10\n2;9,0\n3;NA\n4;9\n"
    assert (read(text).classes, read(text).values["y"]) == (["9", "10"], ["10", "9", "9"])
    assert read(text, positive="9.0").classes == ["10", "9"]
    assert read(CLEAN, positive="No").values["y"] == ROWS["y"]
    assert read("x,outcome\n1,NA\n2,EU\n", categorical=["outcome"]).classes == ["EU", "NA"]
    with pytest.raises(UserError, match="--positive: there is no class 'yse'; did you mean 'yes'"):
        read(CLEAN, positive="yse")


def test_chosen_columns_come_in_their_order_and_the_rest_go_unread(read):
    table = read(CLEAN.replace("NA,no", "na,no"), features=["Income", "size", "income"])
    assert list(table.values) == ["income", "size", "y"]
    assert list(read(CLEAN.replace("3.25", "?!"), drop=["SIZE"]).values)[:-1] == [
        "income",
        "country",
    ]
    assert read("1,2,0\n3,4,1\n", header_line=0, label=None).values["column2"] == [2, 4]
    assert read("x,x,outcome\n1,2,a\n3,4,b\n", repeated_headers="rename").values["x (2)"] == [2, 4]


def test_what_is_left_out_or_assumed_is_reported(read):
    rows = "".join(f"{k},é{k},{k % 3},,{k % 2}\n" for k in range(30))
    header = ",key,x'); DROP TABLE lines; -- {} $path,void,outcome\n"
    table = read("Title\n" + header + rows + "1,a,1,,\n" * 2 + ",,,,\n", "utf-16")
    assert list(table.values) == ["x'); DROP TABLE lines; -- {} $path", "y"]
    assert table.n_rows == 30
    told = ["as utf-16", "line 2 for the header", "column 1", "1 line with nothing"]
    told += ["2 rows with no label", "'void', which has no values", "'key', which differs"]
    assert [part in note for part, note in zip(told, table.notes, strict=True)] == [True] * 7


def test_side_columns_play_their_parts(read):
    text = (
        "x,outcome,n,w,o,g,id\n1,2,5,0.5,-1,b,007\n2,0,3,2,0,a, 1e3\n3,1,1,,0,a,x\n4,1,1,1,1,b,\n"
    )
    roles = {"trials": "n", "weights": "w", "offset": "o", "clusters": "g", "identifier": "id"}
    table = read(text, **roles)
    assert (table.values, table.classes) == ({"x": [1, 2, 4]}, ["failure", "success"])
    expected = [[2, 0, 1], [0.5, 2, 1], [5, 3, 1], [-1, 0, 1], [1, 0, 1], ["007", " 1e3", ""]]
    assert [each.tolist() for each in table.rows[1:]] == expected
    assert table.notes == ["left out 1 row with no weight"]
    for old, new, message in [
        ("0.5", "-1", "'w' is negative in line 2"),
        ("0.5", "1e308", "'w' is above 1e"),
        ("0,3", "4,3", "'outcome' is more than the number of trials in line 3"),
        ("0,3", "0.5,3", "'outcome' is not a count in line 3"),
        ("0.5", "half", "'w' must hold numbers, but line 2 has 'half'"),
    ]:
        with pytest.raises(UserError, match=message):
            read(text.replace(old, new), **roles)


@pytest.mark.parametrize("name", ["wdbc", "optdigits", "spambase"])
def test_bundled_numbers_are_read_exactly(name):
    with open_table(bundled_data()[name]) as table:
        rows, (X, y) = table.read(), real_data(name)
    assert_array_equal(rows.columns.numbers, X)
    assert_array_equal(rows.y, y)


@pytest.mark.parametrize("levels", [("b", "é"), ("Ñandú", "ñ"), ("°C", "±"), ("да", "нет")])
def test_utf8_among_many_numbers_is_not_taken_for_a_code_page(read, levels):
    rows = "".join(f"{row * 0.37:.2f},{levels[row % 2]}\n" for row in range(400))
    table = read("size,outcome\n" + rows, "utf-8")
    assert (table.classes, table.notes) == (list(levels), [])


def test_an_encoding_is_found_late_in_a_file_or_is_given(read):
    text = column(*["plain"] * 60_000, "Côte d'Ivoire")
    assert read(text, "cp1252").values["x"][-1] == "Côte d'Ivoire"
    assert read(CLEAN, "cp850", encoding="cp850").values == ROWS
    with pytest.raises(UserError, match=r"not all of it is utf-8.*--encoding"):
        read(CLEAN, "cp1252", encoding="utf-8")


def test_prediction_matches_names_and_levels_and_keeps_every_row(predict):
    text = "Id,extra,COLOUR,code,a\n 007,?!,RED,1.0,5\n8,,teal,NA,\n\n9,,,2,1e1\n,x,,,\n"
    kinds = {"a": "number", "colour": "category", "code": "category"}
    assert predict(text, kinds, {"colour": ["red"], "code": ["1", "2"]}, identifier="id") == {
        "a": [5, None, 10, None],
        "colour": ["red", "teal", None, None],
        "code": ["1", None, "2", None],
        "ids": [" 007", "8", "9", ""],
    }
    assert predict("a\n1\n\n3\n\n", {"a": "number"}) == {"a": [1, None, 3]}
    assert predict("a,b\n", {"a": "number"}) == {"a": []}
    assert predict("a\n007\n", {"a": "number"}) == {"a": [7]}
    assert predict("p,q\n1,2\n", dict.fromkeys(["x0", "x1"], "number"), by_position=True) == {
        "x0": [1],
        "x1": [2],
    }


def test_prediction_goes_by_the_training_file_only_where_its_own_is_open(predict):
    kinds, conventions = {"a": "number", "d": "date"}, {"decimal": ",", "date_order": "dmy"}
    for row, expected in [("1.200;01/02/1970", [1200, 31]), ("1.25;01/13/1970", [1.25, 12])]:
        found = predict(f"a;d\n{row}\n", kinds, conventions=conventions)
        assert found["a"] + found["d"] == expected
    assert predict("a,d\n1.200,\n", kinds, conventions=conventions)["a"] == [1.2]
    for text, hints, message in [
        ("a;d\n1;01/02/1970\n", {}, "--date-order"),
        ("a;d\nfive;\n", {}, "'a' must hold numbers, but line 2 has 'five'"),
        ("a;d\n1;19000\n", {}, "'d' must hold dates"),
        ("a;e\n1;2\n", {}, "no column 'd'"),
        ("a;d\n1,200;\n", {"decimal": "."}, "--decimal"),
        ("a;d\n1;\n", {"missing": "NA"}, "the model's hint missing must be"),
        ("a;d\n1;\n", {"decimal": [1]}, "the model's hint decimal must be"),
    ]:
        with pytest.raises(UserError, match=message):
            predict(text, kinds, conventions=hints)


def test_random_numbers_survive_every_spelling(read):
    values = np.round(
        np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(6).repeat(50), 2
    )
    for mark, gap in [".,", ",.", ", ", ".'"]:
        cells = [f"{value:,.2f}".translate(str.maketrans(".,", mark + gap)) for value in values]
        assert read(column(*cells)).values["x"] == values.tolist()

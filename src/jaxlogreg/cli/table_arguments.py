"""The options that say how to read a table, and what part each column plays."""

import argparse
from typing import Any, TypeVar

from jaxlogreg.cli.parsing import count, names

Request = TypeVar("Request")


def add_data(parser: argparse.ArgumentParser) -> None:
    """Add the files, and the options named as the fields of `tables.Options`."""
    parser.add_argument(
        "data",
        nargs="+",
        metavar="DATA",
        help="CSV, TSV, Parquet, .npz or LIBSVM files, folders or patterns; - is standard input",
    )
    add = parser.add_argument_group(
        "reading", "Needed only where a file leaves something open; the message then names one."
    ).add_argument
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--delimiter", metavar="CHAR", help="the character between columns, or tab")
    add("--header-line", type=count, metavar="N", help="the line of column names; 0 for none")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read 01/02/03")
    add("--letter-case", choices=("merge", "keep"), help="for levels such as Red and red")
    add("--ragged", choices=("skip", "pad"), help="for lines with too few or too many cells")
    add("--repeated-headers", choices=("skip", "rename"), help="for columns of the same name")
    add("--missing", action="append", metavar="WORD", help="another word for a missing value")


def add_roles(parser: argparse.ArgumentParser, *, clusters_help: str) -> None:
    """Add the options named as the fields of `tables.Roles`."""
    add = parser.add_argument_group(
        "columns", "Put commas between COLUMNS, and double quotes round a name that has one."
    ).add_argument
    several: dict[str, Any] = {"type": names, "action": "extend", "metavar": "COLUMNS"}
    add("--label", required=True, metavar="COLUMN", help="what to predict")
    add("--positive", metavar="CLASS", help="which of two classes to model (default: the later)")
    add("--features", **several, help="predict from these only")
    add("--drop", **several, help="leave these out")
    add("--categorical", **several, help="read these as categories, even if they hold numbers")
    add("--numeric", **several, help="read these as numbers, even if they look like codes")
    add("--weights", metavar="COLUMN", help="how many copies of each row there are")
    add("--trials", metavar="COLUMN", help="numbers of trials; the label then counts successes")
    add("--offset", metavar="COLUMN", help="added to the log-odds")
    add("--clusters", metavar="COLUMN", help=clusters_help)


def fill(request: type[Request], options: argparse.Namespace) -> Request:
    """Return a named tuple with the options that are named as its fields, where they were given."""
    given = {name: getattr(options, name, None) for name in request._fields}  # type: ignore[attr-defined]
    return request(**{name: value for name, value in given.items() if value is not None})

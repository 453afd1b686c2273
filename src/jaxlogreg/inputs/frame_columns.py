"""Read a pandas or polars frame as `Columns`, without importing either library first."""

import datetime
import re
import sys
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxlogreg.inputs.columns import MOST_COLUMNS, Array, Category, Columns, is_identifier
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import in_order, level_as_number, number_as_level
from jaxlogreg.inputs.encoding.matching import require_names
from jaxlogreg.inputs.encoding.surprises import quoted

_DAY = np.timedelta64(1, "D")
_EPOCH = datetime.datetime(1970, 1, 1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_KINDS = {"b": "b", "i": "f", "u": "f", "f": "f"}
_STRAY_SHARE = 0.1
_MOST_CODES = 20  # So few whole numbers, written as text, are taken for the codes of levels.


class _Column(NamedTuple):
    """Numbers with NaN for missing; or, with ``levels``, codes with -1 for missing."""

    kind: Literal["number", "duration", "date", "boolean", "text", "declared"]
    values: Array
    levels: list[str] | None = None


def is_frame(X: Any) -> bool:
    """Tell whether X is a pandas or polars data frame that has cells."""
    is_table = hasattr(X, "iloc") or hasattr(X, "get_columns")
    return is_table and len(X.shape) == 2 and min(X.shape) > 0


def dtype_kinds(X: Any) -> str:
    """Return a letter for each column: "b" for booleans, "f" for numbers and "O" for any other."""
    if hasattr(X, "iloc"):
        return "".join([_KINDS.get(dtype.kind, "O") for dtype in X.dtypes.tolist()])
    boolean = sys.modules["polars"].Boolean
    return "".join(["f" if d.is_numeric() else "b" if d == boolean else "O" for d in X.dtypes])


def read_frame(X: Any) -> tuple[Columns, list[str]] | None:
    """Return a training frame's columns, and notes on those that were left out.

    A frame of only numbers and booleans is a design matrix already, and gives None.
    """
    if "O" not in dtype_kinds(X):
        return None
    names, kept, notes = [str(name) for name in X.columns], {}, []
    if len(names) > MOST_COLUMNS:
        raise ValueError(
            f"X has {len(names):,} columns, and the limit for a frame with text or dates is "
            f"{MOST_COLUMNS:,}; give a numeric or a sparse matrix"
        )
    _require_once(names, names)
    for place, name in enumerate(names):
        column = _read(X, place, name)
        if column.kind == "text":
            column = _settle_text(name, column)
        if note := _identifier_note(name, column):
            notes.append(note)
        else:
            kept[name] = column
    if not kept:
        raise ValueError(f"no column of X is left to predict from: {notes[0]}")
    if not notes and all(column.kind in ("number", "boolean") for column in kept.values()):
        return None
    return _assemble(kept, len(X)), notes


def read_frame_for(encoder: Encoder, X: Any) -> Columns:
    """Return the columns of a frame that an encoder needs, found by name."""
    names = [str(name) for name in X.columns]
    wanted = list(encoder.columns) if encoder.named else names
    require_names(names, wanted)
    places = {name: place for place, name in enumerate(names)}
    _require_once(names, wanted)
    found = {name: _read(X, places[name], name) for name in wanted}
    for name in encoder.dates:
        found[name] = column = _as_dates(name, found[name]) or found[name]
        is_blank = column.values < 0 if column.levels is not None else np.isnan(column.values)
        if column.kind != "date" and not is_blank.all():
            raise ValueError(f"column {name!r} of X must hold dates, as it did in training")
    return _assemble(found, len(X))


def _require_once(names: list[str], wanted: list[str]) -> None:
    counts = Counter(names)
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise ValueError(f"X has two columns named {repeated[0]!r}; rename one")


def _assemble(columns: dict[str, _Column], n_rows: int) -> Columns:
    numeric = [name for name, column in columns.items() if column.levels is None]
    numbers = np.empty((len(numeric), n_rows))
    for row, name in zip(numbers, numeric, strict=True):
        row[:] = columns[name].values
    categories = [
        Category(n, c.levels, c.values) for n, c in columns.items() if c.levels is not None
    ]
    dates = tuple(name for name in numeric if columns[name].kind == "date")
    return Columns(numeric, numbers.T, categories, dates, tuple(columns))


def _read(X: Any, place: int, name: str) -> _Column:
    if hasattr(X, "iloc"):
        return _read_pandas(X.iloc[:, place], name)
    return _read_polars(X.to_series(place), name)


def _read_pandas(series: Any, name: str) -> _Column:
    if series.dtype.name == "category":
        return _with_levels("declared", series.cat.categories.tolist(), series.cat.codes.to_numpy())
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    kind = series.dtype.kind
    if kind in "iuf":
        return _Column("number", series.to_numpy(np.float64, na_value=np.nan))
    if kind in "Mm":
        return _in_days(
            series.to_numpy(f"{kind}8[us]", na_value=np.array("NaT", f"{kind}8[us]")[()])
        )
    try:
        codes, distinct = series.factorize()
    except TypeError:
        raise TypeError(f"column {name!r} of X must hold one value in each row") from None
    return _from_objects(distinct.tolist(), codes, name)


def _read_polars(series: Any, name: str) -> _Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_numeric() or dtype == polars.Null:
        return _Column("number", series.cast(polars.Float64).to_numpy())
    if dtype in (polars.Date, polars.Datetime, polars.Duration):
        return _in_days(series.to_numpy())
    if dtype == polars.Boolean:
        return _Column(
            "boolean", series.cast(polars.Int8).fill_null(-1).to_numpy(), ["False", "True"]
        )
    if dtype not in (polars.String, polars.Categorical, polars.Enum):
        raise TypeError(f"column {name!r} of X is {dtype}; make it numbers, text or dates")
    if dtype != polars.Enum:
        series = series.cast(polars.String)
        series = series.cast(polars.Enum(series.drop_nulls().unique().sort()))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    kind: Any = "text" if dtype == polars.String else "declared"
    return _with_levels(kind, series.dtype.categories.to_list(), codes)


def _in_days(values: Array) -> _Column:
    if values.dtype.kind == "m":
        return _Column("duration", values / _DAY)
    return _Column("date", (values - np.datetime64(0, "D")) / _DAY)


def _from_objects(distinct: list[Any], codes: Array, name: str) -> _Column:
    """Tell what a column of Python objects holds from its distinct values."""

    def all_are(*kinds: type) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    types = set(map(type, distinct))
    if distinct and all_are(bool, np.bool_):
        return _with_levels("boolean", distinct, codes)
    if all_are(Real, Decimal):
        return _Column("number", np.array([*distinct, np.nan], float)[codes])
    if all_are(datetime.date):
        return _Column("date", np.array([*map(_days, distinct), np.nan])[codes])
    if all_are(str):
        return _with_levels("text", distinct, codes)
    listed = ", ".join(sorted(kind.__name__ for kind in types))
    raise ValueError(
        f"column {name!r} of X must hold numbers, text, booleans or dates, and only one of "
        f"these, but has {listed}"
    )


def _days(date: datetime.date) -> float:
    if not isinstance(date, datetime.datetime):
        return (date - _EPOCH.date()).days
    epoch = _EPOCH.replace(tzinfo=datetime.UTC) if date.tzinfo else _EPOCH
    return (date - epoch) / datetime.timedelta(1)


def _with_levels(kind: Any, values: list[Any], codes: Array) -> _Column:
    """Spell the levels as a file would give them: trimmed, and sorted unless they are declared."""
    spelt = [number_as_level(v) if isinstance(v, float) else str(v).strip() for v in values]
    levels = [level for level in dict.fromkeys(spelt) if level]
    levels = levels if kind == "declared" else in_order(levels)
    if levels != spelt:
        places = {level: place for place, level in enumerate(levels)}
        codes = np.array([*(places.get(level, -1) for level in spelt), -1], np.int32)[codes]
    return _Column(kind, codes, levels)


def _level_as_days(level: str) -> float | None:
    if not _ISO_DATE.fullmatch(level):
        return None
    try:
        return _days(datetime.datetime.fromisoformat(level))
    except ValueError:
        return None


def _level_as_numeral(level: str) -> float | None:
    return None if level.isalpha() else level_as_number(level)


def _parse(name: str, column: _Column, read: Callable[[str], Any], what: str) -> Array | None:
    """Return each level's value and then NaN, or None if the column is words.

    A few stray words among values are refused, so that they never make a quantity a category.
    """
    levels, codes = column.levels or [], column.values
    values = np.array([*map(read, levels), None], float)
    is_word = np.r_[np.isnan(values[:-1]), False]
    if not is_word.any():
        return values
    share = np.count_nonzero(is_word[codes]) / max(int(np.count_nonzero(codes >= 0)), 1)
    if share >= (0.5 if is_word.sum() == 1 else _STRAY_SHARE):
        return None
    raise _as_text(name, what, f", and also {quoted(levels[is_word.argmax()])}")


def _as_text(name: str, what: str, besides: str = "") -> ValueError:
    return ValueError(
        f"column {name!r} of X holds {what} as text{besides}; convert it to {what}, or to a "
        "categorical if they are levels"
    )


def _as_dates(name: str, column: _Column) -> _Column | None:
    """Return text as dates if it is in ISO 8601, as when a CSV's dates were not parsed."""
    days = _parse(name, column, _level_as_days, "dates") if column.levels else None
    return None if days is None else _Column("date", days[column.values])


def _settle_text(name: str, column: _Column) -> _Column:
    """Tell dates and quantities that were read as text from words, codes and keys."""
    if dates := _as_dates(name, column):
        return dates
    if (values := _parse(name, column, _level_as_numeral, "numbers")) is None:
        return column
    if np.any(values[:-1] % 1):
        return _Column("number", values[column.values])
    if len(values) - 1 <= _MOST_CODES or _identifier_note(name, column):
        return column
    raise _as_text(name, "numbers")


def _identifier_note(name: str, column: _Column) -> str | None:
    """Say why a column is left out, if it is."""
    if column.kind != "text":
        return None
    n_levels, n_filled = len(column.levels or ()), int(np.count_nonzero(column.values >= 0))
    if not is_identifier(n_levels, n_filled):
        return None
    return (
        f"left out column {quoted(name)} as an identifier: it has {n_levels:,} different values "
        f"in {n_filled:,} rows"
    )

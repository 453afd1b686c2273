"""Read a pandas or polars frame as `Columns`, without importing either library first."""

import datetime
import sys
from collections import Counter
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from jaxlogreg.inputs.columns import MOST_COLUMNS, Array, Category, Columns
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import Factor, in_order, number_as_level
from jaxlogreg.inputs.encoding.matching import require_names
from jaxlogreg.inputs.encoding.spelling import match_levels
from jaxlogreg.inputs.frames.text import (
    Column,
    as_dates,
    days_since_1970,
    identifier_note,
    settle_text,
)

_DAY = np.timedelta64(1, "D")
_KINDS = {"b": "b", "i": "f", "u": "f", "f": "f"}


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
            column = settle_text(name, column)
        if note := identifier_note(name, column):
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
    for factor in encoder.factors:
        found[factor.name] = _respelled(found[factor.name], factor)
    for name in encoder.dates:
        found[name] = column = as_dates(name, found[name]) or found[name]
        is_blank = column.values < 0 if column.levels is not None else np.isnan(column.values)
        if column.kind != "date" and not is_blank.all():
            raise ValueError(f"column {name!r} of X must hold dates, as it did in training")
    return _assemble(found, len(X))


def _respelled(column: Column, factor: Factor) -> Column:
    """Spell each level as the model does, as reading a file for it would."""
    known = [level for level in factor.levels if level is not None]
    if column.levels is None or not (unseen := set(column.levels).difference(known)):
        return column
    level_of = match_levels(unseen, known, exactly=False)
    return column._replace(levels=[level_of.get(level, level) for level in column.levels])


def _require_once(names: list[str], wanted: list[str]) -> None:
    counts = Counter(names)
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise ValueError(f"X has two columns named {repeated[0]!r}; rename one")


def _assemble(columns: dict[str, Column], n_rows: int) -> Columns:
    numeric = [name for name, column in columns.items() if column.levels is None]
    numbers = np.empty((len(numeric), n_rows))
    for row, name in zip(numbers, numeric, strict=True):
        row[:] = columns[name].values
    categories = [
        Category(n, c.levels, c.values) for n, c in columns.items() if c.levels is not None
    ]
    dates = tuple(name for name in numeric if columns[name].kind == "date")
    return Columns(numeric, numbers.T, categories, dates, tuple(columns))


def _read(X: Any, place: int, name: str) -> Column:
    if hasattr(X, "iloc"):
        return _read_pandas(X.iloc[:, place], name)
    return _read_polars(X.to_series(place), name)


def _read_pandas(series: Any, name: str) -> Column:
    if series.dtype.name == "category":
        return _with_levels("declared", series.cat.categories.tolist(), series.cat.codes.to_numpy())
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    kind = series.dtype.kind
    if kind in "iuf":
        return Column("number", series.to_numpy(np.float64, na_value=np.nan))
    if kind in "Mm":
        return _in_days(
            series.to_numpy(f"{kind}8[us]", na_value=np.array("NaT", f"{kind}8[us]")[()])
        )
    try:
        codes, distinct = series.factorize()
    except TypeError:
        raise TypeError(f"column {name!r} of X must hold one value in each row") from None
    return _from_objects(distinct.tolist(), codes, name)


def _read_polars(series: Any, name: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_numeric() or dtype == polars.Null:
        return Column("number", series.cast(polars.Float64).to_numpy())
    if dtype in (polars.Date, polars.Datetime, polars.Duration):
        return _in_days(series.to_numpy())
    if dtype == polars.Boolean:
        return Column(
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


def _in_days(values: Array) -> Column:
    if values.dtype.kind == "m":
        return Column("duration", values / _DAY)
    return Column("date", (values - np.datetime64(0, "D")) / _DAY)


def _from_objects(distinct: list[Any], codes: Array, name: str) -> Column:
    """Tell what a column of Python objects holds from its distinct values."""

    def all_are(*kinds: type) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    types = set(map(type, distinct))
    if distinct and all_are(bool, np.bool_):
        return _with_levels("boolean", distinct, codes)
    if all_are(Real, Decimal):
        return Column("number", np.array([*distinct, np.nan], float)[codes])
    if all_are(datetime.date):
        return Column("date", np.array([*map(days_since_1970, distinct), np.nan])[codes])
    if all_are(str):
        return _with_levels("text", distinct, codes)
    listed = ", ".join(sorted(kind.__name__ for kind in types))
    raise ValueError(
        f"column {name!r} of X must hold numbers, text, booleans or dates, and only one of "
        f"these, but has {listed}"
    )


def _with_levels(kind: Any, values: list[Any], codes: Array) -> Column:
    """Spell the levels as a file would give them: trimmed, and sorted unless they are declared."""
    spelt = [number_as_level(v) if isinstance(v, float) else str(v).strip() for v in values]
    levels = [level for level in dict.fromkeys(spelt) if level]
    levels = levels if kind == "declared" else in_order(levels)
    if levels != spelt:
        places = {level: place for place, level in enumerate(levels)}
        codes = np.array([*(places.get(level, -1) for level in spelt), -1], np.int32)[codes]
    return Column(kind, codes, levels)

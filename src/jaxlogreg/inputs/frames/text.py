"""One column of a frame, and what its text stands for: words, dates, quantities or keys."""

import datetime
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxlogreg.inputs.columns import Array, is_identifier
from jaxlogreg.inputs.encoding.factors import level_as_number
from jaxlogreg.wording import quoted

_EPOCH = datetime.datetime(1970, 1, 1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\w{1,3}\3\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(\w+,? )?(\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )(\d\d){{1,2}})([ :].+)?",
    re.IGNORECASE,
)
_FORMATTED_NUMBER = re.compile(r"[-+]?[$€£]?\d[\d,.]* ?[%€]?")
_AMOUNT = re.compile(r"[-+]?([$€£]\d[\d,.]*|\d[\d,.]* ?[%€]|\d[\d.]*(,\d+)+(\.\d+)?)")
_STRAY_SHARE = 0.1
_LEVELS_TRIED = 1000
_MOST_CODES = 20  # So few numbers, written as text, are taken for the codes of levels.


class Column(NamedTuple):
    """Numbers with NaN for missing; or, with ``levels``, codes with -1 for missing."""

    kind: Literal["number", "duration", "date", "boolean", "text", "declared"]
    values: Array
    levels: list[str] | None = None


def days_since_1970(date: datetime.date) -> float:
    """Count a date or a time in days. One that has a time zone is counted in UTC."""
    if not isinstance(date, datetime.datetime):
        return (date - _EPOCH.date()).days
    epoch = _EPOCH.replace(tzinfo=datetime.UTC) if date.tzinfo else _EPOCH
    return (date - epoch) / datetime.timedelta(1)


def _level_as_days(level: str) -> float | None:
    if not _ISO_DATE.fullmatch(level):
        return None
    try:
        return days_since_1970(datetime.datetime.fromisoformat(level))
    except ValueError:
        return None


def _level_as_numeral(level: str) -> float | None:
    return None if level.isalpha() else level_as_number(level)


def _parse(name: str, column: Column, read: Callable[[str], Any], what: str) -> Array | None:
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


def as_dates(name: str, column: Column) -> Column | None:
    """Return text as dates if it is in ISO 8601, as when a CSV's dates were not parsed."""
    days = _parse(name, column, _level_as_days, "dates") if column.levels else None
    return None if days is None else Column("date", days[column.values])


def settle_text(name: str, column: Column) -> Column:
    """Tell dates and quantities that were read as text from words, codes and keys."""
    if dates := as_dates(name, column):
        return dates
    levels, values = column.levels or [], _parse(name, column, _level_as_numeral, "numbers")
    if values is not None and np.any(values[:-1] % 1):
        return Column("number", values[column.values])
    if _mostly_match(levels, _OTHER_DATE):  # Day or month first is the user's to say.
        raise _as_text(name, "dates")
    if len(levels) > _MOST_CODES and _mostly_match(levels, _AMOUNT):  # These are never keys.
        raise _as_text(name, "numbers")
    if len(levels) <= _MOST_CODES or identifier_note(name, column):
        return column
    if values is not None or _mostly_match(levels, _FORMATTED_NUMBER):
        raise _as_text(name, "numbers")
    return column


def _mostly_match(levels: list[str], pattern: re.Pattern[str]) -> bool:
    some = levels[:: len(levels) // _LEVELS_TRIED + 1]
    return 2 * sum(bool(pattern.fullmatch(level)) for level in some) > len(some)


def identifier_note(name: str, column: Column) -> str | None:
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

"""Dates as people write them, as days since 1970-01-01. A time with no zone is taken as UTC."""

import datetime
import math
import re
from contextlib import suppress
from functools import lru_cache

import numpy as np

from jaxlogreg.files.tables.cells.batch import Vector

ORDERS = ("dmy", "mdy", "ymd")
FIRST_YEAR_OF_TWO_DIGITS = 1969

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, 5, len(name))
    if name[:length] != "jui"
}

_DAY, _YEAR, _NAME = r"\d{1,2}(?:st|nd|rd|th|er)?", r"(?:\d{4}|\d\d)", r"[^\W\d_]{3,10}\.?"
_JOIN = r"(?:[-/.]|\.? +(?:of |de )?|, *)?"
_DATE = "|".join(
    [
        r"\d{4}(?:-\d\d?-|/\d\d?/|\. ?\d\d?\. ?)\d\d?|\d{4}年\d\d?月\d\d?日",
        rf"\d\d?(?:-\d\d?-|/\d\d?/){_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}\.?|\d\d\.\d\d\.\d\d",
        rf"(?:{_DAY}|\d{{4}}){_JOIN}{_NAME}{_JOIN}(?:{_YEAR}|\d)",
        rf"{_NAME}[-/ ]{_DAY}(?:[-/ ]|, *){_YEAR}",
    ]
)
_TIME = (
    r"(\d\d?)[:.h]([0-5]\d)(?:[:.]([0-6]\d(?:[.,]\d+)?))?\s?([ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([-+]\d\d?)(?::?(\d\d))?(?: \([^\d()]+\)| utc)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_PATTERN = re.compile(rf"{_WEEKDAY}({_DATE})(?:(?:[t:]|,? +(?:at )?){_TIME})?", re.IGNORECASE)
_RESPELLED = {  # Fri Aug 9 10:30:00 2024, and 20240809T103000.
    re.compile(r"(\w{3} \w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})"): r"\1 \2 \4 \3",
    re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d.*)"): r"\1-\2-\3T\4:\5:\6",
}
ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?Z?)?", re.ASCII)
_MICROSECONDS_IN_DAY = 86_400_000_000
_COMPACT_YEARS = (1900, 2099)
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_NO_DATE = (math.nan, math.nan, math.nan, False)


def match_date(text: str) -> re.Match[str] | None:
    """Find the parts of what is shaped like a date."""
    if found := _PATTERN.fullmatch(text):
        return found
    for pattern, usual in _RESPELLED.items():
        if found := pattern.fullmatch(text):
            return _PATTERN.fullmatch(found.expand(usual))
    return None


def read_compact_dates(numbers: Vector) -> Vector:
    """Return the days that numbers such as 20240131 spell, or NaN."""
    year, rest = np.divmod(numbers.astype(np.int64), 10_000)
    month, day = np.divmod(rest, 100)
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_date = (days.astype("datetime64[M]") == months) & (month >= 1) & (month <= 12)
    is_date &= (year >= _COMPACT_YEARS[0]) & (year <= _COMPACT_YEARS[1])
    return np.where(is_date, days.astype(np.int64), np.nan)


def read_dates(texts: list[str], *, are_iso: bool) -> Vector:
    """Return a row for each text: its day under each of `ORDERS`, and 1 if its year is short."""
    if are_iso:
        with suppress(ValueError):  # One of them is not in the calendar.
            times = np.array([text.removesuffix("Z") for text in texts], "datetime64[us]")
            days, rest = np.divmod(times.astype(np.int64), _MICROSECONDS_IN_DAY)
            return np.outer(days + rest / _MICROSECONDS_IN_DAY, [1, 1, 1, 0])
    return np.array([*map(_read_date, texts)])


def _read_date(text: str) -> tuple[float, float, float, bool]:
    """Return the day under each of `ORDERS`, or NaN; then whether the year has two digits."""
    found = match_date(text)
    if found is None:
        return _NO_DATE
    date, *clock = found.groups()
    dmy, mdy, ymd, short_year = _read_day(date)
    time = 0.0 if clock[0] is None else _time_of_day(*clock)
    return dmy + time, mdy + time, ymd + time, short_year


@lru_cache(maxsize=1 << 16)
def _read_day(text: str) -> tuple[float, float, float, bool]:
    figures = re.findall(r"\d+", text)
    short_year = max(map(len, figures)) < 4
    if len(figures) == 3:
        a, b, c = figures
        if len(a) < 4:
            return _days(c, b, a), _days(c, a, b), _days(a, b, c), short_year
        days = _days(a, b, c)
    else:
        words = re.findall(r"[^\W\d]{3,}", re.sub(r"(?<=\d)(st|nd|rd|th|er)", " ", text.lower()))
        day, year = figures[::-1] if len(figures[0]) == 4 else figures
        days = _days(year, str(_MONTHS.get(words[0], 0)) if words else "0", day)
    return days, days, days, short_year


def _days(year: str, month: str, day: str) -> float:
    if len(year) not in (2, 4) or len(day) > 2:
        return math.nan
    first = FIRST_YEAR_OF_TWO_DIGITS
    full_year = int(year) if len(year) == 4 else first + (int(year) - first) % 100
    try:
        return datetime.date(full_year, int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return math.nan


def _time_of_day(
    hour: str, minute: str, second: str, half: str, zone: str, zone_minutes: str
) -> float:
    """Return the fraction of a day, or NaN for an hour that no clock shows."""
    hours, minutes = int(hour), int(minute)
    if hours > (12 if half else 24):
        return math.nan
    if half:
        hours = hours % 12 + 12 * (half[0] in "pP")
    if zone:
        minutes -= 60 * int(zone) + int(zone[0] + (zone_minutes or "0"))
    return (3600 * hours + 60 * minutes + float((second or "0").replace(",", "."))) / 86400

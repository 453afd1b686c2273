"""Dates as people write them, as days since 1970-01-01. A time with no zone is taken as UTC."""

import datetime
import math
import re
from functools import lru_cache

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
        rf"\d\d?(?:-\d\d?-|/\d\d?/){_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d",
        rf"(?:{_DAY}|\d{{4}}){_JOIN}{_NAME}{_JOIN}(?:{_YEAR}|\d)",
        rf"{_NAME}[-/ ]{_DAY}(?:[-/ ]|, *){_YEAR}",
    ]
)
_TIME = (
    r"(\d\d?):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?"
    r"\s?([ap]\.?m\.?)? ?(?:z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
PATTERN = re.compile(rf"{_WEEKDAY}({_DATE})(?:(?:t|,? +(?:at )?){_TIME})?", re.IGNORECASE)
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_NO_DATE = (math.nan, math.nan, math.nan, False)


def read_date(text: str) -> tuple[float, float, float, bool]:
    """Return the day under each of `ORDERS`, or NaN; then whether the year has two digits."""
    found = PATTERN.fullmatch(text)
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


def _time_of_day(hour: str, minute: str, second: str, half: str, zone: str) -> float:
    """Return the fraction of a day, or NaN for an hour that no clock shows."""
    hours, minutes = int(hour), int(minute)
    if hours > (12 if half else 24):
        return math.nan
    if half:
        hours = hours % 12 + 12 * (half[0] in "pP")
    if zone:
        digits = zone[1:].replace(":", "").ljust(4, "0")
        minutes -= (-1 if zone[0] == "-" else 1) * (60 * int(digits[:2]) + int(digits[2:]))
    return (3600 * hours + 60 * minutes + float((second or "0").replace(",", "."))) / 86400

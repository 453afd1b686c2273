"""What a cell of text looks like, and its value. Each different text is examined once."""

import re
from collections.abc import Collection
from enum import IntFlag, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jaxlogreg.files.tables.cells import dates
from jaxlogreg.files.tables.cells.batch import Texts, Vector
from jaxlogreg.files.tables.cells.numbers import (
    FROM_WIDE,
    MISSING_WORDS,
    PATTERNS,
    UNITS,
    read_numbers,
)

WIDTH_SHIFT = 52
"""Above this bit, the looks of a cell that has only digits hold their number."""

_LONGEST_VALUE = 400
_INVISIBLE = "\0\u200b\ufeff "
_TO_ONES, _ALL_TO_ONES = (
    bytes.maketrans(b"23456789", b"1" * 8),
    bytes.maketrans(b"023456789", b"1" * 9),
)


class Look(IntFlag):
    """What a cell can look like. A blank one has no look."""

    MISSING_WORD = auto()
    FILLED = auto()  # Neither blank nor a word for missing.
    BY_POINT = auto()  # A number if the decimal mark is a point.
    BY_COMMA = auto()
    UNSURE_POINT = auto()  # 1.200
    UNSURE_COMMA = auto()  # 1,200
    BETWEEN_COMMAS = auto()  # In a file that is not likely to have decimal commas.
    TOO_LARGE = auto()
    DIGITS = auto()
    ZERO_LED = auto()
    AMOUNT = auto()  # Such as (5) or 5 kg.
    TIME = auto()  # A time or a date, whether or not it can be read.
    CODE = auto()  # PC 17599
    OPEN_ENDED = auto()  # The end of a scale: 3+, or 5 - Agree.
    LIKE_DATE = auto()
    ISO = auto()  # 2024-01-31 10:30, with no zone.
    DMY = auto()  # A date under this order.
    MDY = auto()
    YMD = auto()
    ORDER_MATTERS = auto()
    SHORT_YEAR = auto()
    UNIT = auto()  # The first of one bit for each of `UNITS`.


NUMBER, DATE = Look.BY_POINT | Look.BY_COMMA, Look.DMY | Look.MDY | Look.YMD
BY_MARK = {".": Look.BY_POINT, ",": Look.BY_COMMA}
BY_ORDER = dict(zip(dates.ORDERS, DATE, strict=True))
BY_UNIT = {unit: Look.UNIT.value << index for index, unit in enumerate(UNITS)}
_WORD = Look.FILLED.value
# Names, sentences, addresses and hexadecimal keys, whose shapes seldom recur.
_PLAINLY_WORDS = re.compile(
    rb"[A-Za-z][A-Za-z ,.'-]{4}[A-Za-z ,.'-]*+$|[A-Za-z ]{32}|[\w.]++@|(?=[\da-fA-F-]{16}).*?"
    rb"\d[a-fA-F]{1,2}\d.*?\d[a-fA-F]"
)
_COMPACT_DATE_DIGITS = 8
_KINDS_OF_WORD = {  # The first that fits counts.
    Look.OPEN_ENDED: re.compile(r"\d+ ?(\+|(or )?more)|\d\d? ?[-=:(] ?[^\W\d]{2}.*"),
    Look.AMOUNT: re.compile(
        r"[-+]?[\d.,]+( \d{3}[\d.,]*)* ?(?!(st|nd|rd|th)$)([^-\d\s_+]{1,12}|[ck]?m\d)"  # 5 kg
        r"""|([A-Z]{3} |[A-Z]{1,2}\$|'|=")[-+]?[\d.,]+"?|\(\D?[\d.,]+\)"""  # AUD 5, (5)
        r"|-?([\xa1-\xbf\u20a0-\u20cfŁ]|[^\0-\x7f](?= ?\d+[.,]\d)) ?[\d.,]+"  # Ł is £, misread.
    ),
    Look.TIME: re.compile(
        r"\d+:\d\d(:[\d.]+)?( ?[AaPp][Mm])?|(\d\d?|\d{4})([-/.]\d\d?){2}(\d\d)?(?!\.?\d)\b.*"
        r"|\d\d?([ _])\d\d?\6\d{4}|\d{4}([ _])\d\d?\7\d\d?"
        r"|\d\d?\.? [^\W\d]{3,12}\.? \d{4}( .{1,12})?|-?\d+ days?,? \+?\d+:\d\d.*"
        r"|(?=.{0,30}\d{4})[\w ,./-]{6,30}[ :T]\d\d?:\d\d(:\d\d)?(?!:)\b.{0,16}"
    ),
    Look.CODE: re.compile(r"[A-Z][\w./ -]*\d{3}"),
}


def look_of(text: str) -> int:
    """Return the looks that do not depend on the value of a text, which has no outer spaces."""
    if len(raw := text.encode()) > _LONGEST_VALUE or _PLAINLY_WORDS.match(raw):
        return _WORD
    # Texts that differ only in their digits look alike, unless one has a leading zero.
    return _look_of_shape(raw[:6].translate(_TO_ONES) + raw[6:].translate(_ALL_TO_ONES))


@lru_cache(maxsize=1 << 14)
def _look_of_shape(raw: bytes) -> int:
    shape = raw.decode().translate(FROM_WIDE)
    if not shape or shape.lower() in MISSING_WORDS:
        return Look.MISSING_WORD.value if shape else 0
    look = _WORD + sum(BY_MARK[mark] for mark in PATTERNS if PATTERNS[mark].fullmatch(shape))
    if look == _WORD:
        if dates.ISO.fullmatch(shape):
            return look + Look.TIME + Look.LIKE_DATE + Look.ISO
        look += next((kind for kind, form in _KINDS_OF_WORD.items() if form.fullmatch(shape)), 0)
        return look + Look.LIKE_DATE * bool(dates.match_date(shape))
    if shape.isdigit():
        return look + Look.DIGITS + Look.ZERO_LED * (shape[0] == "0") + (len(shape) << WIDTH_SHIFT)
    if look == _WORD + NUMBER:
        look += Look.UNSURE_POINT * ("." in shape) + Look.UNSURE_COMMA * ("," in shape)
    return look + sum(bit for unit, bit in BY_UNIT.items() if unit in shape)


class Examined(NamedTuple):
    """For each of a column's texts: its looks, its number, and its day under each order, or NaN."""

    looks: Vector
    numbers: Vector
    days: Vector


def trim(column: Texts, missing: Collection[str]) -> Texts:
    """Take off outer spaces, and blank the user's words for a missing value."""
    texts = [text.strip(_INVISIBLE).strip() for text in column.texts]
    return column._replace(texts=["" if t in missing else t for t in texts] if missing else texts)


def examine(texts: list[str], decimal: str) -> Examined:
    """Read trimmed texts in every way that fits."""
    looks = np.fromiter(map(look_of, texts), np.int64, len(texts))
    numbers, days = np.full(len(texts), np.nan), np.full((len(texts), len(BY_ORDER)), np.nan)
    if found := np.flatnonzero(looks & BY_MARK[decimal].value).tolist():
        numbers[found] = read_numbers([texts[index] for index in found], decimal)
        looks[np.isinf(numbers)] |= Look.TOO_LARGE.value
    if found := np.flatnonzero(looks & Look.LIKE_DATE.value).tolist():
        are_iso = bool((looks[found] & Look.ISO.value).all())
        readings = dates.read_dates([texts[index] for index in found], are_iso=are_iso)
        days[found] = readings[:, :-1]
        looks[found] |= Look.SHORT_YEAR.value * (readings[:, -1] > 0)
        looks[np.fmax.reduce(days, 1) > np.fmin.reduce(days, 1)] |= Look.ORDER_MATTERS.value
    if compact := np.flatnonzero(looks >> WIDTH_SHIFT == _COMPACT_DATE_DIGITS).tolist():
        days[compact] = dates.read_compact_dates(numbers[compact])[:, None]
    if found or compact:
        looks |= ~np.isnan(days) @ np.array([order.value for order in DATE])
    return Examined(looks, numbers, days)

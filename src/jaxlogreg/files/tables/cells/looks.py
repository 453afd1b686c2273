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

WIDTH_SHIFT = 40
"""Above this bit, the looks of a cell that has only digits hold their number."""

_LONGEST_VALUE = 400
_INVISIBLE = "\0\u200b\ufeff "
_TO_ONES, _ALL_TO_ONES = (
    bytes.maketrans(b"23456789", b"1" * 8),
    bytes.maketrans(b"023456789", b"1" * 9),
)
_AMOUNT = re.compile(
    r"[-+]?[\d.,]+ ?(?!(st|nd|rd|th)$)[^\d\s_+]{1,12}"  # 5 kg
    r"|([A-Z]{3} |R\$ ?|[A-Z]{1,2}\$)[-+]?[\d.,]+|\(\D?[\d.,]+\)"  # USD 5, (5)
    r"|\d+:\d\d(:[\d.]+)?( ?[AaPp][Mm])?|\d{1,4}([-/.]\d\d?){2}(\d\d)?\b.*"  # Times, false dates.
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
    AMOUNT = auto()  # Such as 10:30, (5) or 5 kg.
    LIKE_DATE = auto()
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


def look_of(text: str) -> int:
    """Return the looks that do not depend on the value of a text, which has no outer spaces."""
    if len(raw := text.encode()) > _LONGEST_VALUE:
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
        if dates.PATTERN.fullmatch(shape):
            look += Look.LIKE_DATE
        return look + Look.AMOUNT * bool(_AMOUNT.fullmatch(shape))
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
        readings = np.array([dates.read_date(texts[index]) for index in found])
        days[found] = readings[:, :-1]
        looks[found] |= Look.SHORT_YEAR.value * (readings[:, -1] > 0)
        looks |= ~np.isnan(days) @ np.array([order.value for order in DATE])
        looks[np.fmax.reduce(days, 1) > np.fmin.reduce(days, 1)] |= Look.ORDER_MATTERS.value
    return Examined(looks, numbers, days)

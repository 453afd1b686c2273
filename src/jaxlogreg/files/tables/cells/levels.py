"""The levels of a column of words: collect them, name them, and match them to a model's."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from jaxlogreg.files.tables.cells.batch import Place, Places, Texts, Vector
from jaxlogreg.inputs.columns import is_identifier
from jaxlogreg.inputs.encoding.factors import NUMERAL

BEYOND_LIMIT = "(other values)"
_BOOLEANS = {"false": "0", "true": "1"}
_ANSWERS = [
    set(pair.split())
    for pair in ("true false", "t f", "yes no", "y n", "male female", "m f", "ja nein", "oui non")
]


class Vocabulary:
    """The different texts of a column, each with a code. Blank has code 0.

    Attributes:
        codes: Each text's code.
        places: Where each text first stands.
        n_filled: The cells that are not blank, until the vocabulary is full.
        is_full: Whether there were more than ``limit`` texts. Later ones share one code.
    """

    def __init__(self, limit: float, known: Iterable[str] = ()) -> None:
        """Start with the texts that are ``known``, which do not count towards the limit."""
        self.codes = {text: code for code, text in enumerate(dict.fromkeys(["", *known]))}
        self.places: dict[str, Place] = {}
        self.n_filled, self.is_full, self._limit = 0, False, limit

    @property
    def is_identifier(self) -> bool:
        """Whether the column differs in nearly every row."""
        return is_identifier(len(self.places), self.n_filled)

    def encode(self, column: Texts, places: Places) -> Vector:
        """Return the code of each row."""
        codes = self.codes
        if self.is_full:
            other = codes.setdefault(BEYOND_LIMIT, len(codes))
            return np.array([codes.get(t, other) for t in column.texts], np.int32)[column.codes]
        if new := [index for index, text in enumerate(column.texts) if text not in codes]:
            for index, place in zip(new, places.of(column.first_rows()[new]), strict=True):
                codes.setdefault(column.texts[index], len(codes))
                self.places.setdefault(column.texts[index], place)
        result = np.array([codes[text] for text in column.texts], np.int32)[column.codes]
        self.n_filled += int(np.count_nonzero(result))
        self.is_full = len(self.places) > self._limit
        return result

    def as_json(self) -> Any:
        """Return what `merge` takes."""
        return self.places, self.n_filled, self.is_full, self._limit

    @classmethod
    def merge(cls, parts: Sequence[Any]) -> "Vocabulary":
        """Join what several processes found, in the order of their rows. It has no codes."""
        whole = cls(parts[0][-1])
        for places, n_filled, is_full, _ in parts:
            for text, place in places.items():
                whole.places.setdefault(text, place)
            whole.n_filled += n_filled
            whole.is_full |= is_full or len(whole.places) > whole._limit
        return whole


def spelling(text: str) -> str:
    """Return the one way to write a level: composed accents, plain spaces, and 3 for 3.0."""
    if text.endswith("0") and (whole := re.fullmatch(r"(-?[0-9]+)[.,](00?|0{4,})", text)):
        return whole[1]
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def are_answers(texts: Iterable[str]) -> bool:
    """Tell whether texts are a pair such as yes and no, beside which ``NA`` can only be missing."""
    return {text.lower() for text in texts} in _ANSWERS


def name_levels(
    texts: Iterable[str], letter_case: str | None, on_twins: Callable[[str, str], None]
) -> dict[str, str]:
    """Return each text's level. ``on_twins`` hears of two that differ only in letter case."""
    level_of: dict[str, str] = {}
    first: dict[str, str] = {}
    for text in filter(None, texts):
        level = spelling(text)
        twin = level if letter_case == "keep" else first.setdefault(level.casefold(), level)
        if twin != level and letter_case is None and level.casefold() not in _BOOLEANS:
            on_twins(twin, text)
        level_of[text] = twin
    if first.keys() == _BOOLEANS.keys() and first["true"] < first["false"]:
        return {text: level.lower() for text, level in level_of.items()}  # So that true is last.
    return level_of


def _meaning(text: str) -> str | Decimal:
    folded = spelling(text).casefold()
    folded = _BOOLEANS.get(folded, folded)
    return Decimal(folded.replace(",", ".")) if NUMERAL.fullmatch(folded) else folded


def match_levels(texts: Iterable[str], known: Sequence[str], *, exactly: bool) -> dict[str, str]:
    """Return each text's level, spelled as the one ``known`` level that means the same."""
    level_of, names = {text: spelling(text) for text in texts if text}, set(known)
    unseen = [text for text, level in level_of.items() if level not in names]
    if unseen and not exactly:
        by_meaning: dict[str | Decimal, list[str]] = {}
        for level in known:
            by_meaning.setdefault(_meaning(level), []).append(level)
        for text in unseen:
            if len(found := by_meaning.get(_meaning(text), [])) == 1:
                level_of[text] = found[0]
    return level_of | {text: text for text in names.intersection(level_of)}


def recoding(texts: Iterable[str], level_of: dict[str, str], levels: Sequence[str]) -> Vector:
    """Return each text's number in ``levels``, or -1 if it has no level."""
    number = {level: index for index, level in enumerate(levels)}
    return np.array([number[level_of[t]] if t in level_of else -1 for t in texts], np.int32)

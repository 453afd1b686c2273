"""The levels of a column of words: collect them and name them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from jaxlogreg.files.tables.cells.batch import Place, Places, Texts, Vector
from jaxlogreg.inputs.columns import is_identifier
from jaxlogreg.inputs.encoding.spelling import BOOLEANS, spelling

BEYOND_LIMIT = "(other values)"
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
        if twin != level and letter_case is None and level.casefold() not in BOOLEANS:
            on_twins(twin, text)
        level_of[text] = twin
    if first.keys() == BOOLEANS.keys() and first["true"] < first["false"]:
        return {text: level.lower() for text, level in level_of.items()}  # So that true is last.
    return level_of


def recoding(texts: Iterable[str], level_of: dict[str, str], levels: Sequence[str]) -> Vector:
    """Return each text's number in ``levels``, or -1 if it has no level."""
    number = {level: index for index, level in enumerate(levels)}
    return np.array([number[level_of[t]] if t in level_of else -1 for t in texts], np.int32)

"""A column of words as indicators."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxlogreg.inputs.columns import Array

_TRUTHS = {"false": 0.0, "true": 1.0}
_LARGEST_EXACT = 2**53
NUMERAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort levels, by value if all are numbers."""
    ordered = sorted(levels)
    if all(map(NUMERAL.fullmatch, ordered)):
        ordered.sort(key=lambda level: float(level.replace(",", ".")))
    return ordered


def level_as_number(level: str) -> float | None:
    """Return the number that a level spells, with 0 and 1 for false and true; else None."""
    try:
        number = _TRUTHS[level.lower()] if level.lower() in _TRUTHS else float(level)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def number_as_level(number: float) -> str:
    """Spell a number as a level, so that 2 and 2.0 are the same one."""
    return str(int(number)) if abs(number) < _LARGEST_EXACT and number % 1 == 0 else repr(number)


@dataclass(frozen=True)
class Factor:
    """The levels of one column, each with an indicator unless it is the baseline.

    Attributes:
        name: The column.
        levels: Those of the training rows. None stands for a blank.
        baseline: The number of the level that has no indicator, or None.
        fallback: The number of the level that an unseen one counts as, or None for no indicator.
    """

    name: str
    levels: tuple[str | None, ...]
    baseline: int | None = None
    fallback: int | None = None

    @property
    def width(self) -> int:
        """The number of indicators."""
        return len(self.levels) - (self.baseline is not None)

    @property
    def features(self) -> list[str]:
        """The names of the indicators."""
        return [
            f"{self.name} missing" if level is None else f"{self.name}={level}"
            for number, level in enumerate(self.levels)
            if number != self.baseline
        ]

    @cached_property
    def _by_text(self) -> dict[str | None, int]:
        return {level: number for number, level in enumerate(self.levels)}

    @cached_property
    def _by_value(self) -> dict[float | None, int]:
        """The levels by their values, if all are different numbers or truths."""
        values = {level_as_number(text): k for text, k in self._by_text.items() if text is not None}
        usable = all(value is not None and abs(value) < _LARGEST_EXACT for value in values)
        return values if usable and len(values) == len(self._by_text.keys() - {None}) else {}

    def match(self, levels: list[str]) -> Array:
        """Return the number of each of ``levels`` and then of a blank, or -1 if it is unseen.

        Where the text differs, "TRUE" still matches "true", and "2.0" matches "2".
        """
        numbers = np.array([self._by_text.get(level, -1) for level in (*levels, None)])
        unseen = np.flatnonzero(numbers[:-1] < 0).tolist()
        if unseen and self._by_value:
            numbers[unseen] = [self._by_value.get(level_as_number(levels[k]), -1) for k in unseen]
        return numbers

    def indicators(self, levels: list[str]) -> Array:
        """Return the indicator that each of ``levels`` and then a blank sets, or -1 for none."""
        numbers = self.match(levels)
        if self.fallback is not None:
            numbers[numbers < 0] = self.fallback
        if self.baseline is None:
            return numbers
        return np.where(numbers == self.baseline, -1, numbers - (numbers > self.baseline))

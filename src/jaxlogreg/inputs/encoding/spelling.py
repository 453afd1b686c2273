"""The ways to write one level, and how new text is matched to the levels of a model."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from jaxlogreg.inputs.encoding.factors import NUMERAL

BOOLEANS = {"false": "0", "true": "1"}


def spelling(text: str) -> str:
    """Return the one way to write a level: composed accents, plain spaces, and 3 for 3.0."""
    if text.endswith("0") and (whole := re.fullmatch(r"(-?[0-9]+)[.,](00?|0{4,})", text)):
        return whole[1]
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def _meaning(text: str) -> str | Decimal:
    folded = spelling(text.strip()).casefold()
    folded = BOOLEANS.get(folded, folded)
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

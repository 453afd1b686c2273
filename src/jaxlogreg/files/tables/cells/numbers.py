"""Numbers as people write them: either decimal mark, thousands, a currency or a percent sign."""

import re
from collections.abc import Iterable

MISSING_WORDS = (
    *("na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "?"),
    *("none", "-", "--", "\u2013", "\u2014", "."),
)
"""What people type for a missing number, in any letter case. Among words these are words."""

SURE_MISSING_WORDS = MISSING_WORDS[: MISSING_WORDS.index("none")]
"""Those that are seldom the name of a level."""

UNITS = "%$€£¥₹"

_GAPS = " '\u2019\u00a0\u2009\u202f"
_GAP = f"[{_GAPS}]"
_SIGN = "[-+\u2212]"
_CURRENCY = f"[{UNITS[1:]}]"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}((\{other}|{_GAP})\d{{3}})+|[1-9]\d?(\{other}\d\d)+\{other}\d{{3}}"
    figure = rf"((\d+|{grouped})(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"
    before = f"{_SIGN}?{_CURRENCY}{_GAP}?|{_CURRENCY}{_GAP}?{_SIGN}"
    return re.compile(f"({before}){figure}|{_SIGN}?{figure}({_GAP}?[{UNITS}])?", re.ASCII)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212", ".-", other + _GAPS + UNITS)
    for mark, other in (".,", ",.")
}


def read_numbers(texts: Iterable[str], decimal: str) -> list[float]:
    """Return the values of texts that ``PATTERNS[decimal]`` matches. 5% is 0.05."""
    table = _TO_PLAIN[decimal]
    return [
        _hundredths(text.translate(table)) if text[-1] == "%" else float(text.translate(table))
        for text in texts
    ]


def _hundredths(plain: str) -> float:
    """Move the point, so that 1.1% is exactly 0.011."""
    return float(plain) / 100 if "e" in plain.lower() else float(plain + "e-2")

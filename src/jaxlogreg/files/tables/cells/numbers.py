"""Numbers as people write them: either decimal mark, thousands, a currency or a percent sign."""

import re
from collections.abc import Sequence

MISSING_WORDS = (
    *("na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "?"),
    *("none", "-", "--", "\u2013", "\u2014", "."),
)
"""What people type for a missing number, in any letter case. Among words these are words."""

SURE_MISSING_WORDS = MISSING_WORDS[: MISSING_WORDS.index("none")]
"""Those that are seldom the name of a level."""

_SYMBOLS = "$€£¥₹₩₽₺₪₫₱฿₴₦"
_CODES = ("R$", "CHF", "EUR", "GBP", "USD", "kr", "zł", "Kč", "Ft", "lei")
UNITS = ("%", *_CODES, *_SYMBOLS)
"""One that holds another, as R$ does, comes before it."""

_GAPS = " '\u2019\u00a0\u2009\u202f"
_GAP = f"[{_GAPS}]"
_SIGN = "[-+\u2212]"
_CODE = re.compile("|".join(map(re.escape, _CODES)))
_CURRENCY = f"({_CODE.pattern}|[{_SYMBOLS}])"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}((\{other}|{_GAP})\d{{3}})+|[1-9]\d?(\{other}\d\d)+\{other}\d{{3}}"
    figure = rf"((\d+|{grouped})(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"
    before = f"{_SIGN}?{_CURRENCY}{_GAP}*|{_CURRENCY}{_GAP}*{_SIGN}"
    signed = f"({before}){figure}|{_SIGN}?{figure}({_GAP}?(%|{_CURRENCY}))?"
    # A bare (1) or 1- may be a code or a grade, so a debit needs a mark or a currency.
    debit = rf"(?=.*[.,{_SYMBOLS}])(\({_CURRENCY}?{figure}\)|{_CURRENCY}?{figure}-)"
    # A spreadsheet's accounting format has $ (5.00), a dash for zero, and - 5,00 €.
    accounts = rf"{_CURRENCY}{_GAP}*(\({figure}\)|-)|-{_GAP}*({figure}{_GAP})?{_CURRENCY}"
    return re.compile(f"{signed}|{debit}|{accounts}", re.ASCII)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
FROM_WIDE = {ord(character) + 0xFEE0: character for character in "0123456789.,+-"}
"""The full-width forms of East Asian keyboards."""

_TO_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212(", ".--", f"{other}{_GAPS}{_SYMBOLS})")
    for mark, other in (".,", ",.")
}


def read_numbers(texts: Sequence[str], decimal: str) -> list[float]:
    """Return the values of texts that ``PATTERNS[decimal]`` matches. 5% is 0.05."""
    joined = _CODE.sub("", "\n".join([*texts, ""])).translate(FROM_WIDE)
    plain = joined.translate(_TO_PLAIN[decimal])
    read = _read_with_suffix if "%" in plain or "-\n" in plain else float
    return list(map(read, plain.splitlines()))


def _read_with_suffix(plain: str) -> float:
    if plain[-1] == "-":
        return 0.0 - float(plain[:-1] or 0)
    if plain[-1] == "%":  # Moving the point makes 1.1% exactly 0.011.
        return float(plain[:-1]) / 100 if "e" in plain.lower() else float(plain[:-1] + "e-2")
    return float(plain)

"""Make users' text fit for a figure or a page: visible, on one line, and of bounded width."""

import re
import unicodedata
from functools import lru_cache

from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font

FONT_SIZE = 10
"""In points."""

# Characters that XML forbids, that break a line, or that reverse the text after them.
_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MOST_CHARACTERS = 200  # More than fill any line, unless they are accents piled on one letter.
_MOST_LINES = 4
_WIDE = 1.25  # In ems: an ideograph or an emoji, from whichever font the viewer has.


def abridge(text: str, most: int) -> str:
    r"""Keep ``most`` characters, from both ends, and spell out control characters.

    >>> print(abridge("naïve\tBayes classifier", 14))
    naïve\tB…ssifier
    """
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-(most // 2) :]}"
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@lru_cache(maxsize=1)
def _font() -> FT2Font:
    font = FT2Font(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    font.set_size(FONT_SIZE, 72)
    return font


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    is_wide = unicodedata.east_asian_width(character) in "WF"
    if is_wide or not _font().get_char_index(ord(character)):
        return _WIDE * FONT_SIZE / 72
    return _font().load_char(ord(character)).linearHoriAdvance / 2**16 / 72


def width_of(text: str) -> float:
    """Return the width in inches in DejaVu Sans, which is wider than the fonts that replace it."""
    return sum(map(_advance, text))


def fit(text: str, width: float) -> str:
    """Abridge text to at most ``width`` inches.

    >>> fit("the mean radius of the largest nuclei", 1.5)
    'the mean …st nuclei'
    """
    shown, most = abridge(text, _MOST_CHARACTERS), min(len(text), _MOST_CHARACTERS)
    while width_of(shown) > width and most > 2:
        most -= 1
        shown = abridge(text, most)
    return shown


def wrap(text: str, width: float) -> str:
    """Break a list of settings at its commas, into a few lines that each `fit`."""
    lines: list[str] = []
    for part in abridge(text, _MOST_CHARACTERS).split(", "):
        if lines and (len(lines) == _MOST_LINES or width_of(f"{lines[-1]}, {part},") <= width):
            lines[-1] += f", {part}"
        else:
            lines.append(part)
    return ",\n".join(fit(line, width) for line in lines)


def number(value: float, digits: int = 3) -> str:
    """Write some significant digits, or a whole number below a million in full.

    >>> [number(value) for value in (0.12345, 25000, 1e-6, 2.5e9)]
    ['0.123', '25,000', '1e-6', '2.5e9']
    """
    if 999.5 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")

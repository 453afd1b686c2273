"""Counts, quotations and lists for messages and notes, as plain text of bounded length."""

from collections.abc import Iterable, Mapping

_LONGEST_TEXT = 60


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(text: str | None) -> str:
    """Return a name or a level as plain text of bounded length. None is a blank."""
    if text is None:
        return "a blank"
    return repr(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}...")


def listed(phrases: Iterable[str], most: int = 8) -> str:
    """Join the first few phrases, and count the rest.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    phrases = list(phrases)
    rest = f" and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return ", ".join(phrases[:most]) + rest


def per_column(counts: Mapping[str, int]) -> str:
    """Return "2 in 'age', 5 in 'dose'"."""
    return listed(f"{count:,} in {quoted(name)}" for name, count in counts.items())


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def abridged(text: str, longest: int) -> str:
    """Keep both ends of a long text.

    >>> abridged("mean concave points", 8)
    'mean...ints'
    """
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}...{text[-half:]}"

"""Small pieces of messages and notes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from jaxlogreg.errors import UserError

_MOST_LISTED = 5
_LONGEST_QUOTE = 60


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: str) -> str:
    """Quote a cell, or the start of a long one."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(names: Sequence[str]) -> str:
    """Quote the first few names, and count the rest."""
    rest = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quote, names[:_MOST_LISTED])) + rest


@contextmanager
def about(name: str, others: Sequence[str] = ()) -> Iterator[None]:
    """Begin the message of a mistake with the file's name, unless it names one of them."""
    try:
        yield
    except UserError as error:
        starts = (f"{each}{mark}" for each in (name, *others) for mark in (":", " is "))
        if str(error).startswith(("cannot read ", "cannot keep ", *starts)):
            raise
        raise UserError(f"{name}: {error}") from None

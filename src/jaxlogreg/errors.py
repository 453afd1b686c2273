"""Mistakes that a user can mend and fits that fail, told in one line."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 8


class UserError(ValueError):
    """A mistake in a config, a file or a command. Its message names the cause."""


class FitError(Exception):
    """A fit has no optimum, or did not reach it. The message gives the cause and a remedy."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a clause that offers the choice nearest to ``word``, or lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = [name for name in by_folded if sorted(name) == sorted(word.casefold())]
    nearest += difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.6)
    if nearest:
        return f"did you mean {by_folded[nearest[0]]!r}?"
    names = [repr(name) for name in by_folded.values()]
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"the choices are {', '.join(names[:_MOST_LISTED])}{rest}"

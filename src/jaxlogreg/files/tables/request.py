"""What a caller asks of a table: the part that each column plays, and how to read the files."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from jaxlogreg.errors import UserError

Kind: TypeAlias = Literal["number", "date", "category"]

_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "letter_case": ("merge", "keep"),
    "ragged": ("skip", "pad"),
    "repeated_headers": ("skip", "rename"),
}


def as_flag(setting: str) -> str:
    """Spell a field of `Roles` or `Options` as the command line does."""
    return "--" + {"identifier": "id"}.get(setting, setting).replace("_", "-")


def as_config_key(setting: str) -> str:
    """Spell a field of `Roles` or `Options` as a config does."""
    return "data." + {"features": "columns"}.get(setting, setting)


class Roles(NamedTuple):
    """The part that each column plays. Names match in any letter case if only one column does.

    Attributes:
        label: The column to predict; by default, the last that has a name.
        positive: Which of two classes comes last.
        features: The only columns to predict from, in the order wanted; by default, all that
            play no other part.
        drop: Columns to leave out.
        categorical: Columns to read as categories, whatever they look like.
        numeric: Columns to read as numbers, though they look like codes.
        weights: A column of numbers, none of them negative.
        trials: A column of counts. The label is then a count of successes.
        offset: A column of numbers to add to the log-odds.
        clusters: A column that names each row's group.
        identifier: A column to carry through as its exact text.
    """

    label: str | None = None
    positive: str | None = None
    features: Sequence[str] | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    trials: str | None = None
    offset: str | None = None
    clusters: str | None = None
    identifier: str | None = None
    numeric: Sequence[str] = ()


class Options(NamedTuple):
    """Answers to what a file may leave open. With None, the file must settle it or is refused.

    Attributes:
        encoding: Such as ``"cp1252"``.
        delimiter: The character between columns, or ``"tab"``.
        header_line: The line that names the columns, from 1; 0 if none does.
        decimal: The decimal mark.
        date_order: Whether 01/02/03 begins with the day, the month or the year.
        letter_case: Whether levels that differ only in letter case are one level.
        ragged: Leave out lines with too few or too many cells, or pad the short ones with blanks.
        repeated_headers: Leave out later columns of the same name, or call them ``name (2)``.
            Either also leaves out lines that repeat the header.
        missing: More words for a missing value, in every column.
        spell: Turns the name of a field here or in `Roles` into the user's name for it.
    """

    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    letter_case: Literal["merge", "keep"] | None = None
    ragged: Literal["skip", "pad"] | None = None
    repeated_headers: Literal["skip", "rename"] | None = None
    missing: Sequence[str] = ()
    spell: Callable[[str], str] = as_flag

    def checked(self) -> "Options":
        """Refuse an answer that is not among the choices."""
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                offered = " or ".join(map(repr, choices))
                raise UserError(f"{self.spell(name)} must be {offered}, not {given!r}")
        if (self.header_line or 0) < 0:
            raise UserError(f"{self.spell('header_line')} must not be negative")
        return self


class Expected(NamedTuple):
    """What a model needs of a table.

    Attributes:
        kinds: The model's columns. Numbers and dates come back in this order, as do categories.
        levels: Each category's levels in training. A value that means the same (``1.0`` for
            ``1``, ``TRUE`` for ``true``, another letter case) comes back in their spelling.
        conventions: `Table.conventions` of the training table, for what this one cannot settle.
        offset: A column of numbers to add to the log-odds.
        identifier: A column to carry through as its exact text.
        by_position: Whether the model's names were made up. A file that lacks them, but has as
            many columns, then gives its own in order.
    """

    kinds: dict[str, Kind]
    levels: dict[str, list[str]] | None = None
    conventions: dict[str, Any] | None = None
    offset: str | None = None
    identifier: str | None = None
    by_position: bool = False

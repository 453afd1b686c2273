"""Check a label's classes against what is asked of them, and against the rows that count."""

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables import Rows, Table
from jaxlogreg.inputs.columns import Array
from jaxlogreg.wording import listed, quoted
from jaxlogreg.workflows.rows import outcomes

_FEWEST_ROWS_TO_DOUBT = 20  # In fewer, a class of one row is no surprise.


def require_binary(table: Table, what: str) -> None:
    """Refuse something that has no meaning for more than two classes."""
    if len(table.classes) > 2:
        count = len(table.classes)
        raise UserError(f"{what} needs two classes, but {quoted(table.label)} has {count:,}")


def count_by_class(rows: Rows, n_classes: int) -> Array:
    """Return how many rows with weight each class has. A row of trials may count in both."""
    y, weight = outcomes(rows)
    y = y if weight is None else y[weight > 0]
    if rows.trials is None:
        return np.bincount(y, minlength=n_classes)
    return np.array([np.count_nonzero(y < 1), np.count_nonzero(y > 0)])


def check_counts(table: Table, counts: Array, usable: str) -> list[str]:
    """Require two classes in the ``usable`` rows, and return notes on those with one or none."""

    def named(which: Array) -> str:
        return listed(quoted(table.classes[number]) for number in np.flatnonzero(which))

    if np.count_nonzero(counts) < 2:
        found = f"all {usable} have {named(counts)}" if counts.any() else f"there are no {usable}"
        raise UserError(f"the label {quoted(table.label)} needs two classes, but {found}")
    notes = []
    if not counts.all():
        notes.append(f"some classes are in none of the {usable}: {named(counts == 0)}")
    if (counts == 1).any() and counts.sum() >= _FEWEST_ROWS_TO_DOUBT:
        notes.append(f"some classes have only one row, and may be misspelt: {named(counts == 1)}")
    return notes

"""Leave out the rows of a table that lack a value, as R does."""

from typing import Any

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.inputs.labels import missing_rows
from jaxlogreg.model.arrays import Array
from jaxlogreg.wording import per_column


def find_complete(
    columns: Columns, arguments: dict[str, Any]
) -> tuple[Array, dict[str, Any], list[str]]:
    """Return a mask of the complete rows, the arguments with their gaps patched, and notes.

    No row moves, so that later errors can give the user's own row numbers. A gap in an argument
    takes the value of a complete row, which passes the checks and will have no weight.
    """
    n_rows = columns.n_rows
    masks = {name: missing_rows(value) for name, value in arguments.items()}
    per_row = [name for name, mask in masks.items() if mask.shape == (n_rows,)]
    own = {name: masks[name] for name in per_row if masks[name].any()}
    gaps, complete = [*columns.gaps().items(), *own.items()], np.ones(n_rows, bool)
    if not gaps:
        return complete, arguments, []
    for _, mask in gaps:
        complete &= ~mask
    counts = sorted(((name, int(mask.sum())) for name, mask in gaps), key=lambda pair: -pair[1])
    causes = per_column(dict(counts))
    if not complete.any():
        raise UserError(f"no row is complete; the missing values are {causes}")
    if own:
        rows = np.where(np.any([*own.values()], axis=0), complete.argmax(), np.arange(n_rows))
        arguments = arguments | {name: _take(arguments[name], rows) for name in per_row}
    n_left_out = n_rows - int(complete.sum())
    return (
        complete,
        arguments,
        [f"left out {n_left_out:,} of {n_rows:,} rows for missing values: {causes}"],
    )


def _take(values: Any, rows: Array) -> Any:
    """Return some rows, keeping any declared levels."""
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    taken = getattr(values, "iloc", values)[rows]
    return taken.tolist() if getattr(taken, "dtype", None) is np.dtype(object) else taken

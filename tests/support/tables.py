"""Tables as plain Python values, and a script for reading them in several processes."""

import json
import sys
from pathlib import Path

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables import Roles, open_table


def plain(rows, classes=()):
    """Return each column by name, with None for missing; the labels are under ``"y"``."""
    columns = rows.columns
    numbers = columns.numbers.toarray() if columns.is_sparse else columns.numbers
    values = {
        name: [None if np.isnan(value) else value for value in column.tolist()]
        for name, column in zip(columns.names, numbers.T, strict=True)
    }
    for name, levels, codes in columns.categories:
        values[name] = [levels[code] if code >= 0 else None for code in codes]
    return values | ({"y": [classes[number] for number in rows.y]} if classes else {})


def joined(parts):
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


def describe(paths, **how):
    """Return all that a table gives, or the message with which it is refused."""
    try:
        with open_table(paths, Roles("outcome"), **how) as table:
            rows = table.read()
            levels = [each.levels for each in rows.columns.categories]
            shared = [table.classes, table.notes, table.conventions, levels, rows.columns.names]
            return {"shared": shared, "rows": plain(rows, table.classes)}
    except UserError as error:
        return {"shared": str(error), "rows": {}}


if __name__ == "__main__":
    import jax

    address, size, rank, folder = sys.argv[1:]
    jax.distributed.initialize(address, int(size), int(rank), coordinator_bind_address=address)
    cases = sorted(each for each in Path(folder).iterdir() if each.is_dir())
    found = {each.name: describe(each, distributed=True, stream=rank == "1") for each in cases}
    Path(folder, f"{rank}.json").write_text(json.dumps(found))

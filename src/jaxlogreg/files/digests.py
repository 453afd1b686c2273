"""Short checksums, by which a checkpoint knows its data and its settings."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxlogreg.files.tables import Rows
from jaxlogreg.passes import processes
from jaxlogreg.passes.fingerprint import MODULUS, fingerprint


def text_digest(value: Any) -> str:
    """Return the checksum of anything that JSON can carry."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def rows_digest(batches: Iterable[Rows], first_row: int, classes: list[str]) -> str:
    """Return the checksum of every process's rows and their order, however they are batched.

    ``first_row`` is the number of rows in earlier processes. All processes must ask.
    """
    total, words = 0, ""
    for columns, *others in batches:
        places = np.arange(first_row, first_row + columns.n_rows)
        codes = (category.codes for category in columns.categories)
        total += fingerprint(places, columns.numbers, *codes, *others)
        first_row += columns.n_rows
        if not words:
            levels = [(category.name, category.levels) for category in columns.categories]
            words = text_digest([columns.names, levels])
    totals, everyones_words = zip(*processes.gather([total, words]), strict=True)
    return text_digest([sum(totals) % MODULUS, max(everyones_words), classes])

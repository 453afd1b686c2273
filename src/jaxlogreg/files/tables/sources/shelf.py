"""Turn long columns into batches of rows through a temporary file, in bounded memory."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from jaxlogreg.files.tables.cells.batch import Batch, Cells, Texts
from jaxlogreg.files.tables.paths import writing_temporary_files


def through_shelf(columns: Iterable[Cells], rows: range, spans: Iterable[range]) -> Iterator[Batch]:
    """Take in columns of ``rows`` one at a time, and yield a batch for each span of those rows."""
    with writing_temporary_files(), tempfile.TemporaryFile() as file:
        shelved: list[tuple[int, Any, list[str] | None]] = []
        for column in columns:
            texts, array = column if isinstance(column, Texts) else (None, column)
            shelved.append((file.tell(), array.dtype, texts))
            file.write(array.data)
        for span in spans:
            taken: list[Cells] = []
            for start, dtype, texts in shelved:
                file.seek(start + (span.start - rows.start) * dtype.itemsize)
                array = np.frombuffer(file.read(len(span) * dtype.itemsize), dtype)
                taken.append(array if texts is None else Texts(texts, array).compact())
            yield Batch(span.start, len(span), taken)

"""A table's rows as a fit uses them: in batches, and whole if they are in memory."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, Self

from jaxlogreg.files.holding import Held, in_all
from jaxlogreg.files.tables import Rows, Table
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.workflows.fit.progress import Progress
from jaxlogreg.workflows.rows import Repeatable

_BATCH_BYTES = 8 << 20
_SPARSE_CELL_BYTES = 12
_SPARSE_COPIES = 2  # The solver scales a copy of a sparse matrix.


class Store(NamedTuple):
    """This process's rows.

    Attributes:
        table: Their description.
        whole: All of them, if they are in memory.
        limit: The bytes that this process may use.
        batches: A re-iterable of them, a bounded amount at a time.
        progress: Told of each streamed pass.
    """

    table: Table
    whole: Rows | None
    limit: int
    batches: Iterable[Rows]
    progress: Progress

    @classmethod
    def of(cls, held: Held, progress: Progress) -> Self:
        """Cut rows that are in memory into batches too, so that each stage is written once."""
        table, whole, _ = held
        if whole is None:
            return cls(*held, Repeatable(partial(progress.follow, table)), progress)
        size = max(_BATCH_BYTES * table.n_rows // max(table.n_bytes, 1), 1)
        starts = range(0, max(table.n_rows, 1), size)
        batches = Repeatable(lambda: (whole.take(slice(at, at + size)) for at in starts))
        return cls(*held, batches, progress)

    def has_room_for(self, encoder: Encoder) -> bool:
        """Tell whether every process has room for its design matrix. All must ask."""
        if self.whole is None:
            return False
        n_rows, n_bytes = self.table.n_rows, self.table.n_bytes
        matrix = 8 * n_rows * encoder.n_features
        if self.whole.columns.is_sparse:
            matrix = _SPARSE_COPIES * n_bytes
        elif encoder.prefers_sparse:
            n_cells = n_rows * (len(encoder.columns) + len(encoder.flagged))
            matrix = _SPARSE_COPIES * _SPARSE_CELL_BYTES * n_cells
        return in_all(2 * n_bytes + matrix <= self.limit)

"""Tell a caller how far a fit has come."""

from collections.abc import Callable, Iterator

from jaxlogreg.files.tables import Rows, Table


class Progress:
    """The stage of a fit, and the rows of a streamed pass."""

    def __init__(self, show: Callable[[int, int | None, str], None]) -> None:
        """``show`` takes the rows read, their total if they are streamed, and the stage."""
        self._show, self._stage = show, ""

    def begin(self, stage: str) -> None:
        """Name the work that comes next."""
        self._stage = stage
        self._show(0, None, stage)

    def follow(self, table: Table) -> Iterator[Rows]:
        """Yield the batches of one pass, and count their rows."""
        n_read = 0
        for rows in table.batches():
            n_read += len(rows.y)
            self._show(n_read, table.n_rows, self._stage)
            yield rows

"""An open table, and the rows that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from jaxlogreg.inputs.columns import Columns


class Rows(NamedTuple):
    """Some rows of a table. What was not asked for is None.

    Attributes:
        columns: The features.
        y: Each row's number in `Table.classes`; with trials, its count of successes.
        weight: Each row's weight.
        trials: Each row's number of trials.
        offset: What to add to each row's log-odds.
        clusters: A number for each row's group.
        ids: The identifier column, as an object array of exact text.
    """

    columns: Columns
    y: Any = None
    weight: NDArray[Any] | None = None
    trials: NDArray[Any] | None = None
    offset: NDArray[Any] | None = None
    clusters: NDArray[Any] | None = None
    ids: NDArray[Any] | None = None

    def take(self, index: NDArray[Any] | slice) -> "Rows":
        """Return some of the rows, given as numbers, a mask or a slice."""
        columns, *others = self
        return Rows(
            columns.take(index), *(None if each is None else each[index] for each in others)
        )


class Table(ABC):
    """Rows that have been checked. Use it in a ``with`` block, which removes temporary files.

    Attributes:
        n_rows: The rows that this process gets.
        n_bytes: About how much memory `read` takes.
        label: The label's name as the file spells it.
        classes: The labels in sorted order, or with the positive one last. With trials, they are
            ``["failure", "success"]``.
        notes: What was left out or assumed, for the user to read.
        conventions: The decimal mark, the order of dates and the words for missing, where known.
    """

    n_rows: int
    n_bytes: int
    label: str | None
    classes: list[str]
    notes: list[str]
    conventions: dict[str, Any]
    _resources: ExitStack

    @abstractmethod
    def read(self) -> Rows:
        """Return all the rows."""

    @abstractmethod
    def batches(self) -> Iterator[Rows]:
        """Yield the rows in order, a bounded amount at a time, with the same levels in each."""

    def __enter__(self) -> Self:
        """Return the table."""
        return self

    def __exit__(self, *_: object) -> None:
        """Let go of memory and temporary files."""
        self._resources.close()

"""The rows of a source: in memory or streamed, and all of them or this process's share."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.experiments.settings import Settings
from jaxlogreg.files.bundled import bundled_data
from jaxlogreg.files.digests import rows_digest
from jaxlogreg.files.generated import GENERATED, GeneratedTable
from jaxlogreg.files.holding import hold_table
from jaxlogreg.files.tables import Options, Roles, Rows, Table, as_config_key, team
from jaxlogreg.passes import processes

_COMMON_SHARE = 0.9


class Source(NamedTuple):
    """Everything that decides a table. ``seed`` is 0 unless the table is generated."""

    paths: tuple[str, ...]
    seed: int
    rows: int | None
    roles: Roles
    options: Options

    @classmethod
    def of(cls, settings: Settings) -> "Source":
        """Return the source of a combination. Its repeats split one table."""
        data = settings.data

        def fields(*names: str) -> dict[str, Any]:
            values = ((name, settings.value(as_config_key(name))) for name in names)
            return {name: tuple(each) if type(each) is list else each for name, each in values}

        return cls(
            data.paths,
            settings.seed if data.is_generated else 0,
            data.rows,
            Roles(**fields("label", "positive", "features", "drop", "categorical", "numeric")),
            Options(**fields(*set(Options._fields) - {"spell"}), spell=as_config_key),
        )

    @property
    def name(self) -> str:
        """What messages call it."""
        more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        return Path(self.paths[0]).name + more

    @property
    def is_generated(self) -> bool:
        """Whether the settings alone make its rows."""
        return self.paths[0] in GENERATED

    def open(self, memory: int, resources: ExitStack) -> tuple[Table, Rows | None]:
        """Return the table and this process's rows, unless they need more than ``memory``."""
        if self.is_generated:
            table = GeneratedTable(self.paths[0], self.seed, self.rows, self.roles)
            return table, _own_part(table.read())
        paths = [bundled_data().get(path, path) for path in self.paths]
        return hold_table(paths, self.roles, self.options, memory, resources)[:2]


class Share:
    """This process's rows of a source, and what all processes know of the whole.

    Attributes:
        source: The source.
        rows: The rows, or None if they are streamed.
        y: The labels of every process's rows, in order. Splits need them all.
        own: This process's place among those.
        longest_batch: The most rows that any process holds at once.
        is_sparse: Whether the numbers are a sparse matrix.
    """

    def __init__(self, source: Source, memory: int, resources: ExitStack) -> None:
        """Read a source. One that is streamed stays open until ``resources`` closes."""
        table, self.rows = source.open(memory, resources)
        self.source = source
        self._batches = table.batches if self.rows is None else partial(iter, [self.rows])
        self.label, self.classes, self.conventions = table.label, table.classes, table.conventions
        narrow = np.min_scalar_type(-len(self.classes))
        own, is_sparse = [np.zeros(0, narrow)], False
        for rows in self.batches():
            own.append(rows.y.astype(narrow))
            is_sparse = rows.columns.is_sparse
        sizes, kinds = zip(*processes.gather([max(map(len, own)), is_sparse]), strict=True)
        self.longest_batch, self.is_sparse = max(sizes), any(kinds)
        self.y, self.own = processes.join_arrays(np.concatenate(own))
        self.notes = [*table.notes, *self._notes()]

    def _notes(self) -> Iterator[str]:
        is_open = self.source.roles.positive is None and len(self.classes) == 2
        if is_open and self.y.mean() >= _COMMON_SHARE:
            rare, common = self.classes
            yield (
                f"precision, recall and the threshold are about the common class {common!r}; "
                f"to detect the rare one, set data.positive to {rare!r}"
            )

    @property
    def is_whole(self) -> bool:
        """Whether all the rows are in this process's memory."""
        return self.rows is not None and processes.n_processes() == 1

    @cached_property
    def plain_width(self) -> int | None:
        """The number of features, if every split is known to have one for each column."""
        if self.rows is None or not self.is_whole or self.is_sparse:
            return None
        columns = self.rows.columns
        return None if columns.categories or columns.gaps() else len(columns.names)

    def batches(self) -> Iterator[Rows]:
        """Yield this process's rows, in order."""
        return self._batches()

    def digest(self) -> str:
        """Return a checksum of the rows and their order."""
        return rows_digest(self.batches(), self.own.start, self.classes)


def _own_part(rows: Rows) -> Rows:
    own = team.Share(processes.rank(), processes.n_processes()).span(len(rows.y))
    return rows.take(slice(own.start, own.stop))

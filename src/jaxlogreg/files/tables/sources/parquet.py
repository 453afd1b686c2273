"""Read a Parquet file."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import duckdb

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Batch, Cells
from jaxlogreg.files.tables.names import Names, require_few_columns
from jaxlogreg.files.tables.paths import File
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.base import CELLS_IN_BATCH, Form, Query, cut, require_finite
from jaxlogreg.files.tables.sources.database import (
    NAN,
    Fetcher,
    Selection,
    cursor,
    in_threads,
    literal_path,
)
from jaxlogreg.files.tables.sources.shelf import through_shelf

_FRACTIONS = ("float", "double", "decimal")
_UNREADABLE = ("list", "array", "struct", "map", "union", "blob", "variant", "geometry")


class ParquetFile:
    """A `Source` whose columns have types. Dates come as ISO text, in UTC."""

    comma_is_taken = True

    def __init__(self, file: File, options: Options) -> None:
        """Read the names and types."""
        self._path, self._spell = literal_path(file.path), options.spell
        with _parsing(), cursor() as database:
            relation = database.read_parquet(self._path, hive_partitioning=False)
            names, self._types = relation.columns, [each.id for each in relation.types]
            groups = "SELECT DISTINCT row_group_id, row_group_num_rows FROM parquet_metadata(?)"
            sizes = database.execute(groups + " ORDER BY 1", [self._path]).fetchall()
        self._group_ends = list(itertools.accumulate(size for _, size in sizes))
        self.n_rows = max(self._group_ends, default=0)
        require_few_columns(len(names))
        # pandas saves a frame's unnamed index under such a name.
        named = ["" if re.fullmatch(r"__index_level_\d+__", each) else each for each in names]
        self.names, self.notes = Names([name.strip() for name in named], options), list[str]()

    def place(self, start: int, row: int) -> str:
        """Say where a row is."""
        return f"row {start + row + 1}"

    def _expression(self, position: int, form: Form) -> Selection:
        kind, column = self._types[position], f"c{position}"
        if kind in _UNREADABLE:
            raise UserError(
                f"column {self.names.names[position]!r} holds {kind} values; "
                f"spread it over plain columns, or name it in {self._spell('drop')}"
            )
        is_whole = kind.endswith(("int", "integer")) or (kind == "boolean" and form is Form.PLAIN)
        if form is not Form.TEXT and (kind in _FRACTIONS or is_whole):
            return Selection(f"coalesce({column}::DOUBLE, {NAN})")
        if kind in ("float", "double"):
            column = f"CASE WHEN NOT isnan({column}) THEN {column} END"
        return Selection(f"{column}::VARCHAR", is_text=True)

    def batches(self, query: Query) -> Iterator[Batch]:
        """Yield a share of the rows, which is one run of them.

        A query decodes whole row groups. So a large one is read a few columns at a time, and put
        on a shelf from which the batches are taken.
        """
        selections = list(map(self._expression, query.positions, query.forms))
        aliases = ", ".join(f"c{position}" for position in range(len(self._types)))
        n_columns, fetcher = len(selections), Fetcher()

        def read(task: tuple[range, int]) -> tuple[range, list[Cells]]:
            span, first = task
            rest = (
                f"FROM read_parquet($path, hive_partitioning = false) AS file({aliases}) "
                f"WHERE file_row_number >= {span.start} AND file_row_number < {span.stop}"
            )
            wanted = selections[first : first + _columns_at_once(span)]
            return span, fetcher.fetch(wanted, rest, path=self._path)

        tasks = (
            (span, first)
            for span in self._stretches(query)
            for first in range(0, n_columns, _columns_at_once(span))
        )
        with _parsing(), closing(in_threads(read, tasks, n_columns)) as results:
            for span, blocks in itertools.groupby(results, key=lambda result: result[0]):
                columns = (column for _, block in blocks for column in block)
                if n_columns <= _columns_at_once(span):
                    batches: Iterable[Batch] = [Batch(span.start, len(span), list(columns))]
                else:
                    batches = through_shelf(columns, span, cut(span, n_columns))
                for batch in batches:
                    yield require_finite(batch, lambda k: self.names.names[query.positions[k]])

    def _stretches(self, query: Query) -> Iterator[range]:
        """Divide the rows wanted at the ends of row groups. Small groups are joined."""
        own = query.rows(self.n_rows, len(query.positions))
        start = own.start
        for end in [*(end for end in self._group_ends if own.start < end < own.stop), own.stop]:
            if end == own.stop or 2 * (end - start) * len(query.positions) >= CELLS_IN_BATCH:
                yield from cut(range(start, end), 1)
                start = end


def _columns_at_once(span: range) -> int:
    return max(CELLS_IN_BATCH // len(span), 1)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise UserError(f"cannot be read as Parquet: {str(error).splitlines()[0]}") from None

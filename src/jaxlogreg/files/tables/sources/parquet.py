"""Read a Parquet file."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import duckdb

from jaxlogreg.errors import UserError
from jaxlogreg.files.tables.cells.batch import Batch
from jaxlogreg.files.tables.names import Names, require_few_columns
from jaxlogreg.files.tables.paths import File
from jaxlogreg.files.tables.request import Options
from jaxlogreg.files.tables.sources.base import Form, Query, require_finite
from jaxlogreg.files.tables.sources.database import (
    NAN,
    Database,
    Selection,
    in_threads,
    literal_path,
)

_FRACTIONS = ("float", "double", "decimal")
_UNREADABLE = ("list", "array", "struct", "map", "union", "blob", "variant", "geometry")


class ParquetFile:
    """A `Source` whose columns have types. Dates come as ISO text, in UTC."""

    comma_is_taken = True

    def __init__(self, file: File, options: Options, database: Database) -> None:
        """Read the names and types."""
        self._path, self._spell = literal_path(file.path), options.spell
        self._database = database
        with _parsing():
            relation = database.connection.read_parquet(self._path, hive_partitioning=False)
            names, self._types = relation.columns, [each.id for each in relation.types]
            [(self.n_rows,)] = relation.aggregate("count(*)").fetchall()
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
        """Yield a share of the rows, which is one run of them."""
        expressions = list(map(self._expression, query.positions, query.forms))

        aliases = ", ".join(f"c{position}" for position in range(len(self._types)))

        def read(span: range) -> Batch:
            rest = (
                f"FROM read_parquet($path, hive_partitioning = false) AS file({aliases}) "
                f"WHERE file_row_number >= {span.start} AND file_row_number < {span.stop}"
            )
            columns = self._database.fetch(expressions, rest, path=self._path)
            batch = Batch(span.start, len(span), columns)
            return require_finite(batch, lambda index: self.names.names[query.positions[index]])

        spans = query.spans(self.n_rows, len(expressions))
        with _parsing(), closing(in_threads(read, spans, len(expressions))) as batches:
            yield from batches


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise UserError(f"cannot be read as Parquet: {str(error).splitlines()[0]}") from None

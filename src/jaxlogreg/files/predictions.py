"""Write predictions as CSV. No cell of it is a formula to a spreadsheet."""

import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import duckdb
from numpy.typing import NDArray

# Spreadsheets take what follows an apostrophe as text. A signed number or a lone sign needs none.
_AS_TEXT = r"""
CREATE MACRO as_text(cell) AS CASE
    WHEN regexp_matches(cell, '^([\t\r]|[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])')
        AND NOT regexp_full_match(cell, '[+-]([\d.,]+([eE][+-]?\d+)?%?)?')
    THEN '''' || cell ELSE nullif(cell, '') END
"""


class Predictions(NamedTuple):
    """Some rows: class numbers, probabilities of shape ``(rows, classes)``, and any identifiers.

    A row of -1 and NaN is written as blank cells.
    """

    chosen: NDArray[Any]
    probabilities: NDArray[Any]
    ids: NDArray[Any] | None


def write_predictions(
    stream: BinaryIO, classes: Sequence[str], identifier: str | None, batches: Iterable[Predictions]
) -> None:
    """Write a header and then the rows, in UTF-8. One batch is written while the next is made."""
    first = [] if identifier is None else [identifier]
    header = [*first, "prediction", *(f"p_{label}" for label in classes)]
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1}
    with (
        TemporaryDirectory(prefix="jaxlogreg-") as folder,
        duckdb.connect(config=settings) as database,
        ThreadPoolExecutor(1) as writer,
    ):
        database.execute("SET enable_progress_bar = false")
        database.execute(_AS_TEXT)

        def as_text(cells: Sequence[str]) -> list[str]:
            query = "SELECT as_text(unnest($1::VARCHAR[]))"
            return [cell for (cell,) in database.execute(query, [list(cells)]).fetchall()]

        def copy(query: str, cells: list[str]) -> None:
            part = Path(folder, "part.csv")
            database.execute(f"COPY ({query}) TO $2 (FORMAT csv, HEADER false)", [cells, str(part)])
            with part.open("rb") as written:
                shutil.copyfileobj(written, stream, 1 << 20)

        def write(batch: Predictions) -> None:
            columns = {f"p{k}": p.copy() for k, p in enumerate(batch.probabilities.T)}
            cells = ["$1[chosen + 1]", *(f"nullif({name}, 'NaN'::DOUBLE)" for name in columns)]
            if batch.ids is not None:
                cells, columns["id"] = ["as_text(id::VARCHAR)", *cells], batch.ids
            database.register("batch", columns | {"chosen": batch.chosen})
            copy(f"SELECT {', '.join(cells)} FROM batch", labels)  # noqa: S608  (No user's text.)

        labels = as_text(classes)
        places = ", ".join(f"$1[{place + 1}]" for place in range(len(header)))
        writing: Future[None] = writer.submit(copy, f"SELECT {places}", as_text(header))
        for batch in batches:
            writing.result()
            writing = writer.submit(write, batch)
        writing.result()
    stream.flush()

"""The database that parses files, and the threads that keep it busy."""

import glob
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from jaxlogreg.files.tables.cells.batch import Cells, Texts, Vector

Piece = TypeVar("Piece")
Result = TypeVar("Result")

NAN = "'nan'::DOUBLE"
_MOST_KNOWN = 100  # They are searched one by one.
_FEWEST_TO_LEARN = 2_000
_MOST_THREADS = 4
_COLUMNS_IN_ALL_THREADS = 4_000


def literal_path(path: Path) -> str:
    """Spell a path so that DuckDB takes it for neither a URL nor a pattern."""
    return glob.escape(str(path.resolve()))


class Selection(NamedTuple):
    """An expression that gives doubles with no nulls, or else text."""

    sql: str
    is_text: bool = False


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    return connection.execute("SET GLOBAL TimeZone = 'UTC'")


def cursor() -> duckdb.DuckDBPyConnection:
    """Return one thread's way into a DuckDB that fetches no extension and keeps no data."""
    return _connection().cursor().execute("SET enable_progress_bar = false")


class Fetcher:
    """Runs a selection on piece after piece, from any thread.

    It learns each column's few recurring texts, and then gets them as codes, which is faster.
    """

    def __init__(self) -> None:
        """Start with no texts."""
        self._known: dict[str, list[str]] = {}

    def fetch(self, selections: list[Selection], rest: str, **values: Any) -> list[Cells]:
        """Run a query. The user's text may enter only as ``values``."""
        inner, outer, known = list[str](), list[str](), dict(self._known)
        for k, (sql, is_text) in enumerate(selections):
            inner.append(f"coalesce({sql}, '') AS v{k}" if is_text else f"{sql} AS v{k}")
            if is_text and sql in known:
                values[f"known{k}"] = known[sql]
                inner.append(f"coalesce(list_position($known{k}, v{k}), 0) - 1 AS code{k}")
                outer.append(f"CASE WHEN code{k} < 0 THEN v{k} ELSE '' END AS v{k}")
        query = f"SELECT {', '.join(inner)} {rest}"
        if outer:
            query = f"SELECT * REPLACE ({', '.join(outer)}) FROM ({query})"  # noqa: S608
        with cursor() as database:
            found: Any = database.execute(query, values).fetchnumpy()
        return [
            self._texts(sql, found[f"v{k}"], found.get(f"code{k}"), known.get(sql, []))
            if is_text
            else found[f"v{k}"]
            for k, (sql, is_text) in enumerate(selections)
        ]

    def _texts(self, sql: str, cells: Vector, codes: Vector | None, known: list[str]) -> Texts:
        """Join the codes of known texts with the other cells, and learn from those."""
        new = Texts.of((cells if codes is None else cells[codes < 0]).tolist())
        if len(known) + len(new.texts) > _MOST_KNOWN:
            self._known.pop(sql, None)
        elif new.texts and len(cells) >= _FEWEST_TO_LEARN:
            self._known[sql] = known + new.texts
        if codes is None:
            return new
        codes[codes < 0] = new.codes + len(known)
        return Texts(known + new.texts, codes).compact()


def in_threads(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], n_columns: int
) -> Generator[Result, None, None]:
    """Yield the result for each piece in order, working a few ahead once the first is done."""
    n_threads = min(os.cpu_count() or 1, _MOST_THREADS, _COLUMNS_IN_ALL_THREADS // n_columns + 1)
    pool, started = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for number, piece in enumerate(pieces):
            started.append(pool.submit(work, piece))
            if len(started) > n_threads or not number:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

"""The database that parses files, and the threads that keep it busy."""

import glob
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from jaxlogreg.files.tables.cells.batch import Cells, Texts

Piece = TypeVar("Piece")
Result = TypeVar("Result")

NAN = "'nan'::DOUBLE"
_MOST_THREADS = 6
_COLUMNS_IN_ALL_THREADS = 4_000


def connect() -> duckdb.DuckDBPyConnection:
    """Open a database that fetches no extension, writes no file and starts no thread."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


def literal_path(path: Path) -> str:
    """Spell a path so that DuckDB takes it for neither a URL nor a pattern."""
    return glob.escape(str(path.resolve()))


def fetch(
    database: duckdb.DuckDBPyConnection, expressions: Iterable[str], rest: str, **values: Any
) -> list[Cells]:
    """Select doubles and texts, with no nulls. The user's text may enter only as ``values``."""
    selection = ", ".join(f"{each} AS v{index}" for index, each in enumerate(expressions))
    with database.cursor() as cursor:
        cursor.execute("SET enable_progress_bar = false")
        columns: Any = cursor.execute(f"SELECT {selection} {rest}", values).fetchnumpy().values()
    return [Texts.of(each.tolist()) if each.dtype == object else each for each in columns]


def in_threads(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], n_columns: int
) -> Generator[Result, None, None]:
    """Yield the result for each piece in order, working a few pieces ahead."""
    n_threads = min(os.cpu_count() or 1, _MOST_THREADS, _COLUMNS_IN_ALL_THREADS // n_columns + 1)
    pool, started = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for piece in pieces:
            started.append(pool.submit(work, piece))
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

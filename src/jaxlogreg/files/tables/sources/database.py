"""The database that parses files, and the threads that keep it busy."""

import glob
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from jaxlogreg.files.tables.cells.batch import Cells, Texts, Vector

Piece = TypeVar("Piece")
Result = TypeVar("Result")

NAN = "'nan'::DOUBLE"
_MOST_KNOWN = 20_000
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


class Database:
    """A DuckDB that fetches no extension, writes no file and starts no thread.

    It learns the texts that recur, and then hands them over as codes, which is much faster.
    """

    def __init__(self) -> None:
        """Connect."""
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "temp_directory": "",
                "threads": 1,
            }
        )
        self.connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._known, self._lock = list[str](), threading.Lock()

    def close(self) -> None:
        """Disconnect."""
        self.connection.close()

    def fetch(self, selections: list[Selection], rest: str, **values: Any) -> list[Cells]:
        """Run a query, from any thread. The user's text may enter only as ``values``."""
        known, items = self._known, list[str]()
        for index, (sql, is_text) in enumerate(selections):
            text = f"coalesce({sql}, '')"
            if is_text and known:
                code = f"enum_code(TRY_CAST({text} AS known{len(known)}))::INTEGER"
                items.append(f"coalesce({code}, -1) AS k{index}")
                text = f"CASE WHEN {code} IS NULL THEN {text} ELSE '' END"
            items.append(f"{text if is_text else sql} AS v{index}")
        with self.connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            found: Any = cursor.execute(f"SELECT {', '.join(items)} {rest}", values).fetchnumpy()
        recurring = list[str]()
        columns = [
            _texts(found[f"v{i}"], found.get(f"k{i}"), known, recurring)
            if is_text
            else found[f"v{i}"]
            for i, (_, is_text) in enumerate(selections)
        ]
        self._learn(recurring)
        return columns

    def _learn(self, texts: list[str]) -> None:
        with self._lock:
            known = list(dict.fromkeys(self._known + texts))[:_MOST_KNOWN] if texts else []
            if len(known) > len(self._known):
                create = f"CREATE TYPE known{len(known)} AS ENUM (SELECT unnest($texts))"
                self.connection.execute(create, {"texts": known})
                self._known = known


def _texts(cells: Vector, codes: Vector | None, known: list[str], recurring: list[str]) -> Texts:
    """Join the codes of known texts with the other cells, and add to those that recur."""
    unknown = slice(None) if codes is None else codes < 0
    new = Texts.of(cells[unknown].tolist())
    if len(new.codes) > max(_FEWEST_TO_LEARN, 2 * len(new.texts)):
        recurring += new.texts
    if codes is None:
        return new
    codes[unknown] = new.codes + len(known)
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

"""Hold a table in memory if it fits, and else read it anew for each pass."""

import platform
from contextlib import ExitStack
from typing import NamedTuple

import duckdb
import psutil

from jaxlogreg.files.tables import Options, Roles, Rows, Table, estimate_bytes, open_table
from jaxlogreg.files.tables.paths import Paths
from jaxlogreg.passes import processes

_COPIES = 3  # While it is read, or beside a selection of its rows and their design matrix.


class Held(NamedTuple):
    """A table; its rows, unless they are streamed; and the bytes that this process may use."""

    table: Table
    whole: Rows | None
    limit: int


def hold_table(
    paths: Paths, roles: Roles, options: Options, limit: int | None, resources: ExitStack
) -> Held:
    """Read this process's share of the files. By default it may use half of the free memory.

    Either all processes stream, or none does. A streamed table is open until ``resources`` closes.
    """
    limit = allowance(limit)
    n_processes = processes.n_processes()
    stream = not in_all(_COPIES * estimate_bytes(paths) < limit * n_processes)
    with ExitStack() as stack:
        table = stack.enter_context(
            open_table(paths, roles, options, stream=stream, distributed=n_processes > 1)
        )
        if in_all(_COPIES * table.n_bytes < limit):
            return Held(table, table.read(), limit)
        resources.push(stack.pop_all())
        return Held(table, None, limit)


def allowance(limit: int | None) -> int:
    """Return ``limit`` or else the least share of half the free memory that any process has."""
    if limit is not None:
        return limit
    neighbours = processes.gather(platform.node()).count(platform.node())
    return int(min(processes.gather(free_bytes() // (2 * neighbours))))


def in_all(holds: bool) -> bool:
    """Tell whether something holds in every process. All must ask."""
    return all(processes.gather(bool(holds)))


def free_bytes() -> int:
    """Return the machine's free memory, or a container's or a batch job's limit if that is less."""
    with duckdb.connect(config={"threads": 1}) as database:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        ((allowed,),) = database.execute(query).fetchall()
    return int(min(allowed, psutil.virtual_memory().available))

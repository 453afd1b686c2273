"""Open files as one table, to learn from or to predict."""

from collections.abc import Sequence
from pathlib import Path

from jaxlogreg.files.tables.request import Expected, Options, Roles
from jaxlogreg.files.tables.table import Table

Paths = str | Path | Sequence[str | Path]


def find_files(paths: Paths) -> list[Path]:
    """Return the files that names, folders and patterns stand for. ``-`` is standard input."""
    raise NotImplementedError


def estimate_bytes(paths: Paths) -> int:
    """Guess the memory that `Table.read` would take, from the files' sizes and first lines."""
    raise NotImplementedError


def open_table(
    paths: Paths,
    roles: Roles | None = None,
    options: Options | None = None,
    *,
    stream: bool = False,
    distributed: bool = False,
) -> Table:
    """Read and check labelled rows. Every mistake in them is raised here, as a `UserError`.

    Args:
        paths: Files, folders or patterns, whose columns are matched by name.
        roles: The part that each column plays.
        options: Answers to what the files may leave open.
        stream: Hold the rows in a temporary folder, so that memory stays bounded.
        distributed: Read only this process's share, and agree with the other processes on
            everything but the rows. Every process must make the same call.
    """
    raise NotImplementedError


def open_for_prediction(paths: Paths, expected: Expected, options: Options | None = None) -> Table:
    """Read a model's columns in bounded memory: one row for each data row, and no label."""
    raise NotImplementedError

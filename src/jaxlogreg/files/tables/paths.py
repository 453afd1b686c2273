"""From the names that a user gives to files and their formats."""

import glob
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.files.text import open_bytes

Paths: TypeAlias = str | Path | Sequence[str | Path]
Format: TypeAlias = Literal["delimited", "parquet", "npz", "npy", "libsvm"]

STANDARD_INPUT = Path("-")
_IN_FOLDERS = re.compile(r"[^._].*\.(csv|tsv|tab|parquet|pq|npz|npy|libsvm|svm)(\.gz)?", re.I)
_LIBSVM = re.compile(rb"(#.*\n|[-+\d.eE]+[ \t\r]*\n)*[-+\d.eE]+[ \t]+(qid|\d+):[-+\d.eE]+(\s|$)")
_UNREADABLE = {
    b"PK\x03\x04": "a workbook or a zip archive; save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    b"ARROW1": "a Feather file; save it as Parquet",
    b"SQLite format": "a database; export the table as CSV or Parquet",
    b'{"': "JSON; save the table as CSV or Parquet",
    b'[{"': "JSON; save the table as CSV or Parquet",
    b"%PDF": "a PDF; save the table as CSV",
}


class File(NamedTuple):
    """A file to read. ``name`` is what the user calls it."""

    path: Path
    name: str
    format: Format


def find_files(paths: Paths) -> list[Path]:
    """Return the files that names, folders and patterns stand for. ``-`` is standard input."""
    names = [paths] if isinstance(paths, str | Path) else paths
    found: dict[Path, Path] = {}
    for name in names:
        for path in _expand(Path(name).expanduser()):
            if found.setdefault(path.resolve(), path) is not path:
                raise UserError(f"{path} is named twice, so its rows would count twice")
    if not found:
        raise UserError("no data file was named")
    return list(found.values())


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        inside = [each for each in path.iterdir() if _IN_FOLDERS.fullmatch(each.name)]
        if files := sorted(each for each in inside if each.is_file()):
            return files
        if part := next((each for each in path.glob("*=*") if each.is_dir()), None):
            raise UserError(
                f"the folder {str(path)!r} keeps column {part.name.partition('=')[0]!r} in the "
                "names of its subfolders, which are not read; save the table without partitions"
            )
        raise UserError(f"the folder {str(path)!r} has no CSV, TSV, Parquet, NumPy or LIBSVM file")
    if path == STANDARD_INPUT or path.exists():
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    if files := sorted(each for each in matches if each.is_file()):
        return files
    nearby = [str(each) for each in sorted(path.parent.glob("*.*"))]
    hint = f"; {suggest(str(path), nearby)}" if nearby else ""
    raise UserError(f"there is no file {str(path)!r}{hint}")


def is_pipe(path: Path) -> bool:
    """Tell whether a path can be read only once."""
    return path == STANDARD_INPUT or not path.is_file()


def open_file(path: Path, resources: ExitStack) -> File:
    """Find a file's format from its first bytes. A pipe is first saved to a temporary file."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    if is_pipe(path):
        copy = temporary_folder(resources) / "rows"
        with ExitStack() as stack, writing_temporary_files(), copy.open("wb") as target:
            pipe = (
                sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            )
            shutil.copyfileobj(pipe, target)
        path = copy
    with reading(name), open_bytes(path) as stream:
        return File(path, name, _format(stream.read(1 << 16), name))


def _format(start: bytes, name: str) -> Format:
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    if start.startswith(b"PK\x03\x04") and b".npy" in start[:300]:
        return "npz"
    for magic, what in _UNREADABLE.items():
        if start.startswith(magic):
            raise UserError(f"{name} is {what}")
    return "libsvm" if _LIBSVM.match(start) else "delimited"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Tell a failure to read a file in one line."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {name}: {getattr(error, 'strerror', 0) or error}") from None


def temporary_folder(resources: ExitStack) -> Path:
    """Return a folder that only this user can read, and that goes when ``resources`` closes."""
    with writing_temporary_files():
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="jaxlogreg-"))
    return Path(folder)


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """Tell a full disk in one line."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}; "
            "make room there, or set TMPDIR to another folder"
        ) from None


@contextmanager
def about(name: str, others: Sequence[str] = ()) -> Iterator[None]:
    """Begin the message of a mistake with the file's name, unless it names one of them."""
    try:
        yield
    except UserError as error:
        starts = (f"{each}{mark}" for each in (name, *others) for mark in (":", " is "))
        if str(error).startswith(("cannot read ", "cannot keep ", *starts)):
            raise
        raise UserError(f"{name}: {error}") from None

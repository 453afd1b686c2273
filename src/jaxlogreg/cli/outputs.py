"""Check where a result will go, before the work of making it."""

import os
import stat
import sys
from collections.abc import Iterable
from io import UnsupportedOperation
from pathlib import Path
from tempfile import TemporaryFile

from jaxlogreg.errors import UserError


def checked_output(path: Path, inputs: Iterable[Path]) -> Path:
    """Return the file that ``path`` leads to, if it can be written and is none of the inputs."""
    path = path.expanduser()
    if path.is_char_device() or path.is_fifo():
        return path
    if path.is_dir():
        raise UserError(f"--out {path} is a folder; name a file")
    if path.exists():
        for each in inputs:
            if os.path.samestat(path.stat(), _status(each)):
                raise UserError(f"--out {path} would overwrite the input {each}; name another file")
        if not os.access(path, os.W_OK):
            raise UserError(f"cannot write --out {path}: it is read-only")
    target = Path(os.path.realpath(path))
    try:
        TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise UserError(f"cannot write --out {path}: {error.strerror}: {target.parent}") from None
    return target


def require_apart_from_stdout(inputs: Iterable[Path]) -> None:
    """Refuse a standard output that leads into one of the inputs, as after ``>>``."""
    try:
        output = os.fstat(sys.stdout.fileno())
    except UnsupportedOperation:  # It is no file.
        return
    if not stat.S_ISREG(output.st_mode):
        return
    for each in inputs:
        if os.path.samestat(output, _status(each)):
            raise UserError(f"standard output leads into the input {each}; use another file")


def _status(path: Path) -> os.stat_result:
    return os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()

"""Write a file so that it is either whole or untouched."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LONGEST_STEM = 40  # In characters, so that the temporary name fits wherever the real one does.


@contextmanager
def open_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a stream whose bytes replace the file at ``path`` only if the block ends well.

    A symbolic link is followed, and an earlier file keeps its permissions. A device or a pipe,
    such as ``/dev/stdout``, cannot be replaced and is written directly. Errors name ``path``.
    """
    try:
        earlier = Path(path).stat()
    except FileNotFoundError:
        earlier = None
    if earlier and not stat.S_ISREG(earlier.st_mode):
        with Path(path).open("wb") as stream:
            yield stream
        return
    if earlier and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:_LONGEST_STEM]}.{os.urandom(4).hex()}.partial")
    mode = stat.S_IMODE(earlier.st_mode) if earlier else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if earlier:
                _inherit(partial, earlier)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if (
            isinstance(error, OSError)
            and error.errno
            and error.filename in (None, str(partial), partial)
        ):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def _inherit(partial: Path, earlier: os.stat_result) -> None:
    """Copy the group, the owner and the mode, as far as the user and the file system allow."""
    if hasattr(os, "chown"):
        for owner in (-1, earlier.st_uid):
            with suppress(OSError):
                os.chown(partial, owner, earlier.st_gid)
    with suppress(OSError):
        partial.chmod(stat.S_IMODE(earlier.st_mode))


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write all of ``content``, as `open_atomically` does."""
    with open_atomically(path) as stream:
        stream.write(content)

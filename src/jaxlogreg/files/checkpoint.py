"""A checkpoint: named arrays in one ``.npz`` file, with a record of the work they belong to."""

import io
import json
import time
import zipfile
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.atomic import write_atomically
from jaxlogreg.model.arrays import Array

FORMAT = 1

_HEADER = "jaxlogreg checkpoint"
_LEAST_WORK_PER_SAVE = 20  # Saving takes at most one part in this many of the time.


class Checkpoint:
    """A file that is either whole or as it was. It holds no pickle."""

    def __init__(
        self,
        path: Path,
        identity: dict[str, str] | Callable[[], dict[str, str]],
        interval_seconds: float = 10.0,
    ) -> None:
        """``identity`` names the data and settings; a function is called when first needed."""
        self.path, self._describe, self._interval = Path(path), identity, interval_seconds
        self._due = time.monotonic() + interval_seconds

    @cached_property
    def _identity(self) -> dict[str, str]:
        return self._describe() if callable(self._describe) else self._describe

    @property
    def is_due(self) -> bool:
        """Whether enough work would be lost for a save to be worth its time."""
        return time.monotonic() >= self._due

    def load(self) -> dict[str, Array] | None:
        """Return the arrays that were saved, or None if there is no file.

        Raises:
            UserError: The file is damaged, or belongs to other work.
        """
        if not self.path.exists():
            return None
        saved, arrays = self._read()
        for key in self._identity | saved:
            if saved.get(key) != self._identity.get(key):
                raise UserError(
                    f"cannot resume from {self.path}: it was made with other {_phrase(key)}; "
                    "delete it, or do not resume"
                )
        return arrays

    def _read(self) -> tuple[dict[str, str], dict[str, Array]]:
        try:
            with self.path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop(_HEADER).item())
            version, identity = int(header["format"]), dict(header["identity"])
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise UserError(f"{self.path} is damaged, or is not a checkpoint") from None
        if version > FORMAT:
            raise UserError(f"{self.path} has format {version}, but this version reads {FORMAT}")
        return identity, arrays

    def require_replaceable(self) -> None:
        """Refuse, before the work starts, a path that is some other file or has no folder."""
        if self.path.exists():
            self._read()
        elif not self.path.parent.is_dir():
            raise UserError(f"there is no folder {self.path.parent} for the checkpoint")

    def save(self, arrays: Mapping[str, Array]) -> None:
        """Replace the file."""
        header = json.dumps({"format": FORMAT, "identity": self._identity})
        start, content = time.monotonic(), io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays, **{_HEADER: np.array(header)})
        write_atomically(self.path, content.getvalue())
        now = time.monotonic()
        least_work = _LEAST_WORK_PER_SAVE * (now - start) if self._interval else 0.0
        self._due = now + max(self._interval, least_work)

    def remove(self) -> None:
        """Delete the file, if there is one."""
        self.path.unlink(missing_ok=True)


def _phrase(key: str) -> str:
    return key if key in ("data", "settings") else f"settings ({key})"

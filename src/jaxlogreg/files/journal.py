"""One checkpoint for work of many stages: the results of those that ended, and the last step."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np

from jaxlogreg.files.checkpoint import Checkpoint
from jaxlogreg.files.monitor import Monitor
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.params import Params
from jaxlogreg.passes import processes

Record = dict[str, Array]
Identity = dict[str, str]


class Journal:
    """Records by name. Process 0 saves them from time to time, and all processes can resume."""

    def __init__(
        self,
        path: Path | None = None,
        identity: Identity | Callable[[], Identity] = dict,
        interval_seconds: float = 10.0,
    ) -> None:
        """Keep the records at ``path``, which only process 0 gives. See `Checkpoint`."""
        self.records: dict[str, Record] = {}
        self._checkpoint = path and Checkpoint(path, identity, interval_seconds)

    def resume(self) -> bool:
        """Take up the saved records, and tell whether there were any. All processes must ask."""
        arrays = (self._checkpoint and self._checkpoint.load()) or {}
        if processes.n_processes() > 1:  # They may share no disk.
            content = io.BytesIO()
            np.savez(content, allow_pickle=False, **arrays)
            sent = processes.gather_arrays(np.frombuffer(content.getvalue(), np.uint8))[0]
            arrays = dict(np.load(io.BytesIO(sent.tobytes())))
        for key, array in arrays.items():
            name, _, field = key.partition(":")
            self.records.setdefault(name, {})[field] = array
        return bool(arrays)

    def get(self, name: str) -> Record | None:
        """Return a record, if there is one."""
        return self.records.get(name)

    def put(self, name: str, record: Record) -> None:
        """Keep a record, and save them all if that is due."""
        self.records[name] = record
        if self._checkpoint and self._checkpoint.is_due:
            self.save()

    def once(self, name: str, work: Callable[[], Record]) -> Record:
        """Return a record, doing the work only if it is not there yet."""
        if name not in self.records:
            self.put(name, work())
        return self.records[name]

    def save(self) -> None:
        """Write the file now."""
        if self._checkpoint:
            self._checkpoint.save(
                {
                    f"{name}:{field}": np.asarray(array)
                    for name, record in self.records.items()
                    for field, array in record.items()
                }
            )


class Recorder(Monitor):
    """Follows `solve`: keeps its last step in a journal, and may show its progress."""

    def __init__(self, journal: Journal, name: str, *, progress: bool = True) -> None:
        """Keep the parameters under ``name``."""
        super().__init__(progress=progress)
        self._journal, self._name = journal, name

    def step(self, params: Params, objective: float) -> None:
        """See `Observer`."""
        super().step(params, objective)
        self._journal.put(self._name, params._asdict())

"""Where a fit keeps its checkpoint, and how it knows one as its own."""

from pathlib import Path
from typing import NamedTuple, Self

from jaxlogreg.files.checkpoint import Checkpoint
from jaxlogreg.files.digests import rows_digest
from jaxlogreg.files.journal import Journal
from jaxlogreg.passes import processes
from jaxlogreg.workflows.fit.settings import Settings
from jaxlogreg.workflows.fit.storage import Store


class Checkpoints(NamedTuple):
    """The file, which only process 0 has; whether to start from it; and how often to write it."""

    path: Path | None
    resume: bool
    interval_seconds: float

    @classmethod
    def beside(cls, model: Path | None, resume: bool, interval_seconds: float) -> Self:
        """Choose a place beside the model file, unless that is a device or a pipe."""
        path = None
        if model is not None and (model.is_file() or not model.exists()):
            path = model.with_name(f"{model.name}.checkpoint")
            Checkpoint(path, {}).require_replaceable()
        return cls(path, resume, interval_seconds)

    def journal(self, store: Store, first_row: int, settings: Settings) -> Journal:
        """Return an empty journal for these rows and settings. All processes must ask."""

        def identify() -> dict[str, str]:
            data = rows_digest(store.batches, first_row, store.table.classes)
            return {"data": data} | {name: repr(each) for name, each in settings._asdict().items()}

        # A short fit never needs the checksum, but the processes of a job must take it together.
        identity = identify if processes.n_processes() == 1 else identify()
        return Journal(self.path, identity, self.interval_seconds)

    def remove(self) -> None:
        """Delete the file, once the model is safe."""
        if self.path is not None:
            self.path.unlink(missing_ok=True)

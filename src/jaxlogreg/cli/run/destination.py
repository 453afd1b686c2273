"""Where ``run`` keeps its checkpoint and its results, and when it may replace earlier ones."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jaxlogreg.cli.placement import Placement
from jaxlogreg.errors import UserError
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Findings
from jaxlogreg.experiments.output import folder as folders
from jaxlogreg.experiments.output.results import write_results
from jaxlogreg.files.checkpoint import Checkpoint
from jaxlogreg.files.digests import text_digest
from jaxlogreg.files.journal import Identity, Journal


class Destination:
    """A run's folder.

    Attributes:
        folder: None in a process that does not write, and until a new one has been made.
    """

    def __init__(self, options: Namespace, config: Config, placement: Placement) -> None:
        """Refuse a folder that is taken, before any data is read."""
        self._options, self._config, self._placement = options, config, placement
        self.folder: Path | None = None
        if placement.writes:
            self.folder = options.out or (
                folders.last_stopped(config.name) if options.resume else None
            )
        self._may_replace = options.overwrite
        if self.folder is not None:
            folders.require_folder(self.folder)
            # Results beside a checkpoint are that run's own, or those that it was to replace.
            self._may_replace |= options.resume and folders.is_stopped(self.folder)
            if not (options.overwrite or options.resume):
                folders.require_free(self.folder)

    def is_finished(self, identity: Identity) -> bool:
        """Tell whether the run to resume has ended already, and refuse the results of another."""
        folder = self.folder
        if folder is None or not self._options.resume or folders.is_stopped(folder):
            return False
        if folders.finished_checksum(folder) == text_digest(identity):
            return True
        if folders.has_results(folder) and not self._may_replace:
            raise UserError(
                f"cannot resume in {folder}: it holds a run with other data or settings; choose "
                "another --out, or add --overwrite"
            )
        return False

    @contextmanager
    def opened(self, identity: Identity) -> Iterator[Journal]:
        """Make the folder, and give its journal. The checkpoint goes if the block ends well."""
        if not self._placement.writes:
            yield Journal()
            return
        is_new = self.folder is None or not self.folder.exists()
        self.folder = folder = self.folder or folders.new_folder(self._config.name)
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint = Checkpoint(folder / folders.CHECKPOINT, identity)
        if not self._options.resume:
            checkpoint.require_replaceable()  # A file of that name may be the user's own.
            checkpoint.remove()  # Only --overwrite gets here with one.
        try:
            yield Journal(checkpoint.path, identity, self._options.checkpoint_every)
        except BaseException:
            if is_new:
                with suppress(OSError):  # It has a checkpoint.
                    folder.rmdir()
            raise
        checkpoint.remove()

    def save(self, findings: Findings, identity: Identity, journal: Journal) -> None:
        """Write the results. If that or the report is cut short, ``--resume`` repeats no fit."""
        assert self.folder
        if not self._may_replace:  # Again: another run may have finished there meanwhile.
            folders.require_no_results(self.folder)
        journal.save()
        placement = self._placement
        context = {
            "device": placement.device,
            "processes": placement.n_processes,
            "checksum": text_digest(identity),
        }
        write_results(self.folder, self._config, findings, context)

"""`Monitor`: a progress bar and checkpoints for a long fit."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from jaxlogreg.files.checkpoint import Checkpoint
from jaxlogreg.fitting.observer import Observer
from jaxlogreg.model.params import Params
from jaxlogreg.passes import processes


class Monitor(Observer):
    """Give one to `solve` as ``monitor``.

    Args:
        progress: Show a progress bar, if standard error is a terminal.
        checkpoint: A file in which to keep the best parameters so far. It is deleted when the fit
            ends, unless ``max_steps`` ended it. In a distributed fit, process 0 writes it.
        resume: Start from the checkpoint, if there is one. One that was made with other data or
            settings is an error.
        interval_seconds: The least time between two saves.
    """

    def __init__(
        self,
        *,
        progress: bool = True,
        checkpoint: str | PathLike[str] | None = None,
        resume: bool = False,
        interval_seconds: float = 10.0,
    ) -> None:
        """See the class."""
        if resume and checkpoint is None:
            raise ValueError("resume needs the path of a checkpoint")
        self._path = None if checkpoint is None else Path(checkpoint)
        self._progress, self._resume, self._interval = progress, resume, interval_seconds
        self._checkpoint: Checkpoint | None = None
        self._show: Callable[..., None] = lambda **_fields: None
        self._n_steps = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """See `Observer`."""
        self._n_steps = 0
        if not (self._progress and sys.stderr.isatty() and processes.rank() == 0):
            yield
            return
        from rich import progress as bars  # noqa: PLC0415 - slow, and scripts never need it
        from rich.console import Console  # noqa: PLC0415

        columns: Any = "{task.description}", bars.BarColumn(), "{task.fields[rows]}"
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("fitting", total=None, rows="")
            self._show = lambda **fields: bar.update(task, **fields)
            yield

    def read(self, n_read: int, n_rows: int | None) -> None:
        """See `Observer`."""
        self._show(completed=n_read, total=n_rows, rows=f"{n_read:,} rows of this pass")

    def resume(self, identify: Callable[[], dict[str, str]], *, distributed: bool) -> Params | None:
        """See `Observer`."""
        if self._path is None:
            return None
        checkpoint = Checkpoint(self._path, identify() if distributed else identify, self._interval)
        self._checkpoint = None if distributed and processes.rank() else checkpoint
        if not distributed:
            return self._load()
        saved = processes.together(self._load)  # The processes may share no disk.
        shapes = processes.gather(saved and [each.shape for each in saved])[0]
        if shapes is None:
            return None
        # Only process 0 has the parameters, so adding zeros to them sends them to the others.
        return processes.add_up(saved or Params(*map(np.zeros, shapes)))

    def _load(self) -> Params | None:
        if self._checkpoint is None:
            return None
        self._checkpoint.require_replaceable()
        arrays = self._checkpoint.load() if self._resume else None
        return None if arrays is None else Params(arrays["coef"], arrays["intercept"])

    def step(self, params: Params, objective: float) -> None:
        """See `Observer`."""
        self._n_steps += 1
        self._show(description=f"step {self._n_steps}, objective {objective:.10g}")
        if self._checkpoint is not None and self._checkpoint.is_due:
            self._checkpoint.save(params._asdict())

    def finish(self) -> None:
        """See `Observer`."""
        if self._checkpoint is not None:
            self._checkpoint.remove()

"""Tables, notes and progress on the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.dataset import Dataset
from jaxlogreg.experiments.runner import Result
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.advice import ADVICE

_UNLIMITED_WIDTH = 10_000


def _printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _number(value: float | None, style: str) -> str:
    if value is None:
        return "-"
    return format(value, style if abs(value) < 1e7 else ".2e")


class Terminal:
    """Standard output and standard error."""

    def __init__(self) -> None:
        """Attach to the current streams."""
        # A table squeezed to fit would lose digits; a terminal can wrap it instead.
        self._out = Console(markup=False, emoji=False, highlight=False, width=_UNLIMITED_WIDTH)
        self._err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)
        self._noted: set[str] = set()

    def say(self, text: str) -> None:
        """Print a result."""
        self._out.print(_printable(text))

    def note(self, text: str) -> None:
        """Print a note, unless it has been printed before."""
        if text not in self._noted:
            self._noted.add(text)
            self._err.print(_printable(text))

    def progress(self, runs: Sequence[Settings]) -> Iterable[Settings]:
        """Yield the runs, with a progress bar if standard error is a terminal."""
        return track(
            runs, "fitting", console=self._err, transient=True, disable=not self._err.is_terminal
        )

    def describe(self, settings: Settings, dataset: Dataset) -> None:
        """Say what a run's data is, and what was done to it."""
        classes = f"{len(dataset.classes)} classes"
        if len(dataset.classes) == 2:
            classes = f"{dataset.classes[1]!r} against {dataset.classes[0]!r}"
        self.note(
            f"{Path(settings.data.source).name}: {len(dataset.train.y):,} training and "
            f"{len(dataset.test.y):,} test rows, {len(dataset.features):,} features, {classes}"
        )
        for note in dataset.notes:
            self.note(f"note: {note}")

    def tabulate(self, config: Config, results: Sequence[Result]) -> None:
        """Print one line for each run, and advice on any that ended badly."""
        keys = list(config.sweep) or ["train.method"]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading in (*(key.rpartition(".")[2] for key in keys), "status"):
            table.add_column(heading)
        for heading in (
            "objective",
            "gap to\noptimum",
            "train\nlog loss",
            "test\nlog loss",
            "train\naccuracy",
            "test\naccuracy",
            "time",
        ):
            table.add_column(heading, justify="right")
        for result in results:
            flat = result.settings.flat()
            table.add_row(
                *(_printable(str(flat[key])) for key in keys),
                str(result.status),
                _number(result.objective, ".4f"),
                _number(result.gap, ".1e"),
                *(_number(part["log_loss"], ".4f") for part in (result.train, result.test)),
                *(_number(part["accuracy"], ".3f") for part in (result.train, result.test)),
                f"{result.seconds:.2f}s",
            )
        self._out.print(table)
        for result in results:
            method, tol = result.settings.train.method, result.settings.train.tol
            as_asked = result.status == Status.MAX_STEPS and method != "solve" and tol is None
            if result.status in ADVICE and not as_asked:
                self.note(f"note on {method}: {ADVICE[result.status]}")

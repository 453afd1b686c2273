"""Tables, notes and progress on the terminal. Users' text is never read as markup."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bars
from rich.console import Console

from jaxlogreg.cli.table import format_table, printable
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import INTERVAL, Summary, advice
from jaxlogreg.experiments.runner import Overview, Progress
from jaxlogreg.experiments.wording import span


class Terminal:
    """Standard output and standard error."""

    def __init__(self) -> None:
        """Attach to the current streams."""
        self._err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)
        self._noted: set[str] = set()

    def say(self, text: str) -> None:
        """Print a result, escaping what the stream cannot encode."""
        encoding = sys.stdout.encoding or "utf-8"
        text = "\n".join(map(printable, text.split("\n")))
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)

    def note(self, text: str) -> None:
        """Print a note, unless it has been printed before."""
        if text not in self._noted:
            self._noted.add(text)
            self._err.print(printable(text))

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Give a function that moves a progress bar, shown if standard error is a terminal."""
        with bars.Progress(
            "fitting",
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=self._err,
            transient=True,
            disable=not self._err.is_terminal,
        ) as bar:
            task = bar.add_task("fitting", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)

    def describe(self, overview: Overview) -> None:
        """Say what a source is, and what was done to it."""
        classes = f"{len(overview.classes)} classes"
        if len(overview.classes) == 2:
            classes = f"{overview.classes[1]!r} against {overview.classes[0]!r}"
        n_train, n_test, n_features, _ = map(span, zip(*overview.shapes, strict=True))
        self.note(
            f"{Path(overview.source.name).name}: {n_train} training and {n_test} test rows, "
            f"{n_features} features, {classes}"
        )
        for note in overview.notes:
            self.note(f"note: {note}")

    def tabulate(self, config: Config, summaries: Sequence[Summary]) -> None:
        """Print one line for each combination, and advice on any run that ended badly."""
        self.say(format_table(config, summaries))
        if any(summary.n_runs > 1 for summary in summaries):
            n_splits = span(summary.n_runs for summary in summaries)
            self.note(f"means of {n_splits} splits; in brackets, a {INTERVAL}")
        for summary in summaries:
            for status in summary.statuses:
                if text := advice(summary.settings, status):
                    self.note(f"note on {summary.settings.method}: {text}")

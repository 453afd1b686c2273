"""Tables, notes and progress on the terminal. Users' text is never read as markup."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

Progress = Callable[[int, int], None]


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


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

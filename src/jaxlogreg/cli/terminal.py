"""Tables, notes and progress on the terminal. Users' text is never read as markup."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Progress = Callable[[int, int], None]


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Terminal:
    """Standard output and standard error."""

    def __init__(self) -> None:
        """Start with nothing noted."""
        self._noted: set[str] = set()

    def say(self, text: str) -> None:
        """Print a result, escaping what the stream cannot encode."""
        encoding = sys.stdout.encoding or "utf-8"
        text = "\n".join(map(printable, text.split("\n")))
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)

    def say_json(self, document: dict[str, Any]) -> None:
        """Print strict JSON in ASCII, with null for any number that is not finite."""
        print(json.dumps(_finite(document), indent=2, allow_nan=False), flush=True)

    def note(self, text: str) -> None:
        """Print a note, unless it has been printed before."""
        if text not in self._noted:
            self._noted.add(text)
            print(printable(text), file=sys.stderr, flush=True)

    def fail(self, text: str) -> None:
        """Say why a command ends badly."""
        self.note(f"jaxlogreg: error: {text}")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Give a function that moves a progress bar, shown if standard error is a terminal."""
        from rich import progress as bars  # noqa: PLC0415  (--help loads this module.)
        from rich.console import Console  # noqa: PLC0415

        console = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)
        with bars.Progress(
            "fitting",
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ) as bar:
            task = bar.add_task("fitting", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)

"""Tables, notes and progress on the terminal. Users' text is never read as markup."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jaxlogreg.wording import printable

Progress = Callable[..., None]
"""Takes how much is done, the total or None, and perhaps the name of the stage."""


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Terminal:
    """Standard output and standard error."""

    def __init__(self, *, is_silent: bool = False) -> None:
        """A silent terminal shows no notes and no progress, as suits all but one of a job."""
        self._is_silent = is_silent
        self.remarks: list[str] = []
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
        if text not in self._noted and not self._is_silent:
            self._noted.add(text)
            print(printable(text), file=sys.stderr, flush=True)

    def remark(self, text: str) -> None:
        """Tell of a choice that was made for the user, and add it to ``remarks``."""
        self.remarks.append(text)
        self.note(f"note: {text}")

    def fail(self, text: str) -> None:
        """Say why a command ends badly."""
        self.note(f"jaxlogreg: error: {text}")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Give a function that moves a progress bar, shown if standard error is a terminal."""
        if self._is_silent or not sys.stderr.isatty():
            yield lambda *_: None
            return
        from rich import progress as bars  # noqa: PLC0415  (--help loads this module.)
        from rich.console import Console  # noqa: PLC0415

        console = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)
        with bars.Progress(
            "{task.description}",
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            shown = (bar.add_task("fitting", total=None), "fitting", 0)

            def move(done: int, total: int | None, stage: str = "fitting") -> None:
                nonlocal shown
                task, last_stage, last_done = shown
                if stage != last_stage or done < last_done:
                    bar.remove_task(task)
                    task = bar.add_task(stage, total=total)
                bar.update(task, completed=done, total=total)
                shown = (task, stage, done)

            yield move

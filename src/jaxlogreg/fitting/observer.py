"""How the layers above follow a long fit. The core itself shows and stores nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from jaxlogreg.model.params import Params


class Observer:
    """Told of a fit's progress. This one ignores it; `jaxlogreg.Monitor` does not."""

    def watching(self) -> AbstractContextManager[object]:
        """Return a context that spans the fit."""
        return nullcontext()

    def read(self, n_read: int, n_rows: int | None) -> None:
        """Note that a streamed pass has read some rows, of a number that may not be known yet."""

    def resume(self, identify: Callable[[], dict[str, str]], *, distributed: bool) -> Params | None:  # noqa: ARG002
        """Return where an earlier run of this fit stopped.

        ``identify`` describes the data and the settings, and may read all rows. In a distributed
        fit either all processes call it here or none does.
        """
        return None

    def step(self, params: Params, objective: float) -> None:
        """Note that the fit has reached a better point."""

    def finish(self) -> None:
        """Note that more steps would not change the result."""

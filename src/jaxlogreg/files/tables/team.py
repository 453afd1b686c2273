"""Divide the rows among the processes of a job, and keep the processes in agreement."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class Share(NamedTuple):
    """Part ``part`` of a file that is divided into ``n_parts``."""

    part: int = 0
    n_parts: int = 1

    def span(self, n_rows: int) -> range:
        """Return this share of the rows, as one run."""
        return range(n_rows * self.part // self.n_parts, n_rows * (self.part + 1) // self.n_parts)


class Team:
    """The processes that read one table. Unless ``distributed``, this one is alone."""

    def __init__(self, *, distributed: bool = False) -> None:
        """Find this process's place."""
        self.rank, self.size = 0, 1
        if distributed:
            from jaxlogreg.passes import processes  # noqa: PLC0415  (It imports jax.)

            self.rank, self.size = processes.rank(), processes.n_processes()
            self._gather, self._together = processes.gather, processes.together

    def shares(self, n_files: int) -> dict[int, Share]:
        """Return this process's files by number: whole ones, or a part of one if they are few.

        The shares of the processes, one after another, are in the order of the files.
        """
        if n_files >= self.size:
            return dict.fromkeys(Share(self.rank, self.size).span(n_files), Share())
        readers = [Share(file, n_files).span(self.size) for file in range(n_files)]
        return {
            file: Share(ranks.index(self.rank), len(ranks))
            for file, ranks in enumerate(readers)
            if self.rank in ranks
        }

    def together(self, work: Callable[[], Result]) -> Result:
        """Do work in every process. If one fails, they all raise."""
        return work() if self.size == 1 else self._together(work)

    def pool(self, work: Callable[[], Any]) -> list[Any]:
        """Return what ``work`` gives in each process, as JSON carries it."""
        return [work()] if self.size == 1 else self._gather(self._together(work))

"""End every process of a job, with one message, when any of them fails.

The others may be waiting in a collective, which nothing can interrupt. So a thread in each watches
the coordinator's store, and leaves without unwinding.
"""

import json
import os
import re
import shutil
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from jaxlogreg.cli.cluster.membership import Membership
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.errors import UserError

_FAILURE = "jaxlogreg/failure"
_POLL_SECONDS = 0.2
_PARTING_SECONDS = 3.0
_FROM_COLLECTIVES = re.compile(r"gloo|nccl|coordination.?service", re.IGNORECASE)


class Alarm:
    """One process's part in ending a job that has failed."""

    def __init__(self, client: Any, membership: Membership, scratch: Path) -> None:
        """Talk through ``client``, and remove the folder ``scratch`` before leaving."""
        self._client, self._membership, self._scratch = client, membership, scratch
        self._finished = threading.Event()
        self._leaving = threading.Lock()

    @contextmanager
    def armed(self) -> Iterator[None]:
        """Watch for the others' failures, and tell them of an exception in the block."""
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            yield
        except BaseException as error:
            own = json.dumps(self._describe(error))
            with suppress(RuntimeError):  # An earlier failure, perhaps this one's cause, stands.
                self._client.key_value_set(_FAILURE, own)
            self._leave(self._failure() or own)
        self._finished.set()
        watcher.join()

    def _describe(self, error: BaseException) -> tuple[int, str]:
        """Return an exit code and a message, which is empty if none is due."""
        rank = self._membership.rank
        if isinstance(error, KeyboardInterrupt):
            return 130, ""
        if isinstance(error, BrokenPipeError):
            return 141, ""
        if isinstance(error, UserError | OSError):
            return 2, f"{error} (found by process {rank})"
        if _FROM_COLLECTIVES.search(str(error)):
            return 1, "lost contact with a process of the job; start them all again, with --resume"
        traceback.print_exception(error)
        return 1, f"process {rank} failed with {type(error).__name__}: {error}"

    def _failure(self) -> str | None:
        with suppress(RuntimeError):  # There is none.
            return self._client.key_value_try_get(_FAILURE)
        return None

    def _watch(self) -> None:
        while not self._finished.wait(_POLL_SECONDS):
            if failure := self._failure():
                self._leave(failure)

    def _leave(self, failure: str) -> NoReturn:
        self._leaving.acquire()  # If both threads come here, the second waits for the end.
        code, message = json.loads(failure)
        try:
            if message:
                Terminal().fail(" ".join(message.splitlines()))
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._client.key_value_set(f"jaxlogreg/left/{self._membership.rank}", "")
            if self._membership.rank == 0:
                self._outlast_the_others()
        finally:
            os._exit(code)

    def _outlast_the_others(self) -> None:
        """Keep the coordinator up: JAX aborts a process that loses it."""
        deadline, n_left = time.monotonic() + _PARTING_SECONDS, 0
        while n_left < self._membership.n_processes and time.monotonic() < deadline:
            n_left = len(self._client.key_value_dir_get("jaxlogreg/left"))
            time.sleep(_POLL_SECONDS)

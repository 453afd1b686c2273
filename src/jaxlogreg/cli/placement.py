"""Where a command computes: on which device, and together with which other processes."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from jaxlogreg.cli.cluster.membership import find_membership
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.errors import UserError

# The processes of a job must agree in every other option. Only process 0 writes to ``out``.
_OWN_OPTIONS = frozenset({"coordinator", "num_processes", "process_id", "out"})


class Placement(NamedTuple):
    """Where this process computes.

    Attributes:
        device: The name of JAX's default device, such as ``"cpu"`` or ``"gpu (NVIDIA H100)"``.
        writes: Whether this process prints and writes the results.
        n_processes: The size of its job; 1 for a process on its own.
    """

    device: str
    writes: bool
    n_processes: int

    def __str__(self) -> str:
        """Name the device, and the size of any job."""
        job = f", in each of {self.n_processes} processes" if self.n_processes > 1 else ""
        return self.device + job

    def terminal(self) -> Terminal:
        """Return a terminal on which only the process that writes is heard."""
        return Terminal(is_silent=not self.writes)


@contextmanager
def placed(options: argparse.Namespace) -> Iterator[Placement]:
    """Join any job and choose the device. Enter this before JAX computes anything.

    In a job only process 0 keeps its standard output, and an exception that leaves the block in
    one process ends them all, with its message and without returning.
    """
    with joined(options), on_device(options.device or "auto") as placement:
        yield placement


@contextmanager
def joined(options: argparse.Namespace) -> Iterator[None]:
    """Be part of the job that the options or a launcher describe, if there is one."""
    membership = find_membership(
        options.coordinator, options.num_processes, options.process_id, os.environ
    )
    if membership is None:
        yield
        return
    from jaxlogreg.cli.cluster.job import in_job  # noqa: PLC0415  (It imports JAX.)

    shared = {
        name: repr(value)
        for name, value in vars(options).items()
        if name not in _OWN_OPTIONS and not callable(value)
    }
    with in_job(membership, shared):
        yield


@contextmanager
def on_device(choice: str) -> Iterator[Placement]:
    """Make ``"cpu"`` or ``"gpu"`` the default device. ``"auto"`` leaves the choice to JAX."""
    import jax  # noqa: PLC0415  (--help must not import it.)

    from jaxlogreg.passes import processes  # noqa: PLC0415

    with ExitStack() as stack:
        if choice == "cpu":  # Starting a GPU takes seconds, and some of its memory.
            stack.callback(jax.config.update, "jax_platforms", jax.config.jax_platforms)
            jax.config.update("jax_platforms", "cpu")
        try:
            device = jax.local_devices(backend=None if choice == "auto" else choice)[0]
        except RuntimeError:
            if choice != "gpu":
                raise
            raise UserError(
                "a GPU was asked for, but JAX finds none; install jaxlogreg[cuda] on a machine "
                "that has one, or use --device cpu"
            ) from None
        if choice != "auto":
            stack.enter_context(jax.default_device(device))
        name = "cpu" if device.platform == "cpu" else f"{device.platform} ({device.device_kind})"
        yield Placement(name, processes.rank() == 0, processes.n_processes())

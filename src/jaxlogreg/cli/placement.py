"""Where a command computes: on which device, and together with which other processes."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from jaxlogreg.cli.cluster.membership import find_membership
from jaxlogreg.cli.parsing import number, size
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


def add_large_data_arguments(parser: argparse.ArgumentParser, *, checkpoints: bool = True) -> None:
    """Add the options on streaming and checkpoints."""
    add = parser.add_argument_group("large data").add_argument
    add(
        "--memory",
        type=size,
        metavar="SIZE",
        help="stream files that need more than this, such as 4G; 0 always streams "
        "(default: half of the free memory)",
    )
    if not checkpoints:
        return
    add("--resume", action="store_true", help="go on from the checkpoint of work that was stopped")
    add(
        "--checkpoint-every",
        type=number("a number of at least 0", lambda seconds: seconds >= 0),
        default=10.0,
        metavar="SECONDS",
        help="the least time between two checkpoints (default: 10)",
    )


def add_device(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    """Add the option whose value `on_device` takes."""
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "gpu"),
        help="where to compute (default: auto, which uses a GPU if there is one)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `placed` reads."""
    group = parser.add_argument_group(
        "device and processes", "Tasks that srun or mpirun starts form one job by themselves."
    )
    add_device(group)
    group.add_argument(
        "--coordinator", metavar="HOST:PORT", help="the only address at which process 0 listens"
    )
    group.add_argument(
        "--num-processes", type=int, metavar="N", help="the size of the job; 1 runs alone"
    )
    group.add_argument("--process-id", type=int, metavar="I", help="from 0, which writes results")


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

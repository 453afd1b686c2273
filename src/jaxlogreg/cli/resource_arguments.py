"""The options that say what a command may use: memory, checkpoints, a device and processes."""

import argparse

from jaxlogreg.cli.parsing import number, size


def add_large_data(parser: argparse.ArgumentParser, *, checkpoints: bool = True) -> None:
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
    """Add the option whose value `placement.on_device` takes."""
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "gpu"),
        help="where to compute (default: auto, which uses a GPU if there is one)",
    )


def add_placement(parser: argparse.ArgumentParser) -> None:
    """Add the options that `placement.placed` reads."""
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

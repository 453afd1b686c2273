"""Count what two processes on loopback exchange during a distributed fit."""

import json
import socket
import subprocess
import sys
import time
from typing import NamedTuple

import jax
import numpy as np
from tables import duration, heading, row
from workloads import build

import jaxlogreg as jlr
from jaxlogreg.passes import processes


class Traffic(NamedTuple):
    """What each process contributes to all-reduces. An exchange's time is that of the quickest."""

    kind: str
    shape: tuple[int, int]
    steps: int
    bytes_per_pass: int
    largest_bytes: int
    total_bytes: int
    exchanges: int
    exchange_seconds: float


def report(seed: int) -> dict[str, bool]:
    """Fit some workloads in two processes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, __file__, address, str(seed)]
    with subprocess.Popen([*command, "1"], stdout=subprocess.DEVNULL):
        printed = subprocess.check_output([*command, "0"]).splitlines()[-1]
    heading(
        "Data", "Shape", "Steps", "Bytes a step", "Largest", "Whole fit", "Exchanges", "Quickest"
    )
    for kind, shape, *counts, seconds in json.loads(printed):
        row(kind, "{:,} x {:,}".format(*shape), *(f"{n:,}" for n in counts), duration(seconds))
    return {}


def _traffic(kind: str, seed: int, rank: int) -> Traffic:
    work, exchange, sizes, times = build(kind, seed), processes._exchange, [], []
    arguments = (work.X[rank::2].copy(), work.y[rank::2], work.n_classes, work.alpha)

    def counted(operation: object, vector: np.ndarray) -> np.ndarray:
        start = time.perf_counter()
        result = exchange(operation, vector)
        times.append(time.perf_counter() - start)
        sizes.append(vector.nbytes)
        return result

    def sizes_of(max_steps: int) -> tuple[int, list[int]]:
        sizes.clear()
        return jlr.solve(*arguments, distributed=True, max_steps=max_steps).steps, sizes.copy()

    processes._exchange = counted
    (_, none), (_, one), (steps, whole) = map(sizes_of, (0, 1, 2000))
    processes._exchange = exchange
    per_pass = sum(one) - sum(none)
    return Traffic(
        kind, work.X.shape, steps, per_pass, max(whole), sum(whole), len(whole), min(times)
    )


def _child(address: str, seed: int, rank: int) -> list[Traffic]:
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    return [_traffic(kind, seed, rank) for kind in ("mixed_units", "ten_classes", "text_ridge")]


if __name__ == "__main__":
    print(json.dumps(_child(sys.argv[1], *map(int, sys.argv[2:]))))

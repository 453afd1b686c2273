"""The first call of `solve` in a new process, and its peak memory (Linux only)."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from workloads import ALPHA, Workload


class FirstCall(NamedTuple):
    """Seconds for the first call and the best of three more; bytes at the peak, beyond X and y."""

    first: float
    warm: float
    extra_bytes: int


def measure(work: Workload) -> FirstCall:
    """Fit ``work`` in a new process, which has imported jaxlogreg and loaded the data."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), work.X)
        np.save(Path(folder, "y.npy"), work.y)
        command = [sys.executable, __file__, folder, str(work.n_classes)]
        return FirstCall(*json.loads(subprocess.check_output(command)))


def _memory(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _child(folder: str, n_classes: int) -> FirstCall:
    import jaxlogreg as jlr  # noqa: PLC0415

    X, y = (np.load(Path(folder, name)) for name in ("X.npy", "y.npy"))
    before, times = _memory("VmRSS"), []
    for _ in range(4):
        start = time.perf_counter()
        jlr.solve(X, y, n_classes, ALPHA)
        times.append(time.perf_counter() - start)
    return FirstCall(times[0], min(times[1:]), _memory("VmHWM") - before)


if __name__ == "__main__":
    print(json.dumps(_child(sys.argv[1], int(sys.argv[2]))))

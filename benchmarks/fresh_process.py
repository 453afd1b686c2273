"""The first call of a fit in a new process, and its peak memory (Linux only)."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import joblib
import ours
from workloads import Workload, saved

import jaxlogreg as jlr


class FirstCall(NamedTuple):
    """Seconds for the first call and the best of three more; bytes at the peak, beyond X and y."""

    first: float
    warm: float
    extra_bytes: int


def measure(work: Workload, fit: Callable[[Workload], ours.Result]) -> FirstCall:
    """Fit ``work`` in a new process, which has imported jaxlogreg and loaded the data."""
    with saved(work) as path:
        command = [sys.executable, __file__, path, fit.__name__]
        return FirstCall(*json.loads(subprocess.check_output(command)))


def memory(field: str) -> int:
    """Return the bytes in a field of this process's status."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _child(path: str, name: str) -> FirstCall:
    work, fit = joblib.load(path), getattr(ours, name)
    getattr(jlr, "LogisticRegression" if work.alphas is None else "LogisticRegressionCV")  # Import.
    before, times = memory("VmRSS"), []
    for _ in range(4):
        start = time.perf_counter()
        fit(work)
        times.append(time.perf_counter() - start)
    return FirstCall(times[0], min(times[1:]), memory("VmHWM") - before)


if __name__ == "__main__":
    print(json.dumps(_child(*sys.argv[1:])))

"""A first fit in a new process, split into its parts, beside scikit-learn's first fit."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import workloads
from tables import heading, row

MOST_SMALL_SECONDS = 0.5

_SHAPES = ((200, 10), (10_000, 50), (100_000, 50), (300_000, 50), (1_000_000, 50), (3_000_000, 50))

_OURS = """
import collections, json, sys, time
import numpy as np
X, y = np.load(sys.argv[1]).values()
start = time.perf_counter()
import jax
from jaxlogreg import LogisticRegression
spent = collections.Counter()
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: spent.update({event.rpartition("/")[2]: seconds})
)
imported = time.perf_counter()
LogisticRegression().fit(X, y)
fitted = time.perf_counter()
LogisticRegression().fit(X, y)
trace = spent["jaxpr_trace_duration"] + spent["jaxpr_to_mlir_module_duration"]
warm = time.perf_counter() - fitted
compiling = spent["backend_compile_duration"]
print(json.dumps([imported - start, fitted - imported, trace, compiling, warm]))
"""

_PEER = """
import json, sys, time
import numpy as np
X, y = np.load(sys.argv[1]).values()
start = time.perf_counter()
from sklearn.linear_model import LogisticRegression
imported = time.perf_counter()
LogisticRegression(solver="newton-cholesky").fit(X, y)
print(json.dumps([imported - start, time.perf_counter() - imported]))
"""


def _medians(script: str, path: Path, repeats: int) -> list[float]:
    command = [sys.executable, "-c", script, path]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return list(map(statistics.median, zip(*runs, strict=True)))


def report(seed: int, repeats: int) -> dict[str, bool]:
    """Fit raw columns, on which scikit-learn's fastest solver is ``newton-cholesky``."""
    heading(
        "Shape", "Import", "First fit", "Trace", "Compile", "Warm fit", "Their import", "Their fit"
    )
    firsts = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.npz")
        for shape in _SHAPES:
            np.savez(path, *workloads.mixed_units(np.random.default_rng(seed), *shape)[:2])
            times = _medians(_OURS, path, repeats) + _medians(_PEER, path, repeats)
            row("{:,} x {}".format(*shape), *(f"{seconds:.3f} s" for seconds in times))
            firsts.append(times[1])
    text = f"first small fit {firsts[0]:.2f} s after the imports, target {MOST_SMALL_SECONDS} s"
    return {text: firsts[0] <= MOST_SMALL_SECONDS}

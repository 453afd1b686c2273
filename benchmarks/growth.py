"""How time and memory grow with the problem, and with the number of fits (Linux only)."""

from collections.abc import Callable
from functools import partial

import fresh_process
import numpy as np
import ours
import workloads
from tables import duration, heading, row

import jaxlogreg as jlr

_MOST_DRIFT_BYTES = 20e6

_GROWING: dict[str, Callable[[np.random.Generator, int], workloads.Workload]] = {
    "rows, from 100,000 x 50": lambda rng, k: workloads.mixed_units(rng, 100_000 * k, 50),
    "columns, from 100,000 x 50": lambda rng, k: workloads.mixed_units(rng, 100_000, 50 * k),
    "classes, from 10 on 100,000 x 50": lambda rng, k: workloads.many_classes(
        rng, 100_000, 50, 10 * k
    ),
    "non-zeros, from 20,000 texts": lambda rng, k: workloads.text_ridge(rng, 20_000 * k, 50_000),
}


def _drift(seed: int) -> int:
    """Return how much resident memory a thousand fits of different sizes add to a hundred."""
    rng, resident = np.random.default_rng(seed), partial(fresh_process.memory, "VmRSS")
    for number in range(1100):
        work = workloads.independent(rng, int(10 ** rng.uniform(2, 4.3)), rng.integers(1, 40))
        jlr.LogisticRegression().fit(work.X, work.y).predict_proba(work.X)
        if number == 99:
            before = resident()
    return resident() - before


def report(seed: int) -> dict[str, bool]:
    """Print the cost of `solve` before and after one dimension grows tenfold."""
    heading("Ten times the", "Warm time", "Memory beyond X")
    for name, build in _GROWING.items():
        small, large = (
            fresh_process.measure(build(np.random.default_rng(seed), factor), ours.solve)
            for factor in (1, 10)
        )
        row(
            name,
            f"{duration(small.warm)} to {duration(large.warm)}",
            f"{small.extra_bytes / 1e6:.0f} to {large.extra_bytes / 1e6:.0f} MB",
        )
    drift = _drift(seed)
    return {f"1,000 fits of different sizes add {drift / 1e6:.0f} MB": drift <= _MOST_DRIFT_BYTES}

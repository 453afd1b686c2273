"""An 8 GB memory-mapped matrix, beside ``SGDClassifier.partial_fit`` at its best learning rate."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import workloads
from fresh_process import memory
from judge import path_losses
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
from tables import duration, heading, row

import jaxlogreg as jlr

_ROWS, _COLUMNS, _BATCH_ROWS = 4_000_000, 250, 100_000
_PEER_GAP = 1e-4
_RATES = np.geomspace(1e-5, 1e-2, 7)
_PATIENCE = 2.5  # The peer runs for this many times our time.


class Outcome(NamedTuple):
    """Our first call in a new process, and the peer's time: to its gap, or until it was stopped."""

    kind: str
    seconds: float
    passes: int
    resident_bytes: int
    peer_seconds: float
    peer_gap: float


def _write(folder: Path, kind: str, seed: int, n_rows: int, n_columns: int) -> None:
    work = getattr(workloads, kind)(np.random.default_rng(seed), n_rows, n_columns)
    np.save(folder / "X.npy", work.X)
    np.save(folder / "y.npy", work.y)


def _open(folder: Path) -> workloads.Workload:
    return workloads.Workload(*(np.load(folder / f"{name}.npy", "r") for name in "Xy"), 2)


def _batches(work: workloads.Workload) -> Iterator[workloads.Workload]:
    for first in range(0, len(work.y), _BATCH_ROWS):
        rows = slice(first, first + _BATCH_ROWS)
        yield work._replace(X=work.X[rows], y=work.y[rows])


def _objectives(work: workloads.Workload, models: np.ndarray) -> np.ndarray:
    """Judge rows of coefficients, each with its intercept last, in one pass."""
    coef, intercept = models[:, :-1], models[:, -1]
    losses = sum(path_losses(batch, coef, intercept) for batch in _batches(work))
    return losses + work.alpha / 2 * (coef**2).sum(axis=1)


def _descend(work: workloads.Workload, scale: bool, rate: float, limit: float) -> np.ndarray:
    """Return a row after each batch: the seconds so far, the coefficients and the intercept.

    Averaging starts after the first batch, which is also the one that the scaler learns from.
    """
    start, rows = time.perf_counter(), []
    scaler = StandardScaler().fit(work.X[:_BATCH_ROWS]) if scale else None
    centre, spread = (scaler.mean_, scaler.scale_) if scaler else (0 * work.X[0], 1)
    model = SGDClassifier(
        "log_loss",
        alpha=work.alpha / len(work.y),
        learning_rate="constant",
        eta0=rate,
        average=_BATCH_ROWS + 1,  # Any sooner, and every batch would start from an intercept of 0.
        shuffle=False,
    )
    for batch in (batch for _ in count() for batch in _batches(work)):
        model.partial_fit(scaler.transform(batch.X) if scaler else batch.X, batch.y, [0, 1])
        coef = model.coef_[0] / spread
        rows.append([time.perf_counter() - start, *coef, model.intercept_[0] - coef @ centre])
        if rows[-1][0] > limit:
            break
    return np.array(rows)


def _peer(
    work: workloads.Workload, scale: bool, optimum: float, limit: float
) -> tuple[float, float]:
    """Try every rate briefly, and then the best and the next smaller for as long as allowed."""
    pilots = np.array([_descend(work, scale, rate, limit / 20)[-1, 1:] for rate in _RATES])
    best = np.argmin(_objectives(work, pilots))
    rows = np.vstack([_descend(work, scale, each, limit) for each in _RATES[: best + 1][-2:]])
    seconds, gaps = rows[:, 0], _objectives(work, rows[:, 1:]) / optimum - 1
    if gaps.min() < -1e-10:
        raise RuntimeError("SGDClassifier found a lower objective than we did")
    if gaps.min() > _PEER_GAP:
        return limit, gaps.min()
    first = np.argmin(np.where(gaps <= _PEER_GAP, seconds, np.inf))
    return seconds[first], gaps[first]


def _compare(seed: int, rows: float, columns: float) -> Iterator[Outcome]:
    """Race on raw columns, and on standard independent ones, which suit the peer best."""
    for kind in ("mixed_units", "independent"):
        with tempfile.TemporaryDirectory() as name:
            _write(Path(name), kind, seed, round(_ROWS * rows), round(_COLUMNS * columns))
            *ours, model = json.loads(subprocess.check_output([sys.executable, __file__, name]))
            work = _open(Path(name))
            optimum = _objectives(work, np.array([model]))[0]
            peer = _peer(work, kind == "mixed_units", optimum, _PATIENCE * ours[0])
        yield Outcome(kind, *ours, *peer)


def report(seed: int, rows: float, columns: float) -> dict[str, bool]:
    """Print the races."""
    targets = {}
    heading("Data", "First call", "Passes", "Peak resident", "`SGDClassifier`", "Its gap", "Ratio")
    for kind, seconds, passes, resident, peer, gap in _compare(seed, rows, columns):
        ratio = f"{'over ' * int(gap > _PEER_GAP)}{peer / seconds:.1f}x"
        memory_used = f"{resident / 1e6:.0f} MB"
        row(kind, duration(seconds), passes, memory_used, duration(peer), f"{gap:.1e}", ratio)
        targets[f"streamed {kind} {ratio}, target 2x"] = peer >= 2 * seconds
        targets[f"streamed {kind} in 10 passes and 1 GB"] = passes <= 10 and resident < 1e9
    return targets


class _PassCounter(jlr.Monitor):
    n_read = 0

    def read(self, n_read: int, n_rows: int | None) -> None:
        self.n_read += n_read == n_rows


def _child(folder: Path) -> list[object]:
    work, counter, solve = _open(folder), _PassCounter(progress=False), jlr.solve
    start = time.perf_counter()
    fit = solve(work.X, work.y, alpha=work.alpha, monitor=counter)
    seconds = time.perf_counter() - start
    if not fit.converged:
        raise RuntimeError(f"our fit is {fit.status}")
    passes = counter.n_read + 1  # The first does not know the number of rows.
    return [seconds, passes, memory("VmHWM"), [*fit.params.coef, float(fit.params.intercept)]]


if __name__ == "__main__":
    print(json.dumps(_child(Path(sys.argv[1]))))

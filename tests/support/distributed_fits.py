"""One of two processes that fit their shares together: ``ADDRESS RANK FOLDER``."""

import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import sparse

import jaxlogreg as jlr
from jaxlogreg.passes import processes
from support.cases import awkward, synthetic

address, rank, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
jax.distributed.initialize(
    address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
)


def share(cut, *arrays):
    return tuple(each[cut:] if rank else each[:cut] for each in arrays)


def assert_same(fit, whole):
    assert fit.converged
    np.testing.assert_allclose(fit.objective, whole.objective, rtol=1e-10)
    first, second = processes.gather(fit.params.coef.tolist())
    assert first == second


for seed in range(10):
    X, y, settings = awkward(seed, 500, 6, 2 + seed % 2)
    order = np.argsort(y)
    X = sparse.csr_array(X) if seed % 3 == 2 else X
    rows = [each[order] for each in (X, y, settings.pop("sample_weight"), settings.pop("offset"))]
    settings["l1_ratio"] = float(seed % 4 > 1)
    cut = [int(np.sum(y == 0)), 0, 500, 3, 320][seed % 5]

    def fit(X, y, weight, offset, **more):
        return jlr.solve(X, y, sample_weight=weight, offset=offset, **settings, **more)  # noqa: B023

    own = share(cut, *rows)
    assert_same(fit(*own, distributed=True), fit(*rows))
    assert_same(jlr.solve([own] if len(own[1]) else [], **settings, distributed=True), fit(*rows))

X, y = synthetic(0, 60_000, 10)  # Enough for a sample, which each draws from its own share.
X, y = X[np.argsort(y)], np.sort(y)
whole = jlr.solve(X, y)
for cut in (0, 7, 41_000):
    together = jlr.solve(*share(cut, X, y), distributed=True)
    assert_same(together, whole)
    assert together.steps <= whole.steps + 2

own = share(41_000, X, y)
monitor = jlr.Monitor(checkpoint=folder / f"{rank}.npz", resume=True, interval_seconds=0)
jlr.solve(*own, distributed=True, monitor=monitor, max_steps=together.steps - 1)
assert (folder / f"{rank}.npz").exists() == (rank == 0)
with pytest.raises(ValueError, match="other data"):
    jlr.solve(own[0] + rank, own[1], distributed=True, monitor=monitor)
resumed = jlr.solve(*own, distributed=True, monitor=monitor)
assert_same(resumed, whole)
assert resumed.steps < together.steps

X, y = X[::100], y[::100]
for message, arguments in {
    "y must be between 0 and 1": (X, y + rank),
    "X must be finite": (np.where(rank, np.nan, X), y),
    "different numbers of columns": (X[:, rank:], y),
    "different values of alpha": (X, y, 2, rank),
    "no rows": (X[:0], y[:0]),
}.items():
    with pytest.raises(ValueError, match=message):
        jlr.solve(*arguments, distributed=True)

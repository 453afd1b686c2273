"""Fit concrete data in the CPU's memory: a Python loop around passes, always in float64."""

from collections.abc import Sequence

import jax
import numpy as np

from jaxlogreg.fitting.solver.descent import Outcome
from jaxlogreg.fitting.solver.fits import Fit, Limits, find_optimum
from jaxlogreg.fitting.solver.task import Form, Task
from jaxlogreg.model.arrays import Array, PyTree, float64_scope, float_dtype, in_jax, is_traced
from jaxlogreg.model.blas import single_threaded_blas
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_jax_sparse, is_sparse, to_scipy
from jaxlogreg.passes.host import LARGE_BYTES
from jaxlogreg.passes.sources import HostSource

_WIDEST_PATH = 1e30  # The span of penalties that one frame serves.
_ENTRIES_PER_COLUMN = 32  # With fewer, the width of a sparse X costs more than its entries.


def can_fit_on_host(data: Data, *settings: PyTree) -> bool:
    """Tell whether nothing is traced, and X is in the memory of one CPU."""
    if is_traced(data, settings):
        return False
    values = data.X.data if is_jax_sparse(data.X) else data.X
    return not in_jax(data.X) or [device.platform for device in values.devices()] == ["cpu"]


def fit_on_host(
    data: Data, penalties: Sequence[Penalty], init: Params | None, limits: Limits, form: Form
) -> list[Fit]:
    """Fit penalties that weaken in turn, starting from the last fit that converged."""
    given = data.X
    X = np.asarray(given) if not is_sparse(given) else to_scipy(given) if in_jax(given) else given
    y = np.asarray(data.y)
    labels = Data(
        None,
        y.astype(np.float64 if y.dtype.kind in "fV" else np.int64, copy=False),
        np.ones(len(y)) if data.weight is None else np.asarray(data.weight, np.float64),
        None if data.offset is None else np.asarray(data.offset),
    )
    tol = limits.tol
    if tol is None:
        large = not is_sparse(X) and X.nbytes >= LARGE_BYTES
        tol = 1e-4 if large and X.dtype == np.float32 else 1e-6
    limits = Limits(np.float64(tol), np.int32(limits.max_steps))

    n_columns, stored = X.shape[1], _stored_columns(X)
    if stored is not None:
        X = X[:, stored]
        init = init and Params(np.asarray(init.coef)[..., stored], init.intercept)

    first: Params | None = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), init)
    source, fits, largest_alpha = HostSource(labels._replace(X=X)), [], None
    # Overflow and 0 / 0 are part of the method: a trial that meets them is rejected.
    with float64_scope(), single_threaded_blas(), np.errstate(all="ignore"):
        for penalty in penalties:
            if largest_alpha is None or penalty.alpha < largest_alpha / _WIDEST_PATH:
                largest_alpha = np.float64(penalty.alpha)
                task = Task.prepare(source, labels, form, largest_alpha)
                start: Params | Outcome | None = first
            fit, outcome = find_optimum(task, Penalty(*map(np.float64, penalty)), limits, start)
            params = fit.params if stored is None else _widen(fit.params, stored, n_columns)
            fits.append(fit._replace(params=params, steps=int(fit.steps)))
            start = outcome if fit.converged else start
    if not in_jax(given):
        return fits
    dtype, (device,) = float_dtype(given), (given.data if is_sparse(given) else given).devices()
    return [
        fit._replace(
            params=jax.device_put(Params(*(np.asarray(p, dtype) for p in fit.params)), device)
        )
        for fit in fits
    ]


def _stored_columns(X: Array) -> Array | None:
    """Return the columns that have entries, if it pays to drop the rest, as after hashing."""
    if not is_sparse(X) or X.nnz > _ENTRIES_PER_COLUMN * X.shape[1]:
        return None
    stored = np.flatnonzero(np.bincount(X.indices))
    return stored if 0 < len(stored) < 0.8 * X.shape[1] else None


def _widen(params: Params, columns: Array, n_columns: int) -> Params:
    coef = np.zeros((*params.intercept.shape, n_columns))
    coef[..., columns] = params.coef
    return params._replace(coef=coef)

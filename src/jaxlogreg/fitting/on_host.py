"""Fit concrete data from the host: a Python loop around passes, always in float64."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np

from jaxlogreg.fitting.observer import Observer
from jaxlogreg.fitting.requests import Request
from jaxlogreg.fitting.solver.fits import Fit, Limits, find_optimum
from jaxlogreg.fitting.solver.frame import widen
from jaxlogreg.fitting.solver.outcome import Outcome
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.supply import Supply, shared_supply, supply
from jaxlogreg.model.arrays import Array, PyTree, float_dtype, host_scope, in_jax, is_traced
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_jax_sparse
from jaxlogreg.passes import processes

_WIDEST_PATH = 1e30  # The span of penalties that one frame serves.


def can_fit_on_host(request: Request, *settings: PyTree) -> bool:
    """Tell whether nothing is traced, and X is with the host or must be."""
    rows = request.rows
    if is_traced(rows if isinstance(rows, Data) else (), request.limits, settings):
        if request.needs_host:
            raise TypeError("batches, distributed and monitor do not work under jit, vmap or grad")
        return False
    if request.needs_host or not isinstance(rows, Data) or not in_jax(rows.X):
        return True
    return [device.platform for device in _values(rows.X).devices()] == ["cpu"]


def _values(X: Array) -> Array:
    return X.data if is_jax_sparse(X) else X


def fit_on_host(request: Request, penalties: Sequence[Penalty], init: Params | None) -> list[Fit]:
    """Fit penalties that weaken in turn, starting from the last fit that converged."""
    observer, n_classes = request.observer or Observer(), request.form.n_classes
    with observer.watching(), host_scope():
        prepare = shared_supply if request.distributed else supply
        rows = prepare(request.rows, n_classes, observer.read)
        if request.distributed:
            own = {"init": str(init and np.shape(init[0])), "max_steps": str(request.limits[1])}
            _require_agreement(_settings(request, penalties) | own)
        init = observer.resume(
            lambda: {"data": f"{rows.fingerprint():016x}"} | _settings(request, penalties),
            distributed=request.distributed,
        ) or _checked_start(init, rows, request)
        fits = _fit_each(request, rows, penalties, init)
        if fits[-1].status != Status.MAX_STEPS:
            observer.finish()
    if any(fit.status == Status.INVALID_INPUT for fit in fits):
        rows.require_finite()
    if not isinstance(request.rows, Data) or not in_jax(X := request.rows.X):
        return fits
    dtype, device = float_dtype(X), min(_values(X).devices(), key=lambda each: each.id)
    return [
        fit._replace(
            params=jax.device_put(Params(*(np.asarray(p, dtype) for p in fit.params)), device)
        )
        for fit in fits
    ]


def _settings(request: Request, penalties: Sequence[Penalty]) -> dict[str, str]:
    """Return what decides the optimum, apart from the data."""
    return {
        "alpha": ", ".join(repr(float(each.alpha)) for each in penalties),
        "l1_ratio": repr(float(penalties[0].l1_ratio)),
        "n_classes": str(request.form.n_classes),
        "fit_intercept": str(request.form.fit_intercept),
        "tol": str(request.limits.tol),
    }


def _require_agreement(settings: dict[str, str]) -> None:
    everyone = processes.gather(settings)
    for name in settings:
        if len({each[name] for each in everyone}) > 1:
            raise ValueError(f"the processes were given different values of {name}")


def _checked_start(init: Params | None, rows: Supply, request: Request) -> Params | None:
    if init is None:
        return None
    init = Params(*(np.asarray(leaf, np.float64) for leaf in init))
    if request.distributed:  # All must take the same steps.
        init = processes.add_up(Params(*(leaf * (processes.rank() == 0) for leaf in init)))
    shape = (*class_shape(request.form.n_classes), rows.n_columns)
    if (init.coef.shape, init.intercept.shape) != (shape, shape[:-1]):
        raise ValueError(f"init.coef has shape {init.coef.shape}, but the data needs {shape}")
    return init


def _fit_each(
    request: Request, rows: Supply, penalties: Sequence[Penalty], init: Params | None
) -> list[Fit]:
    tol, max_steps = request.limits
    tol = (1e-4 if rows.is_coarse else 1e-6) if tol is None else tol
    limits = Limits(np.float64(tol), np.int32(max_steps))
    if init is not None and rows.columns is not None:
        init = Params(init.coef[..., rows.columns], init.intercept)
    in_full = partial(widen, columns=rows.columns, n_columns=rows.n_columns)
    observer = request.observer

    def watch(params: Params, value: Array) -> None:
        if observer is not None:
            observer.step(in_full(params), float(value))

    fits, largest_alpha = [], None
    for penalty in penalties:
        if largest_alpha is None or penalty.alpha < largest_alpha / _WIDEST_PATH:
            largest_alpha, form = np.float64(penalty.alpha), request.form.under(penalty)
            task = Task.prepare(
                rows.source, rows.census, form, largest_alpha, watch if observer else None
            )
            start: Params | Outcome | None = init
        fit, outcome = find_optimum(task, Penalty(*map(np.float64, penalty)), limits, start)
        fits.append(fit._replace(params=in_full(fit.params), steps=int(fit.steps)))
        start = outcome if fit.converged else start
    return fits

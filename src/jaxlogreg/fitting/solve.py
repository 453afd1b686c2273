"""`solve`: the optimum of the objective, with no scaling or tuning."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.implicit.rule import fit_tangent
from jaxlogreg.fitting.on_host import can_fit_on_host, fit_on_host
from jaxlogreg.fitting.requests import check_request
from jaxlogreg.fitting.solver.fits import Fit, Limits, find_optimum
from jaxlogreg.fitting.solver.task import Form, Task
from jaxlogreg.fitting.status import checked_status
from jaxlogreg.model.arrays import cast, float_dtype, full_precision
from jaxlogreg.model.data import Data, check_params
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty, check_penalty
from jaxlogreg.model.sparse import is_sparse, to_bcoo
from jaxlogreg.passes.sources import DeviceSource


def solve(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int = 2,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    init: Params | None = None,
    *,
    tol: ArrayLike | None = None,
    max_steps: int = 2000,
) -> Fit:
    """Minimise `loss`, whatever the columns' units. Works under ``jit``, ``vmap`` and ``grad``.

    Check ``fit.converged``: a fit that has no optimum, or does not reach it, says so in its status
    and raises nothing. NumPy input is fitted, and answered, in float64.

    Args:
        X: Shape ``(rows, features)``, dense or sparse.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes. An intercept gives one without weight probability 0.
        alpha: Strength of the penalty.
        l1_ratio: 0 for ridge, 1 for lasso. An L1 part gives exact zeros.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.
        fit_intercept: If false, the intercept is 0.
        init: Where to start. It changes the time taken, not the answer.
        tol: The error allowed in any fitted probability. The default is 1e-6; it is 1e-4 for
            float32 input of 32 MiB or more, and for float32 in traced code or on a GPU.
        max_steps: The most points to try.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range or not finite. In traced
            code such a value gives `Status.INVALID_INPUT`.

    >>> fit = solve([[1.0], [2.0], [3.0], [4.0]], [0, 1, 0, 1])
    >>> print(fit.status, fit.params.coef.round(4))
    converged [0.9082]
    """
    data, form, limits = check_request(
        X, y, n_classes, sample_weight, offset, fit_intercept, tol, max_steps
    )
    penalty = check_penalty(alpha, l1_ratio)
    form = form.under(penalty)
    if init is not None:
        init, _ = check_params(init, data.X, sparse=True)
        if init.intercept.shape != class_shape(n_classes):
            raise ValueError(f"init.coef has shape {init.coef.shape}, but n_classes is {n_classes}")
    if can_fit_on_host(data, penalty, init, limits):
        (fit,) = fit_on_host(data, [penalty], init, limits, form)
    else:
        data = data._replace(X=to_bcoo(data.X)) if is_sparse(data.X) else data
        fit = _solve_traced(data, penalty, init, limits, form)
    return fit._replace(status=checked_status(fit.status, data.X))


@partial(jax.custom_jvp, nondiff_argnums=(4,))
def _solve_traced(
    data: Data, penalty: Penalty, init: Params | None, limits: Limits, form: Form
) -> Fit:
    return call_memberwise(_program(form), data, penalty, init, limits)


@cache
def _program(form: Form) -> Callable[..., Fit]:
    return partial(_solve_on_device, form)


def _solve_on_device(
    form: Form, data: Data, penalty: Penalty, init: Params | None, limits: Limits
) -> Fit:
    dtype = float_dtype(data.X, data.offset)
    data, penalty = data.cast(dtype, class_shape(form.n_classes)), penalty.cast(dtype)
    if is_sparse(data.X) and not data.X.unique_indices:
        data = data._replace(X=data.X.sum_duplicates(nse=data.X.nse))
    tol = (1e-6 if dtype == jnp.float64 else 1e-4) if limits.tol is None else limits.tol
    limits = Limits(jnp.asarray(tol, dtype), jnp.asarray(limits.max_steps, jnp.int32))
    with jax.default_matmul_precision(full_precision(dtype)):
        task = Task.prepare(DeviceSource(data), data._replace(X=None), form, penalty.alpha)
        return find_optimum(task, penalty, limits, cast(init, dtype))[0]


@partial(_solve_traced.defjvp, symbolic_zeros=True)
def _differentiate(form: Form, primals: Any, tangents: Any) -> tuple[Fit, Fit]:
    fit = _solve_traced(*primals, form)
    return fit, fit_tangent(fit, primals[:2], tangents[:2], form)

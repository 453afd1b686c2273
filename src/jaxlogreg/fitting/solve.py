"""`solve`: the optimum of the objective, with no scaling or tuning."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.solver.plan import choose_plan
from jaxlogreg.fitting.solver.stages import Fit, Settings, find_optimum
from jaxlogreg.fitting.status import checked_status
from jaxlogreg.model.arrays import Array, float64_scope, float_dtype, full_precision, is_traced
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    check_number,
    check_params,
)
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty, check_penalty
from jaxlogreg.passes.blas import single_threaded_blas
from jaxlogreg.passes.device import DeviceRows
from jaxlogreg.passes.host import LARGE_BYTES, HostRows

# The most parameters for which the whole Hessian is a last resort. A traced program reserves the
# memory whether it is needed or not; the host loop takes it only when cheaper curvature has failed.
_LARGEST_DENSE_ON_HOST = 8192
_LARGEST_DENSE_TRACED = 2048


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
    """Minimise `loss`, whatever the units of the columns. Works under ``jit`` and ``vmap``.

    Check ``fit.converged``: a fit that has no optimum, or does not reach it, says so in its status
    and raises nothing. NumPy input is fitted, and answered, in float64.

    Args:
        X: Shape ``(rows, features)``.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes. An intercept gives one without weight probability 0.
        alpha: Strength of the L2 penalty.
        l1_ratio: Must be 0; `train` fits an L1 penalty.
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
    n_classes = check_count("n_classes", n_classes, least=2)
    classes = class_shape(n_classes)
    data = check_data(check_matrix(X), y, sample_weight, offset, classes)
    penalty = check_penalty(alpha, l1_ratio)
    if not is_traced(penalty) and penalty.l1 > 0:
        raise NotImplementedError("solve fits l1_ratio=0 only; use train for an L1 penalty")
    if init is not None:
        init, _ = check_params(init, data.X)
        if init.intercept.shape != classes:
            raise ValueError(f"init.coef has shape {init.coef.shape}, but n_classes is {n_classes}")
    tolerance = None if tol is None else check_number("tol", tol, upper=1)
    max_steps = check_count("max_steps", max_steps, least=0)

    arguments = (data, penalty, init, tolerance, max_steps)
    on_host = not is_traced(arguments) and _in_host_memory(data.X)
    fit = (_solve_on_host if on_host else _solve_traced)(*arguments, n_classes, bool(fit_intercept))
    return fit._replace(status=checked_status(fit.status, data.X))


def _in_host_memory(X: Array) -> bool:
    return isinstance(X, np.ndarray) or [device.platform for device in X.devices()] == ["cpu"]


def _solve_on_host(
    data: Data,
    penalty: Penalty,
    init: Params | None,
    tol: float | None,
    max_steps: int,
    n_classes: int,
    fit_intercept: bool,
) -> Fit:
    given = data.X
    data = jax.tree.map(np.asarray, data)
    if tol is None:
        tol = 1e-4 if data.X.dtype == np.float32 and data.X.nbytes >= LARGE_BYTES else 1e-6
    weight = np.ones(len(data.y)) if data.weight is None else np.asarray(data.weight, np.float64)
    y = data.y.astype(np.float64 if data.y.dtype.kind in "fV" else np.int64, copy=False)
    # Overflow and 0 / 0 are part of the method: a trial that meets them is rejected.
    with float64_scope(), single_threaded_blas(), np.errstate(all="ignore"):
        fit = find_optimum(
            HostRows(data._replace(y=y)),
            Data(None, y, weight, data.offset),
            Settings(np.float64(penalty.l2), np.float64(tol), np.int32(min(max_steps, 2**31 - 1))),
            jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), init),
            choose_plan(data.X.shape, n_classes, _LARGEST_DENSE_ON_HOST),
            n_classes,
            fit_intercept,
        )
    if isinstance(given, jax.Array):
        dtype = float_dtype(given)
        params = jax.tree.map(lambda leaf: np.asarray(leaf, dtype), fit.params)
        fit = fit._replace(params=jax.device_put(params, next(iter(given.devices()))))
    return fit._replace(steps=int(fit.steps))


@partial(jax.custom_jvp, nondiff_argnums=(5, 6))
def _solve_traced(*arguments: Any) -> Fit:
    *arrays, n_classes, fit_intercept = arguments
    return call_memberwise(_program(n_classes, fit_intercept), *arrays)


@cache
def _program(n_classes: int, fit_intercept: bool) -> Callable[..., Fit]:
    return partial(_solve_on_device, n_classes=n_classes, fit_intercept=fit_intercept)


def _solve_on_device(
    data: Data,
    penalty: Penalty,
    init: Params | None,
    tol: Array | None,
    max_steps: Array,
    n_classes: int,
    fit_intercept: bool,
) -> Fit:
    dtype = float_dtype(data.X, data.offset)
    data, penalty = data.cast(dtype, class_shape(n_classes)), penalty.cast(dtype)
    if tol is None:
        tol = 1e-6 if dtype == jnp.float64 else 1e-4
    alpha = jnp.where(penalty.l1 == 0, penalty.l2, jnp.nan)
    with jax.default_matmul_precision(full_precision(dtype)):
        return find_optimum(
            DeviceRows(data),
            data._replace(X=None),
            Settings(alpha, jnp.asarray(tol, dtype), jnp.asarray(max_steps, jnp.int32)),
            jax.tree.map(lambda leaf: leaf.astype(dtype), init),
            choose_plan(data.X.shape, n_classes, _LARGEST_DENSE_TRACED),
            n_classes,
            fit_intercept,
        )


@_solve_traced.defjvp
def _no_derivative(*_arguments: object) -> NoReturn:
    """Forward mode would run through the loop, and give the derivative of its last steps."""
    raise NotImplementedError("solve cannot be differentiated; differentiate through train")

"""`solve`: the optimum of the objective, with no scaling or tuning."""

from collections.abc import Iterable
from typing import Any, cast

from jax.typing import ArrayLike

from jaxlogreg.fitting.observer import Observer
from jaxlogreg.fitting.on_device import fit_on_device
from jaxlogreg.fitting.on_host import can_fit_on_host, fit_on_host
from jaxlogreg.fitting.requests import check_request
from jaxlogreg.fitting.solver.fits import Fit, Limits
from jaxlogreg.fitting.status import Status, checked_status
from jaxlogreg.model.data import Data, check_params
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import check_penalty


def solve(
    X: ArrayLike | Iterable[Any],
    y: ArrayLike | None = None,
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
    distributed: bool = False,
    monitor: Observer | None = None,
) -> Fit:
    """Minimise `loss`, whatever the columns' units. Works under ``jit``, ``vmap`` and ``grad``.

    Check ``fit.converged``: a fit that has no optimum, or does not reach it, says so in its status
    and raises nothing. NumPy input is fitted, and answered, in float64.

    Args:
        X: Shape ``(rows, features)``, dense or sparse. Or, with no ``y``, batches of
            ``(X, y[, weight[, offset]])`` that can be iterated over several times.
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
        distributed: The rows are this process's share of a ``jax.distributed`` job. Every process
            makes the same call, and gets the fit of all shares.
        monitor: A `Monitor`, for a progress bar and checkpoints.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range or not finite. In traced
            code such a value gives `Status.INVALID_INPUT`.

    >>> fit = solve([[1.0], [2.0], [3.0], [4.0]], [0, 1, 0, 1])
    >>> print(fit.status, fit.params.coef.round(4))
    converged [0.9082]
    """
    given, limits = Data(X, y, sample_weight, offset), Limits(tol, max_steps)
    request = check_request(given, n_classes, fit_intercept, limits, distributed, monitor)
    penalty = check_penalty(alpha, l1_ratio)
    if init is not None and isinstance(request.rows, Data):
        init, _ = check_params(init, request.rows.X, sparse=True)
        if init.intercept.shape != class_shape(n_classes):
            raise ValueError(f"init.coef has shape {init.coef.shape}, but n_classes is {n_classes}")
    if can_fit_on_host(request, penalty, init):
        (fit,) = fit_on_host(request, [penalty], init)
        return fit._replace(status=Status(int(fit.status)))
    data = cast(Data, request.rows)
    fit = fit_on_device(data, penalty, init, request.limits, request.form.under(penalty))
    return fit._replace(status=checked_status(fit.status, data.X))

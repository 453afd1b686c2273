"""`solve_path`: the optimum at each of many penalties."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxlogreg.fitting.on_host import can_fit_on_host, fit_on_host
from jaxlogreg.fitting.requests import check_request
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit, Limits
from jaxlogreg.fitting.status import checked_status
from jaxlogreg.model.arrays import Array, float_dtype, is_traced, namespace
from jaxlogreg.model.data import Data, as_array
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.model.penalty import check_penalty


def solve_path(
    X: ArrayLike | Iterable[Any],
    y: ArrayLike | None = None,
    alphas: ArrayLike | Sequence[float] = (),
    n_classes: int = 2,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    *,
    tol: ArrayLike | None = None,
    max_steps: int = 2000,
    distributed: bool = False,
) -> Fit:
    """Run `solve` at each of ``alphas``, from the largest down, each starting from the last.

    The other arguments are those of `solve`, and so is the accuracy of every fit.

    Returns:
        A `Fit` whose fields have a leading axis, in the order of ``alphas``.

    >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [0, 1, 0, 1]
    >>> solve_path(X, y, [0.0, 0.5, 2.0], l1_ratio=1.0).params.coef.round(4).ravel()
    array([0.9082, 0.4115, 0.    ])
    """
    given, limits = Data(X, y, sample_weight, offset), Limits(tol, max_steps)
    request = check_request(given, n_classes, fit_intercept, limits, distributed)
    strengths = as_array("alphas", alphas)
    if strengths.ndim != 1 or not strengths.size:
        raise ValueError(
            f"alphas must be a list of one or more numbers, not shape {strengths.shape}"
        )
    known = [] if is_traced(strengths) else [check_penalty(each, l1_ratio) for each in strengths]

    if can_fit_on_host(request, strengths, l1_ratio):
        order: Array = np.argsort(np.asarray(strengths), kind="stable")[::-1]
        penalties = [known[number] for number in order]
        fits = fit_on_host(request, penalties, None)
        path = jax.tree.map(lambda *leaves: namespace(leaves[0]).stack(leaves), *fits)
    else:
        data, limits = cast(Data, request.rows), request.limits

        def fit_next(start: Params, alpha: Array) -> tuple[Params, Fit]:
            rest = (data.weight, data.offset, fit_intercept, start)
            fit = solve(data.X, data.y, n_classes, alpha, l1_ratio, *rest, **limits._asdict())
            return lax.stop_gradient(fit.params), fit

        order = jnp.argsort(strengths, descending=True)
        start = init_params(data.X.shape[1], n_classes, float_dtype(data.X, data.offset))
        _, path = lax.scan(fit_next, start, jnp.asarray(strengths)[order])
        if not is_traced(path.status):
            checked_status(path.status.max(), data.X)
    return jax.tree.map(lambda leaf: leaf[order.argsort()], path)

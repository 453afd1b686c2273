"""`wald_test`: estimates and standard errors as a pure function, for many models in one call.

Plain Newton steps settle an ordinary model at once. A model that they do not settle, or whose
information is nearly singular, goes to `solve` and is then measured on orthogonal columns.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxlogreg.fitting.baseline import against_first, baseline_loss
from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.retry import retry
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.frame import N_TYPICAL_ROWS, choose_frame, pack, to_theta
from jaxlogreg.fitting.solver.linear_algebra import cholesky, solve_lower, svd
from jaxlogreg.fitting.solver.sampling import draw_rows
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array, call_like, cast, float_dtype, full_precision, matmul
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    check_params,
    check_per_row,
)
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.passes.design import Frame

_MOST_STEPS = 12
_CELLS_IN_CACHE = 1 << 16


class WaldStatus(IntEnum):
    """How a `wald_test` ended. A member that `Status` also has is equal to that one."""

    CONVERGED = Status.CONVERGED
    SEPARATED = Status.SEPARATED
    ONE_CLASS = Status.ONE_CLASS
    STALLED = Status.STALLED
    INVALID_INPUT = Status.INVALID_INPUT
    DEPENDENT = 100
    """A column is constant, or is a combination of the others."""


class WaldTest(NamedTuple):
    """The result of `wald_test`, as a pytree. Every float is NaN unless the fit converged.

    Attributes:
        coef: Shape ``(terms,)``, or ``(classes - 1, terms)`` against the first class. The
            intercept is first, and the candidate last.
        std_err: From the inverse information; shaped like ``coef``, as are the next two.
        z: Their ratio.
        p_value: Two-sided.
        log_likelihood: The negative of `loss` at the estimate.
        status: The number of a `WaldStatus`.
    """

    coef: Array
    std_err: Array
    z: Array
    p_value: Array
    log_likelihood: Array
    status: Array

    @property
    def converged(self) -> Array:
        """Whether the numbers are valid."""
        return self.status == WaldStatus.CONVERGED


def wald_test(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int = 2,
    *,
    candidate: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    init: Params | None = None,
) -> WaldTest:
    """Fit without a penalty and test each coefficient. Works under ``jit`` and ``vmap``.

    Args:
        X: Shape ``(rows, features)``, dense. It may have no columns.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes.
        candidate: Shape ``(rows,)``: one more column. A ``vmap`` over it does not copy ``X``.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.
        fit_intercept: If false, there is no term for the intercept.
        init: A start for the model without the candidate. It changes only the time taken.

    Raises:
        ValueError: Shapes disagree, or a concrete label, weight or offset is out of range.
    """
    classes = class_shape(check_count("n_classes", n_classes, least=2))
    X = check_matrix(X)
    data = check_data(X, y, sample_weight, offset, classes)
    if candidate is not None:
        candidate = check_per_row("candidate", candidate, X.shape[:1], X)
    n_terms = X.shape[1] + bool(fit_intercept) + (candidate is not None)
    if not 0 < n_terms <= len(X):
        raise ValueError(f"the model has {n_terms} terms; {len(X)} rows allow from 1 to {len(X)}")
    if init is not None:
        init, _ = check_params(init, X)
        if init.intercept.shape != classes:
            raise ValueError(f"init.coef has shape {init.coef.shape}, but n_classes is {n_classes}")
    return call_like(X, partial(_test, int(n_classes), bool(fit_intercept)), data, candidate, init)


def _test(
    n_classes: int, fit_intercept: bool, data: Data, candidate: Array, init: Params | None
) -> WaldTest:
    dtype = float_dtype(data.X, data.offset, candidate) if isinstance(data.X, jax.Array) else float
    data, columns, typical = _prepare(data, jax.dtypes.canonicalize_dtype(dtype), n_classes)
    arguments = data, columns, typical, candidate, init
    quick = call_memberwise(_program(n_classes, fit_intercept, careful=False), *arguments)
    careful = _program(n_classes, fit_intercept, careful=True)
    return retry(careful, ~quick.converged, quick, *arguments)


@partial(jax.jit, static_argnums=(1, 2))
def _prepare(data: Data, dtype: type, n_classes: int) -> tuple[Data, Array, Array]:
    """Do what a ``vmap`` over candidates need do only once. Rows become X's last axis."""
    data = data.cast(dtype, class_shape(n_classes))
    return data._replace(X=None), data.X.T, draw_rows(data.weight, N_TYPICAL_ROWS)


@cache
def _program(n_classes: int, fit_intercept: bool, careful: bool) -> Callable[..., WaldTest]:
    return partial(_test_one, n_classes, fit_intercept, careful)


class _Estimate(NamedTuple):
    """Parameters for each later class, a root of their covariance, the loss and the status."""

    theta: Array
    root: Array
    loss: Array
    status: Array


def _test_one(
    n_classes: int,
    fit_intercept: bool,
    careful: bool,
    labels: Data,
    columns: Array,
    typical: Array,
    candidate: Array | None,
    init: Params | None,
) -> WaldTest:
    dtype, first = columns.dtype, int(not fit_intercept)
    if candidate is not None:
        columns = jnp.concatenate([columns, candidate.astype(dtype)[None]])
    frame = choose_frame(columns[:, typical].T, jnp.zeros((), dtype), fit_intercept, True)
    design = (columns - frame.centre[:, None]) * frame.scale[:, None]
    design = jnp.concatenate([jnp.ones((1, len(labels.y)), dtype), design])[first:]
    design = jnp.where(labels.weight[None] != 0, design, 0)
    # The size of each column's values before centring, and so of their rounding errors.
    sizes = jnp.concatenate([jnp.zeros(1, dtype), abs(frame.centre) * frame.scale])[first:]

    with jax.default_matmul_precision(full_precision(dtype)):
        if careful:
            theta, root, loss, status = _fit_with_care(
                design, labels, n_classes, fit_intercept, sizes
            )
        else:
            start = _start(frame, init, n_classes)[:, first:]
            theta, root, loss, status = _newton(design, labels, start)
        # The scale is applied last, as its square may be out of range.
        shift = jnp.concatenate([jnp.ones(1, dtype), -frame.centre * frame.scale])
        to_terms = jnp.eye(len(shift), dtype=dtype).at[0].set(shift)[first:, first:]
        scale = jnp.concatenate([jnp.ones(1, dtype), frame.scale])[None, first:]
        coef = theta @ to_terms.T * scale
        std_err = jnp.linalg.norm(jnp.einsum("tp,lpq->ltq", to_terms, root), axis=-1) * scale
    z = coef / std_err
    numbers = [coef, std_err, z, jax.scipy.special.erfc(abs(z) * 0.5**0.5)]
    numbers = [each[0] if n_classes == 2 else each for each in numbers] + [-loss]
    numbers = [jnp.where(status == WaldStatus.CONVERGED, each, jnp.nan) for each in numbers]
    return WaldTest._make([*numbers, status])


def _start(frame: Frame, init: Params | None, n_classes: int) -> Array:
    """Return ``theta`` for each later class, with 0 for what ``init`` does not give."""
    dtype, width = frame.scale.dtype, len(frame.scale)
    if init is None:
        return jnp.zeros((n_classes - 1, 1 + width), dtype)
    coef, intercept = cast(init, dtype)
    padding = jnp.zeros((*intercept.shape, width - coef.shape[-1]), dtype)
    theta = to_theta(frame, Params(jnp.concatenate([coef, padding], -1), intercept))
    return against_first(theta.T, n_classes).T


def _total_loss(labels: Data, scores: Array) -> Array:
    return (labels.weight * baseline_loss(scores.T, labels.y)).sum()


def _scores(design: Array, labels: Data, theta: Array) -> Array:
    scores = matmul(theta, design)
    if labels.offset is None:
        return scores
    return scores + against_first(labels.offset, len(theta) + 1).T


def _derivatives(labels: Data, scores: Array) -> tuple[Array, Array]:
    """Return the slopes, ``(logits, rows)``, and the curvatures, ``(logits, logits, rows)``."""
    slopes, along = jax.linearize(jax.grad(partial(_total_loss, labels)), scores)
    units = jnp.eye(len(scores), dtype=scores.dtype)[:, :, None]
    return slopes, jax.vmap(along)(jnp.broadcast_to(units, (len(scores), *scores.shape)))


def _summing(design: Array, n_logits: int) -> Callable[[Array, Array], tuple[Array, Array]]:
    """Return the function from the rows' `_derivatives` to the gradient and the Hessian."""
    width, n_rows = design.shape

    def by_matrices(slopes: Array, curvatures: Array) -> tuple[Array, Array]:
        weighted = (curvatures[:, :, None] * design[None, None]).reshape(-1, n_rows)
        sums = matmul(jnp.concatenate([slopes, weighted]), design.T)
        blocks = sums[n_logits:].reshape(n_logits, n_logits, width, width)
        return sums[:n_logits].ravel(), blocks.swapaxes(1, 2).reshape(n_logits * width, -1)

    first, second = np.triu_indices(width)
    if n_logits > 1 or len(first) * n_rows > _CELLS_IN_CACHE or jax.default_backend() != "cpu":
        return by_matrices
    # With few columns, it is quicker to multiply each pair once, before the steps.
    products = jnp.concatenate([design[row, None] * design[row:] for row in range(width)])
    pair = np.zeros((width, width), int)
    pair[first, second] = pair[second, first] = np.arange(len(first))

    def by_vectors(slopes: Array, curvatures: Array) -> tuple[Array, Array]:
        # Without the barrier XLA finds the derivatives again for every column.
        slopes, curvatures = lax.optimization_barrier((slopes.ravel(), curvatures.ravel()))
        return matmul(design, slopes), matmul(products, curvatures)[pair]

    return by_vectors


def _newton(design: Array, labels: Data, start: Array) -> _Estimate:
    """Take full steps until no logit moves, which on separated rows never happens."""
    dtype, (n_logits, width), size = design.dtype, start.shape, start.size
    calm_move, least_pivot = (1e-6, 1e-3) if dtype == jnp.float64 else (2e-4, 0.1)
    sums = _summing(design, n_logits)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        count, theta, scores, *_ = state
        gradient, hessian = sums(*_derivatives(labels, scores))
        factor = cholesky(hessian)
        half = solve_lower(factor, gradient)
        change = solve_lower(factor, half, transposed=True).reshape(theta.shape)
        moves = matmul(change, design)
        return count + 1, theta - change, scores - moves, factor, abs(moves).max()

    identity = jnp.eye(size, dtype=dtype)
    _, theta, scores, factor, move = lax.while_loop(
        lambda state: (state[0] < _MOST_STEPS) & (state[-1] > calm_move),
        step,
        (0, start, _scores(design, labels, start), identity, jnp.asarray(np.inf, dtype)),
    )
    root, loss = solve_lower(factor, identity, transposed=True), _total_loss(labels, scores)
    inflation = (root**2).sum(axis=1) * (factor**2).sum(axis=1)
    settled = (move <= calm_move) & jnp.all(inflation < least_pivot**-2) & jnp.isfinite(loss)
    status = jnp.where(settled, WaldStatus.CONVERGED, WaldStatus.STALLED).astype(jnp.int32)
    return _Estimate(theta, root.reshape(n_logits, width, size), loss, status)


def _fit_with_care(
    design: Array, labels: Data, n_classes: int, fit_intercept: bool, sizes: Array
) -> _Estimate:
    _, y, weight, offset = labels
    has_intercept = fit_intercept and len(design) > 1
    X = design[int(has_intercept) :].T
    fit = solve(X, y, n_classes, sample_weight=weight, offset=offset, fit_intercept=has_intercept)
    theta = against_first(pack(fit.params).T, n_classes).T[:, int(not has_intercept) :]

    row_weights = jnp.trace(_derivatives(labels, _scores(design, labels, theta))[1])
    weighted = design * jnp.sqrt(abs(row_weights))[None]
    norms = jnp.linalg.norm(weighted, axis=1)
    norms = jnp.where(norms > 0, norms, 1)
    _, values, axes = svd(jnp.nan_to_num(weighted / norms[:, None]).T)
    eps = jnp.finfo(design.dtype).eps
    noise = 4 * eps * abs(axes) @ (sizes * jnp.sqrt(row_weights.sum()) / norms)
    dependent = jnp.any(values <= noise + eps**0.6)

    rotation = axes / values[:, None] / norms[None]
    start = (theta * norms[None]) @ axes.T * values[None]
    theta, root, loss, status = _newton(matmul(rotation, design), labels, start)
    status = jnp.where(dependent, WaldStatus.DEPENDENT, status)
    lacks_class = jnp.any(fit.params.intercept < -1e29) & (n_classes > 2)
    status = jnp.where(lacks_class, WaldStatus.SEPARATED, status)
    for failure in (Status.SEPARATED, Status.ONE_CLASS, Status.INVALID_INPUT):
        status = jnp.where(fit.status == failure, failure, status)
    root = jnp.einsum("pt,lpq->ltq", rotation, root)
    return _Estimate(theta @ rotation, root, loss, status.astype(jnp.int32))

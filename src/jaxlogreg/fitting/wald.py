"""`wald_test`: estimates and standard errors as a pure function, for many models in one call.

Plain Newton steps settle an ordinary model at once. A model that they do not settle, or whose
information is nearly singular, goes to `solve` and is then measured on orthogonal columns.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxlogreg.fitting.baseline import against_first
from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.retry import retry
from jaxlogreg.fitting.solver.frame import choose_frame, to_theta
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.wald_fits import fit_quickly, fit_with_care
from jaxlogreg.model.arrays import (
    Array,
    call_like,
    cast,
    float_dtype,
    full_precision,
)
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
from jaxlogreg.passes.sampling import N_TYPICAL_ROWS, draw_rows


class WaldTest(NamedTuple):
    """The result of `wald_test`, as a pytree. Every float is NaN unless the fit converged.

    Attributes:
        coef: Shape ``(terms,)``, or ``(classes - 1, terms)`` against the first class. The
            intercept is first, and the candidate last.
        std_err: From the inverse information; shaped like ``coef``, as are the next two.
        z: Their ratio.
        p_value: Two-sided.
        log_likelihood: The negative of `loss` at the estimate.
        status: The number of a `Status`.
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
        return self.status == Status.CONVERGED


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
            theta, root, loss, status = fit_with_care(
                design, labels, n_classes, fit_intercept, sizes
            )
        else:
            start = _start(frame, init, n_classes)[:, first:]
            theta, root, loss, status = fit_quickly(design, labels, start)
        # The scale is applied last, as its square may be out of range.
        shift = jnp.concatenate([jnp.ones(1, dtype), -frame.centre * frame.scale])
        to_terms = jnp.eye(len(shift), dtype=dtype).at[0].set(shift)[first:, first:]
        scale = jnp.concatenate([jnp.ones(1, dtype), frame.scale])[None, first:]
        coef = theta @ to_terms.T * scale
        std_err = jnp.linalg.norm(jnp.einsum("tp,lpq->ltq", to_terms, root), axis=-1) * scale
    z = coef / std_err
    numbers = [coef, std_err, z, jax.scipy.special.erfc(abs(z) * 0.5**0.5)]
    numbers = [each[0] if n_classes == 2 else each for each in numbers] + [-loss]
    numbers = [jnp.where(status == Status.CONVERGED, each, jnp.nan) for each in numbers]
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

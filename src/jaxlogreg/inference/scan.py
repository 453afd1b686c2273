"""`scan_columns`: test one outcome against many candidate columns, each in a model of its own."""

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.wald import WaldTest, wald_test
from jaxlogreg.inputs.matrices import require_same_order
from jaxlogreg.model.arrays import Array, float64_scope, to_numpy
from jaxlogreg.model.data import check_matrix

_BATCH_CELLS = 1 << 22


def scan_columns(
    candidates: ArrayLike,
    y: ArrayLike,
    covariates: ArrayLike | None = None,
    n_classes: int = 2,
    *,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
) -> WaldTest:
    """Run `wald_test` under ``vmap``, in float64, from the fit of the covariates alone.

    Args:
        candidates: Shape ``(rows, candidates)``, dense.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        covariates: Shape ``(rows, features)``: the columns that every model has.
        n_classes: The number of classes.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.
        fit_intercept: Whether the models have an intercept.

    Returns:
        NumPy arrays with a first axis of candidates, which hold the candidate's own term.
    """
    require_same_order(
        candidates=candidates,
        y=y,
        covariates=covariates,
        sample_weight=sample_weight,
        offset=offset,
    )
    columns = np.asarray(check_matrix(candidates))
    if not columns.shape[1]:
        raise ValueError(f"candidates has shape {columns.shape}, and so no column to test")
    X = np.asarray(check_matrix(columns[:, :0] if covariates is None else covariates), np.float64)
    null = solve(
        X, y, n_classes, sample_weight=sample_weight, offset=offset, fit_intercept=fit_intercept
    )

    def test(candidate: Array) -> WaldTest:
        return wald_test(
            X,
            y,
            n_classes,
            candidate=candidate,
            sample_weight=sample_weight,
            offset=offset,
            fit_intercept=fit_intercept,
            init=null.params,
        )

    size = max(_BATCH_CELLS // len(columns), 1)
    with float64_scope():
        batches = [
            to_numpy(jax.vmap(test)(np.asarray(columns[:, first : first + size].T, np.float64)))
            for first in range(0, columns.shape[1], size)
        ]
    joined = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return WaldTest._make([*(each[..., -1] for each in joined[:4]), *joined[4:]])

"""`infer`: coefficients with their standard errors, intervals and p-values."""

from collections.abc import Mapping
from typing import Any

from jaxlogreg.inference.estimation import estimate_firth, estimate_mle
from jaxlogreg.inference.results.table import Inference
from jaxlogreg.inference.sample import read_sample
from jaxlogreg.inputs.matrices import require_finite_cells
from jaxlogreg.model.arrays import host_scope

_METHODS = {"mle": estimate_mle, "firth": estimate_firth}


def infer(
    X: Any,
    y: Any,
    method: str = "mle",
    *,
    trials: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    fit_intercept: bool = True,
    covariance: str | None = None,
    clusters: Any = None,
    adjust_clusters: bool = True,
    baselines: Mapping[str, Any] | None = None,
) -> Inference:
    """Fit without a penalty, in float64, and say how certain each coefficient is.

    Args:
        X: Shape ``(rows, features)``: an array, a sparse matrix, a data frame or `Columns`. A
            table's text becomes indicators, and its incomplete rows are left out.
        y: Shape ``(rows,)``: labels of any type or, with ``trials``, counts of successes.
        method: "mle" for maximum likelihood, or "firth" for Firth's correction of two classes.
        trials: Each row's number of trials, or one number for all.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits: shape ``(rows,)``, or ``(rows, classes)`` for more than two.
        fit_intercept: If false, there is no term for the intercept.
        covariance: "model" for the inverse information, "robust" for the HC0 sandwich, or
            "cluster". The default is "cluster" if there are ``clusters``, and else "model".
        clusters: Shape ``(rows,)``: labels of the groups within which rows may be correlated.
        adjust_clusters: Multiply the covariance of G clusters by G / (G - 1).
        baselines: For categorical columns, the level to compare with; by default, the first.

    Raises:
        SeparationError: No finite maximum-likelihood estimate exists.
        ConvergenceError: One exists, but it was not reached.
        ValueError: An argument is out of range, or an array has a missing value.

    >>> table = infer([[0], [0], [0], [1], [1], [1]], ["no", "no", "yes", "no", "yes", "yes"])
    >>> print(table.odds_ratio.round(3), table.std_err.round(3))
    [0.5 4. ] [1.225 1.732]
    """
    if method not in _METHODS:
        raise ValueError(f"method must be 'mle' or 'firth', not {method!r}")
    covariance = covariance or ("model" if clusters is None else "cluster")
    if covariance not in ("model", "robust", "cluster"):
        raise ValueError(f"covariance must be 'model', 'robust' or 'cluster', not {covariance!r}")
    if (covariance == "cluster") != (clusters is not None):
        raise ValueError("covariance='cluster' needs clusters, and no other covariance takes them")
    if method == "firth" and covariance != "model":
        raise ValueError("Firth's method has no robust or clustered covariance; use method='mle'")
    arguments = {"y": y, "trials": trials, "sample_weight": sample_weight}
    arguments |= {"offset": offset, "clusters": clusters}
    sample, given = read_sample(X, arguments, bool(fit_intercept), baselines or {})
    if method == "firth" and sample.n_classes > 2:
        raise ValueError(f"Firth's method takes two classes, but y has {sample.n_classes}")
    with host_scope():
        try:
            estimate = _METHODS[method](sample)
        except ValueError:
            require_finite_cells(given.X, sample.columns, given.weight)
            raise
        return Inference(estimate, covariance, adjust_clusters)

"""The objective and the folds, in float64 and with no code from any entrant."""

from typing import TypeAlias

import numpy as np
from scipy.special import logsumexp
from sklearn.model_selection import StratifiedKFold
from workloads import FOLDS, Workload

Coefficients: TypeAlias = tuple[np.ndarray, np.ndarray]
"""``coef`` and ``intercept``. A path's have shapes (folds, alphas, features), (folds, alphas)."""


def folds(work: Workload) -> list[tuple[Workload, Workload]]:
    """Return the training and held-out rows of each fold, as ``cv=FOLDS`` divides them."""
    splits = StratifiedKFold(FOLDS).split(work.X, work.y)
    return [tuple(work._replace(X=work.X[rows], y=work.y[rows]) for rows in s) for s in splits]


def path_losses(work: Workload, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """Return the summed log loss of each of several two-class models."""
    margins = (work.X @ coef.T + intercept) * (2 * work.y - 1)[:, None]
    return np.sum(np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0), axis=0)


def objective(work: Workload, coefficients: Coefficients) -> np.ndarray:
    """Return the objective; for a path, that of every fold's fit at every alpha."""
    coef, intercept = (np.asarray(part, np.float64) for part in coefficients)
    penalties = work.l1_ratio * np.abs(coef) + (1 - work.l1_ratio) / 2 * coef**2
    if work.alphas is not None:
        training = [rows for rows, _ in folds(work)]
        losses = np.array(list(map(path_losses, training, coef, intercept)))
        return losses + work.alphas * penalties.sum(axis=-1)
    scores = work.X.astype(np.float64, copy=False) @ np.atleast_2d(coef).T + intercept
    if work.n_classes == 2:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), work.y]
    return losses.sum() + work.alpha * penalties.sum()


def allowed_gap(work: Workload) -> float:
    """Return the relative gap that every entrant must reach."""
    return 1e-6 if work.X.dtype == np.float32 else 1e-8


def unpack_paths(paths: np.ndarray) -> Coefficients:
    """Split the ``coefs_paths_`` of a two-class ``LogisticRegressionCV`` with one L1 share."""
    return paths[:, 0, :, 0, :-1], paths[:, 0, :, 0, -1]

"""`cross_validate`: choose ``alpha`` by the log loss of held-out rows."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.alpha_grid import alpha_grid, host_data
from jaxlogreg.fitting.folds import Fold, check_folds, held_out_log_loss, stratified_folds
from jaxlogreg.fitting.path import solve_path
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data, as_array
from jaxlogreg.model.params import Params, class_shape

_TIE = 1e-12


class CrossValidation(NamedTuple):
    """The result of `cross_validate`.

    Attributes:
        alpha: The value with the least mean log loss over the folds; of equals, the strongest.
        fit: The fit of all rows at that value.
        alphas: Shape ``(alphas,)``: the values tried.
        log_loss: Shape ``(folds, alphas)``: the weighted mean over each fold's held-out rows.
        status: Shape ``(folds, alphas)``: the number of each fit's `Status`.
        missing: Shape ``(folds, classes)``: whether a class that has weight has none among the
            fold's training rows.
    """

    alpha: float
    fit: Fit
    alphas: Array
    log_loss: Array
    status: Array
    missing: Array


class FoldPaths(NamedTuple):
    """The fits of every fold. Arrays begin with the axes ``(folds, l1_ratios, alphas)``.

    Attributes:
        packed: Ends in ``(1 or classes, features + 1)``: the coefficients, then the intercept.
        status: The number of each fit's `Status`.
        steps: The points that each fit tried.
        log_loss: The weighted mean over the held-out rows.
        missing: Shape ``(folds, classes)``, as in `CrossValidation`.
    """

    packed: Array
    status: Array
    steps: Array
    log_loss: Array
    missing: Array

    def average(self, choices: Sequence[tuple[int, int]]) -> Params | None:
        """Average the fit chosen for each fold, over the folds that miss no class, if any."""
        complete = np.flatnonzero(~self.missing.any(axis=1)).tolist()
        if not complete:
            return None
        return unpack(np.mean([self.packed[fold][choices[fold]] for fold in complete], axis=0))


def unpack(packed: Array) -> Params:
    """Return one fit of `FoldPaths.packed` as parameters."""
    packed = packed[0] if len(packed) == 1 else packed
    return Params(packed[..., :-1], packed[..., -1])


def cross_validate(
    X: ArrayLike,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    n_classes: int = 2,
    l1_ratio: float = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    *,
    folds: int | Iterable[tuple[ArrayLike, ArrayLike]] = 5,
    seed: int = 0,
    tol: float | None = None,
    max_steps: int = 2000,
) -> CrossValidation:
    """Fit a path on each fold, choose ``alpha`` by held-out log loss, and fit all rows with it.

    The data must be concrete, and the answer is in NumPy. Probabilities are clipped at 2e-16, so
    every loss is finite. Other arguments are those of `solve`.

    Args:
        X: Shape ``(rows, features)``, dense or sparse.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        alphas: The values to try, or how many to take from `alpha_grid`. None leaves both to it.
        n_classes: The number of classes.
        l1_ratio: The L1 share of the penalty.
        sample_weight: Shape ``(rows,)``. It weighs held-out rows too.
        offset: Added to the logits, and shaped like them.
        fit_intercept: If false, the intercept is 0.
        folds: A number of shuffled, stratified folds, or pairs of training and held-out rows.
        seed: Decides the shuffle.
        tol: The error allowed in any fitted probability.
        max_steps: The most points to try in one fit.

    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> result = cross_validate(X, X[:, 0] > 0, [100.0, 1.0])
    >>> print(result.alpha, result.fit.status, result.log_loss.shape)
    1.0 converged (5, 2)
    """
    data = host_data(X, y, n_classes, sample_weight, offset)
    if isinstance(folds, Iterable):
        splits = check_folds("folds", folds, data)
    else:
        splits = stratified_folds(data, folds, seed)
    grid = choose_alphas(alphas, data, n_classes, [l1_ratio], fit_intercept)
    settings: dict[str, Any] = {"fit_intercept": fit_intercept, "tol": tol, "max_steps": max_steps}
    paths = fit_folds(data, n_classes, splits, [l1_ratio], grid, **settings)
    best = choose_best(-paths.log_loss.mean(axis=0), grid)
    alpha, init = float(grid[best[1]]), paths.average([best] * len(splits))
    fit = solve(
        data.X, data.y, n_classes, alpha, l1_ratio, data.weight, data.offset, init=init, **settings
    )
    return CrossValidation(
        alpha, fit, grid, paths.log_loss[:, 0], paths.status[:, 0], paths.missing
    )


def choose_alphas(
    alphas: Any, data: Data, n_classes: int, l1_ratios: Sequence[float], fit_intercept: bool
) -> Array:
    """Return the values given, or `alpha_grid`'s if ``alphas`` is their number or None."""
    if alphas is None or isinstance(alphas, int | np.integer):
        ratios, count = np.array(l1_ratios), None if alphas is None else int(alphas)
        return alpha_grid(
            data.X, data.y, n_classes, ratios, data.weight, fit_intercept, n_alphas=count
        )
    grid = np.array(as_array("alphas", alphas), np.float64)
    if grid.ndim != 1 or not grid.size or not np.all(np.isfinite(grid) & (grid >= 0)):
        raise ValueError(
            f"alphas must be a count, or a list of finite numbers of at least 0, not {alphas!r}"
        )
    return grid


def fit_folds(
    data: Data,
    n_classes: int,
    folds: Sequence[Fold],
    l1_ratios: Sequence[float],
    alphas: Array,
    **settings: Any,
) -> FoldPaths:
    """Fit and score a path for each fold and ratio. ``settings`` go to `solve_path`."""
    shape = (len(folds), len(l1_ratios), len(alphas))
    rows_of_coef = class_shape(n_classes) or (1,)
    paths = FoldPaths(
        np.empty((*shape, *rows_of_coef, data.X.shape[1] + 1)),
        np.empty(shape, np.int32),
        np.empty(shape, np.int32),
        np.empty(shape),
        np.empty((len(folds), n_classes), bool),
    )
    present = _has_weight(data.y, data.weight, n_classes)
    for number, fold in enumerate(folds):
        weight = fold.training_weight(data)
        paths.missing[number] = present & ~_has_weight(data.y, weight, n_classes)
        for place, ratio in enumerate(l1_ratios):
            fit = solve_path(
                data.X, data.y, alphas, n_classes, ratio, weight, data.offset, **settings
            )
            packed = paths.packed[number, place]
            packed[..., :-1] = fit.params.coef.reshape(packed[..., :-1].shape)
            packed[..., -1] = fit.params.intercept.reshape(packed.shape[:-1])
            paths.status[number, place], paths.steps[number, place] = fit.status, fit.steps
            paths.log_loss[number, place] = held_out_log_loss(fit.params, data, fold.test)
    return paths


def _has_weight(y: Array, weight: Array | None, n_classes: int) -> Array:
    y = y if weight is None else y[weight > 0]
    if n_classes == 2:
        return np.array([y.min() < 1, y.max() > 0])
    return np.bincount(y.astype(int), minlength=n_classes) > 0


def choose_best(scores: Array, alphas: Array) -> tuple[int, int]:
    """Return the place of the highest of ``(l1_ratios, alphas)`` scores, which NaN never is.

    Of scores that are equal up to rounding, the strongest penalty wins: it is the simplest model.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    tied = np.isclose(scores, scores.max(), rtol=_TIE, atol=0)
    ratio, alpha = np.unravel_index(np.argmax(np.where(tied, alphas, -1)), scores.shape)
    return int(ratio), int(alpha)

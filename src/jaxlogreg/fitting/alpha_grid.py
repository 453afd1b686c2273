"""`alpha_grid`: strengths of the penalty that are worth trying on some data."""

import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.moments import Moments, host_moments
from jaxlogreg.model.arrays import Array, is_traced
from jaxlogreg.model.data import Data, check_count, check_data, check_matrix, check_number
from jaxlogreg.model.params import class_shape
from jaxlogreg.model.sparse import is_sparse, to_scipy

_STRONGEST_RIDGE = 30  # Times the loss's whole curvature, which then hardly matters.
_WEAKEST_RIDGE = 1e-4  # Times one row's squared length, with every column in the small unit.
_WEAKEST_LASSO = 1e-2  # Times the small unit.
_WIDE_LASSO = 10  # Times that, for wide data.
_SMALL_UNIT_QUANTILE = 0.05
_VALUES_PER_DECADE, _FEWEST_VALUES, _MOST_VALUES = 3, 20, 60
_BLOCK_CELLS = 1 << 18


def alpha_grid(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int = 2,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    *,
    n_alphas: int | None = None,
) -> Array:
    """Return values of ``alpha`` that suit the data's size and units, falling by a constant factor.

    With an L1 penalty the first is the least that makes every coefficient 0; without, it leaves the
    model close to that. The last is too weak to hold back the columns that have the smallest units.

    Args:
        X: Shape ``(rows, features)``, dense or sparse. It cannot be traced.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes.
        l1_ratio: The L1 share of the penalty, or several shares that one grid must serve.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        fit_intercept: Whether the fits will have an intercept.
        n_alphas: The number of values. By default 3 to a factor of ten, from 20 to 60 in all.

    >>> alpha_grid([[1.0], [2.0], [3.0], [4.0]], [0, 0, 1, 1], l1_ratio=1, n_alphas=3).round(3)
    array([2.  , 0.2 , 0.02])
    """
    data = host_data(X, y, n_classes, sample_weight, None)
    ratios = [check_number("l1_ratio", ratio, upper=1) for ratio in np.ravel(l1_ratio)]
    if not ratios:
        raise ValueError("l1_ratio is empty")
    with np.errstate(all="ignore"):  # The fit reports a column that is not finite.
        ends = _ends(data, n_classes, np.array(ratios), bool(fit_intercept))
    strongest, weakest = np.clip(ends, 1e-300, 1e300)
    if n_alphas is None:
        decades = np.log10(strongest) - np.log10(weakest)
        n_alphas = int(np.clip(round(_VALUES_PER_DECADE * decades), _FEWEST_VALUES, _MOST_VALUES))
    if check_count("n_alphas", n_alphas, least=1) == 1:
        return np.array([np.sqrt(strongest) * np.sqrt(weakest)])
    return np.geomspace(strongest, weakest, n_alphas)


def host_data(
    X: ArrayLike, y: ArrayLike, n_classes: int, weight: ArrayLike | None, offset: ArrayLike | None
) -> Data:
    """Check labelled rows, and return them in NumPy arrays, with a sparse X as a canonical CSR."""
    classes = class_shape(check_count("n_classes", n_classes, least=2))
    data = check_data(check_matrix(X, sparse=True), y, weight, offset, classes)
    if is_traced(data):
        raise TypeError("cross-validation needs concrete data, so call it outside jit and vmap")
    others = (None if column is None else np.asarray(column) for column in data[1:])
    return Data(to_scipy(data.X) if is_sparse(data.X) else np.asarray(data.X), *others)


def _ends(data: Data, n_classes: int, ratios: Array, fit_intercept: bool) -> tuple[float, float]:
    """Return the strongest and the weakest value that any of the ratios needs."""
    classes = host_moments(data, n_classes)
    whole = classes.merge()
    spread = whole.variance if fit_intercept else whole.variance + whole.mean**2
    usable = np.isfinite(spread) & (spread > 0)
    if not usable.any():
        return 1e4, 1e-4  # No value is better than another.
    weight = np.ones(len(data.y)) if data.weight is None else data.weight.astype(np.float64)
    # A rare indicator has a small variance, but its coefficient is of the usual size.
    filled = _filled_share(data.X, weight)[usable]
    unit = np.quantile(spread[usable] / filled, _SMALL_UNIT_QUANTILE, method="lower") ** 0.5
    row_weight = min(1, weight.max())

    prior = classes.count / whole.count if fit_intercept else np.full(n_classes, 1 / n_classes)
    curvature = whole.count * max(np.max(prior * (1 - prior)), 1e-12) * spread[usable].sum()
    slope = _null_slopes(classes, whole, prior, fit_intercept)[usable].max()
    # The margin keeps rounding from letting one coefficient in.
    zeroing = slope * (1 + 1e-9) / ratios
    strongest = np.where((ratios > 0) & (slope > 0), zeroing, _STRONGEST_RIDGE * curvature)
    # With as many columns as rows, the weakest L1 fits only learn the noise, and take longest.
    width = np.clip(_WIDE_LASSO * len(filled) * row_weight / whole.count, 1, _WIDE_LASSO)
    lasso, ridge = _WEAKEST_LASSO * width * unit, _WEAKEST_RIDGE * unit**2 * filled.sum()
    weakest = row_weight * np.fmin(lasso / ratios, ridge / (1 - ratios))
    return strongest.max(), np.minimum(weakest, strongest / 100).min()


def _null_slopes(classes: Moments, whole: Moments, prior: Array, fit_intercept: bool) -> Array:
    """Return the size of each column's steepest gradient, where every coefficient is 0."""
    count = classes.count[:, None]
    slopes = np.where(count > 0, count * (classes.mean - whole.mean), 0)
    if not fit_intercept:
        slopes += (count - whole.count * prior[:, None]) * whole.mean
    return np.abs(slopes).max(axis=0)


def _filled_share(X: Array, weight: Array) -> Array:
    """Return the share of the weight that lies in cells other than 0, for each column."""
    share = weight / weight.sum()
    if is_sparse(X):
        cells = np.repeat(share, np.diff(X.indptr)) * (X.data != 0)
        return np.bincount(X.indices, cells, X.shape[1])
    size = max(_BLOCK_CELLS // X.shape[1], 1)
    return sum(share[at : at + size] @ (X[at : at + size] != 0) for at in range(0, len(X), size))

"""The logits of naive Bayes on NumPy rows, from two matrix products.

Multiplying out the squares is many times faster in NumPy than `naive_bayes_scores`, but it
subtracts large numbers when a row is far from the data. Such rows are found, and passed to it.
"""

from collections.abc import Callable

import numpy as np

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.naive_bayes import NaiveBayes, log_heights, naive_bayes_scores

# A row among its class adds about 1 to the sums for each column. Sums may be this much larger.
_ALLOWED_CANCELLATION = 256
_NEAR_TIE = 1e-9


def naive_bayes_scorer(model: NaiveBayes) -> Callable[[Array], Array]:
    """Return `naive_bayes_scores` for a float64 NumPy model, as a function of the rows."""
    mean, variance = model.mean, model.variance
    n_classes, n_features = mean.shape
    # About the narrowest class's mean, a column that is constant in that class adds nothing.
    centre = mean[0] if variance.ndim == 1 else mean[variance.argmin(0), np.arange(n_features)]
    means, precision = mean - centre, np.atleast_2d(0.5 / variance)
    slopes = 2 * means * precision
    constants = np.vecdot(means, slopes)[:, None] / 2
    heights = log_heights(model)[:, None]
    limit = _ALLOWED_CANCELLATION * (n_features + 16.0)

    def scores_of(X: Array) -> Array:
        if X.ndim == 1:
            return scores_of(X[None])[0]
        centred = X - centre
        joint = slopes @ centred.T + heights
        sums = precision @ np.square(centred, out=centred).T + constants
        joint -= sums
        shortfall = joint.max(axis=0) - joint
        scores = joint[1] - joint[0] if n_classes == 2 else (0.0 - shortfall).T
        accurate = shortfall > _NEAR_TIE  # Never so for the likeliest class.
        if not sums.max(initial=0) < limit / 2:
            sums += np.where(shortfall == 0, sums, 0).max(axis=0)
            accurate &= sums < limit * (1 + shortfall)
        if np.count_nonzero(accurate) < len(X) * (n_classes - 1):
            doubtful = accurate.sum(axis=0) < n_classes - 1
            scores[doubtful] = naive_bayes_scores(model, X[doubtful].astype(np.float64))
        return scores

    return scores_of

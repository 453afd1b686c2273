"""Time Gaussian naive Bayes beside scikit-learn's, from NumPy arrays in to NumPy arrays out."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from race import alternate
from sklearn.naive_bayes import GaussianNB

import jaxlogreg as jlr

_ROWS, _COLUMNS = 1_000_000, 50


def _draw(seed: int, n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw two overlapping classes, whose means and variances differ a little in every column."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    X = rng.standard_normal((n_rows, n_features))
    X *= rng.lognormal(0, 0.1, (2, n_features))[y]
    X += rng.normal(0, 0.1, (2, n_features))[y]
    return X, y


def compare(
    seed: int, repeats: int, rows: float = 1.0, columns: float = 1.0
) -> Iterator[tuple[str, float, float]]:
    """Yield each case's description, our seconds and scikit-learn's, once both are warm."""
    X, y = _draw(seed, max(100, round(_ROWS * rows)), max(1, round(_COLUMNS * columns)))
    fits = [partial(jlr.fit_naive_bayes, X, y), lambda: GaussianNB(var_smoothing=0).fit(X, y)]
    model, peer = (fit() for fit in fits)
    predictions = [partial(jlr.predict_proba, model, X), partial(peer.predict_proba, X)]
    ours, theirs = (predict() for predict in predictions)
    np.testing.assert_allclose(ours, theirs[:, 1], rtol=0, atol=1e-10)
    shape = "{:,} x {}".format(*X.shape)
    yield (f"naive Bayes fit, {shape}", *alternate(fits, repeats))
    yield (f"naive Bayes predict_proba, {shape}", *alternate(predictions, repeats))

"""Users' X as a matrix for the core, and errors that name its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from jaxlogreg.inputs import frames
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import as_array
from jaxlogreg.model.sparse import is_sparse, to_scipy


def read_features(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Return X as a NumPy matrix or a canonical CSR, without reading the cells of a dense one.

    With ``reset`` the estimator learns the number and names of the columns; else they must match.
    """
    matrix = _as_matrix(estimator, X)
    n_columns = matrix.shape[1]
    is_array = isinstance(X, np.ndarray) or is_sparse(X)
    if not is_array or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    if reset:
        estimator.n_features_in_ = n_columns
    elif n_columns != (expected := getattr(estimator, "n_features_in_", n_columns)):
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input."
        )
    return matrix


def _as_matrix(estimator: Any, X: Any) -> Array:
    """Convert the usual containers directly, and leave the rest and any fault to scikit-learn."""
    if (matrix := frames.plain_matrix(X)) is not None:
        return matrix
    try:
        matrix = check_array(X, True, ensure_all_finite=False, estimator=estimator, input_name="X")
        return to_scipy(matrix) if is_sparse(matrix) else as_array("X", matrix)
    except (TypeError, ValueError):
        frames.require_numbers(X)
        raise


def feature_names(estimator: Any) -> Any:
    """Return the names of the columns that an estimator was fitted on, or None."""
    return getattr(estimator, "feature_names_in_", None)


@contextmanager
def naming_bad_cells(estimator: Any, X: Array, weight: Array | None) -> Iterator[None]:
    """Where the core fails on a cell that is not finite, say which in the user's own names."""
    try:
        yield
    except ValueError:
        frames.require_finite_cells(X, feature_names(estimator), weight)
        raise

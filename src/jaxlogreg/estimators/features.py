"""Users' X as a matrix for the core, and errors that name its columns."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from sklearn.utils.validation import check_array, validate_data

from jaxlogreg.estimators.targets import read_weights
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.expansion import expanded_names
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.inputs.encoding.surprises import Surprises
from jaxlogreg.inputs.frames.reading import dtype_kinds, is_frame, read_frame, read_frame_for
from jaxlogreg.inputs.matrices import plain_matrix, require_finite_cells, require_numbers
from jaxlogreg.model.arrays import Array, is_traced
from jaxlogreg.model.data import as_array
from jaxlogreg.model.sparse import is_sparse, to_scipy
from jaxlogreg.passes.host import LARGE_BYTES
from jaxlogreg.wording import quoted


def learn_features(
    estimator: Any,
    X: Any,
    sample_weight: Any,
    *,
    penalised: bool = True,
    intercept: bool = True,
    keep_device: bool = False,
) -> Array:
    """Learn the columns' names and any encoding, and return X as a NumPy matrix or a CSR.

    With ``keep_device``, a large array on an accelerator is returned as it is.
    """
    for name in ("encoder_", "_loaded", "_order", "_booleans"):
        vars(estimator).pop(name, None)
    kinds = dtype_kinds(X) if is_frame(X) else ""
    if found := "O" in kinds and read_frame(X):
        validate_data(estimator, X, reset=True, skip_check_array=True)
        return _learn_encoding(estimator, *found, sample_weight, penalised, intercept)
    if "b" in kinds:
        estimator._booleans = tuple(str(X.columns[k]) for k, c in enumerate(kinds) if c == "b")
    return _read_numbers(estimator, X, reset=True, keep_device=keep_device)


def _learn_encoding(
    estimator: Any,
    columns: Columns,
    left_out: list[str],
    sample_weight: Any,
    penalised: bool,
    intercept: bool,
) -> Array:
    weight = read_weights(sample_weight, np.zeros((columns.n_rows, 1)))
    weight = weight if weight is not None and weight.any() else None
    encoder = learn_encoder(
        columns, weight, penalised=penalised, intercept=intercept, standardize=False
    )
    if not encoder.n_features:
        raise ValueError(f"no column of X is left to predict from: {encoder.notes[0]}")
    for note in left_out + Surprises(encoder.surprises(columns).filled).notes():
        warnings.warn(note, stacklevel=5)
    estimator.encoder_ = replace(encoder, notes=(*left_out, *encoder.notes))
    return encoder.matrix(columns)


def read_features(
    estimator: Any, X: Any, *, allow_unseen: bool = True, keep_device: bool = False
) -> Array:
    """Return new rows as the matrix that the parameters take."""
    encoder, loaded = estimator.encoder_, estimator._loaded
    if encoder is None:
        return _read_numbers(estimator, X, reset=False, keep_device=keep_device)
    columns = encoder.match(_read_columns(estimator, X))
    found = encoder.surprises(columns)
    if found.unseen and not allow_unseen:
        name, (level, *_) = next(iter(found.examples.items()))
        raise ValueError(
            f"the first batch must hold every level, but lacked {quoted(level)} in column {name!r}"
        )
    # A flagged gap is part of the model, and an unfilled one will be an error.
    unflagged = Counter({n: count for n, count in found.filled.items() if n not in encoder.flagged})
    for note in replace(found, filled=unflagged, unfilled=Counter()).notes():
        warnings.warn(note, stacklevel=5)
    return loaded.matrix(columns) if loaded and loaded.degree > 1 else encoder.matrix(columns)


def _read_columns(estimator: Any, X: Any) -> Columns:
    encoder, loaded = estimator.encoder_, estimator._loaded
    if is_frame(X):
        if not loaded or loaded.origin:  # A command's model takes columns in any order, as it does.
            validate_data(estimator, X, reset=False, skip_check_array=True)
        return read_frame_for(encoder, X)
    if encoder.factors or estimator.n_features_in_ != len(encoder.columns):
        raise ValueError(
            "X must be a pandas or polars frame with at least one row, since the model was fitted "
            f"on a table with text; it is {type(X).__name__}"
        )
    matrix = _as_matrix(estimator, X)
    _require_width(estimator, matrix.shape[1])
    if is_sparse(matrix):  # Only a dense matrix has its gaps filled.
        require_finite_cells(matrix, encoder.numeric)
    return Columns(encoder.numeric, matrix, [], encoder.dates)


def read_offset(name: str, X: Any) -> Array:
    """Return the column of a frame that a model from a command adds to its logits."""
    if not is_frame(X):
        raise ValueError(f"X must be a pandas or polars frame with the offset, the column {name!r}")
    encoder = Encoder((name,))
    offset = encoder.matrix(read_frame_for(encoder, X))
    require_finite_cells(offset, [name])
    return offset[:, 0]


def _read_numbers(estimator: Any, X: Any, *, reset: bool, keep_device: bool) -> Array:
    """Return X as a NumPy matrix or a canonical CSR, without reading the cells of a dense one.

    With ``reset`` the estimator learns the number and names of the columns; else they must match.
    """
    matrix = X if keep_device and is_large_on_accelerator(X) else _as_matrix(estimator, X)
    n_columns = matrix.shape[1]
    is_array = isinstance(X, np.ndarray) or is_sparse(X)
    if not is_array or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    if reset:
        estimator.n_features_in_ = n_columns
    _require_width(estimator, n_columns)
    return matrix


def is_large_on_accelerator(X: Any) -> bool:
    """Tell whether X is a matrix that is better left where it is. A CPU fits a small one sooner."""
    if isinstance(X, np.ndarray) or not isinstance(X, jax.Array) or is_traced(X):
        return False
    is_large = X.ndim == 2 and X.dtype in (np.float32, np.float64) and X.nbytes >= LARGE_BYTES
    return is_large and any(device.platform != "cpu" for device in X.devices())


def _require_width(estimator: Any, n_columns: int) -> None:
    if n_columns != (expected := getattr(estimator, "n_features_in_", n_columns)):
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input."
        )


def _as_matrix(estimator: Any, X: Any) -> Array:
    """Convert the usual containers directly, and leave the rest and any fault to scikit-learn."""
    if (matrix := plain_matrix(X)) is not None:
        return matrix
    try:
        matrix = check_array(X, True, ensure_all_finite=False, estimator=estimator, input_name="X")
        return to_scipy(matrix) if is_sparse(matrix) else as_array("X", matrix)
    except (TypeError, ValueError):
        require_numbers(X)
        raise


def feature_names(estimator: Any) -> Any:
    """Return the names of the columns of the matrix that the parameters take, or None."""
    if estimator.encoder_ is None:
        return getattr(estimator, "feature_names_in_", None)
    names, loaded = estimator.encoder_.features, estimator._loaded
    return expanded_names(names, loaded.degree, loaded.interactions) if loaded else names


@contextmanager
def naming_bad_cells(estimator: Any, X: Array, weight: Array | None) -> Iterator[None]:
    """Where the core fails on a cell that is not finite, say which in the user's own names."""
    try:
        yield
    except ValueError:
        require_finite_cells(X, feature_names(estimator), weight)
        raise

"""The arguments of `infer`, checked, as the rows that count."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.inference.incomplete import find_complete
from jaxlogreg.inputs.columns import Columns, require_room
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import Factor
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.inputs.frames.reading import is_frame, read_frame
from jaxlogreg.inputs.labels import declared_levels, number_labels
from jaxlogreg.inputs.matrices import column_names, read_matrix, require_same_order
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data, check_data, check_per_row, require
from jaxlogreg.model.params import class_shape
from jaxlogreg.model.sparse import is_sparse
from jaxlogreg.passes.host import LARGE_BYTES

MOST_COEFFICIENTS = 8192


class Sample(NamedTuple):
    """The rows that have weight.

    Attributes:
        data: Dense rows for the solver. A row's weight is its frequency times its trials.
        frequency: How many copies of each row there are.
        trials: Each row's number of trials, or None.
        clusters: Each row's cluster, numbered from 0, or None.
        classes: The labels that have weight, sorted or in the order of their declared levels.
        columns: The names of the features of a table, or None for an array.
        fit_intercept: Whether the model has an intercept.
        encoder: How a table became the features, with notes on the rows and columns left out.
    """

    data: Data
    frequency: Array
    trials: Array | None
    clusters: Array | None
    classes: Array
    columns: list[str] | None
    fit_intercept: bool
    encoder: Encoder | None = None

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.classes)

    @property
    def column_labels(self) -> list[str]:
        """The columns' names, or x0, x1 and so on."""
        return self.columns or [f"x{column}" for column in range(self.data.X.shape[1])]


def dense_matrix(X: Any) -> Array:
    """Return an array, a frame or a sparse matrix as a NumPy matrix."""
    matrix = read_matrix(X)
    if not is_sparse(matrix):
        return matrix
    n_rows, n_columns = matrix.shape
    require_room(n_rows, n_columns, "inference needs dense columns, so use fewer rows or columns")
    return matrix.toarray()


def _as_columns(X: Any) -> tuple[Columns | None, list[str]]:
    """Return a table's columns and notes on those left out, or None for an array."""
    if isinstance(X, Columns):
        return X, []
    if not is_frame(X):
        return None, []
    return read_frame(X) or (Columns(column_names(X) or [], read_matrix(X), []), [])


def read_sample(
    X: Any, arguments: dict[str, Any], fit_intercept: bool, baselines: Mapping[str, Any]
) -> tuple[Sample, Data]:
    """Return the sample, and all rows as they were given. The cells of an array are not read.

    ``arguments`` holds y, trials, sample_weight, offset and clusters, in that order.
    """
    require_same_order(X=X, **arguments)
    (columns, notes), encoder = _as_columns(X), None
    if columns is None:
        if baselines:
            raise ValueError("baselines needs X to be a data frame with categorical columns")
        matrix, complete = dense_matrix(X), np.array(True)
    else:
        complete, arguments, of_rows = find_complete(columns, arguments)
        notes += of_rows
        for note in notes if is_frame(X) else ():
            warnings.warn(note, stacklevel=3)
        matrix = np.zeros((columns.n_rows, 1))  # A stand-in, until the levels are known.
    y, trials, weight, offset, clusters = arguments.values()
    blank = np.zeros(len(matrix), bool)
    frequency = check_data(matrix, blank, weight, None, ()).weight
    frequency = np.ones(len(matrix)) if frequency is None else np.array(frequency, np.float64)
    frequency *= complete
    if not frequency.any():
        raise ValueError("no row that has weight is complete")
    if trials is None:
        weight = frequency
        classes, y, present = _read_classes(y, matrix, weight)
    else:
        y, trials = _read_counts(y, trials, matrix)
        weight, classes, present = frequency * trials, np.arange(2), np.ones(2, bool)
        if not weight.any():
            raise ValueError("trials is 0 in every row that has weight")
    if columns is None:
        _require_size(matrix.shape[1], fit_intercept, int(present.sum()))
    else:
        encoder = _learn(columns, weight, fit_intercept, baselines, notes)
        _require_size(encoder.n_features, fit_intercept, int(present.sum()), encoder.factors)
        dtype = np.float64 if encoder.factors else columns.numbers.dtype
        matrix = encoder.matrix(columns, sparse=False, dtype=dtype)
    if offset is not None:
        offset = check_data(matrix, blank, None, offset, class_shape(len(classes))).offset
        offset = np.array(offset, np.float64)
        if len(classes) > 2:
            offset = offset[:, present]
            offset = offset[:, 1] - offset[:, 0] if present.sum() == 2 else offset

    rows = slice(None) if weight.all() else np.flatnonzero(weight)
    # Later results read the rows again, so a small X is shielded from the caller's changes.
    kept = np.array(matrix[rows], np.float64) if matrix.nbytes < LARGE_BYTES else matrix[rows]
    if clusters is not None:
        clusters = check_per_row(
            "clusters", number_labels(clusters, "clusters")[1], y.shape, matrix
        )
        clusters = np.unique(clusters[rows], return_inverse=True)[1]
        if not clusters.any():
            raise ValueError("clusters has only one value, and clustered errors need at least two")
    sample = Sample(
        Data(kept, y[rows], weight[rows], None if offset is None else offset[rows]),
        frequency[rows],
        None if trials is None else trials[rows],
        clusters,
        classes[present],
        encoder.features if encoder else column_names(X),
        fit_intercept,
        encoder,
    )
    return sample, Data(matrix, y, weight)


def _learn(
    columns: Columns, weight: Array, intercept: bool, baselines: Mapping[str, Any], notes: list[str]
) -> Encoder:
    """Return the encoder of the rows that count, with ``notes`` before its own."""
    plain = {"penalised": False, "fill": False, "standardize": False}
    encoder = learn_encoder(columns, weight, intercept=intercept, baselines=baselines, **plain)
    if encoder.factors and not encoder.n_features:
        raise ValueError(f"no column of X is left to predict from: {encoder.notes[-1]}")
    return replace(encoder, notes=(*notes, *encoder.notes))


def _require_size(
    width: int, fit_intercept: bool, n_classes: int, factors: tuple[Factor, ...] = ()
) -> None:
    n_coefficients = (width + fit_intercept) * (n_classes - 1)
    if not 0 < n_coefficients <= MOST_COEFFICIENTS:
        widest = max(factors, key=lambda factor: factor.width, default=None)
        cause = f"; column {widest.name!r} has {len(widest.levels):,} levels" if widest else ""
        raise ValueError(
            f"{width:,} columns and {n_classes:,} classes make {n_coefficients:,} "
            f"coefficients, and infer takes from 1 to {MOST_COEFFICIENTS:,}{cause}"
        )


def _read_classes(y: Any, X: Array, weight: Array) -> tuple[Array, Array, Array]:
    """Return all classes, each row's number among those that have weight, and which those are."""
    classes, codes = number_labels(y)
    check_per_row("y", codes, X.shape[:1], X)
    if classes.dtype.kind == "c" or (classes.dtype.kind == "f" and np.any(classes % 1)):
        raise ValueError(
            "y is continuous, but must hold classes; for proportions, give the counts of "
            "successes as y, and trials"
        )
    if levels := declared_levels(y):
        order = np.argsort([levels.index(label) for label in classes])
        classes, codes = classes[order], np.argsort(order)[codes]
    present = np.bincount(codes, weight) > 0
    if present.sum() < 2:
        raise ValueError(
            f"y has only one class with any weight, {classes[present].tolist()[0]!r}; "
            "a fit needs at least 2 classes"
        )
    return classes, (np.cumsum(present) - 1)[codes], present


def _read_counts(y: Any, trials: Any, X: Array) -> tuple[Array, Array]:
    """Return each row's share of successes, and its trials."""
    counts = []
    for name, given in (
        ("y", y),
        ("trials", np.full(len(X), trials) if not np.ndim(trials) else trials),
    ):
        values = np.asarray(check_per_row(name, given, X.shape[:1], X), np.float64)
        whole = np.isfinite(values) & np.isclose(values, values.round(), rtol=1e-12, atol=1e-7)
        require(name, values, whole & (values >= 0), "a count: a whole number of at least 0")
        counts.append(values.round())
    successes, trials = counts
    require("y", successes, successes <= trials, "at most trials")
    return successes / np.maximum(trials, 1), trials

"""Read the rows at which a fitted model is asked for probabilities or effects."""

import warnings
from typing import Any

import numpy as np

from jaxlogreg.inference.sample import Sample, dense_matrix
from jaxlogreg.inputs.columns import Columns
from jaxlogreg.inputs.frames.reading import is_frame, read_frame_for
from jaxlogreg.inputs.matrices import column_names, require_finite_cells, require_same_order
from jaxlogreg.model.data import Data, check_offset
from jaxlogreg.model.params import class_shape
from jaxlogreg.wording import listed, per_column, quoted


def read_new_rows(sample: Sample, X: Any, offset: Any, fate: str) -> Data:
    """Return rows with no labels, and weight 0 for those of a table that the model cannot place.

    ``fate`` ends the warning about those. An array holds the features, indicators included.
    """
    require_same_order(X=X, offset=offset)
    encoder = sample.encoder
    if encoder and (isinstance(X, Columns) or is_frame(X)):
        columns = encoder.match(X if isinstance(X, Columns) else read_frame_for(encoder, X))
        matrix, names = encoder.matrix(columns, sparse=False), sample.columns
        if (unknown := encoder.unknown_rows(columns)).any():
            found = encoder.surprises(columns)
            causes = [f"missing values: {per_column(found.unfilled)}"] * bool(found.unfilled)
            causes += [
                f"unseen levels of {quoted(name)}: {listed(map(quoted, levels))}"
                for name, levels in found.examples.items()
            ]
            message = f"{unknown.sum():,} of {len(unknown):,} rows {fate} ({'; '.join(causes)})"
            warnings.warn(message, stacklevel=3)
            matrix = np.where(unknown[:, None], sample.data.X[0], matrix)
    else:
        matrix, names = dense_matrix(X), column_names(X)
        unknown = np.zeros(len(matrix), bool)
    if matrix.shape[1] != (expected := sample.data.X.shape[1]):
        raise ValueError(f"X has {matrix.shape[1]} columns, but the model has {expected}")
    require_finite_cells(matrix, names)
    if offset is None and sample.data.offset is not None:
        raise ValueError("the model was fitted with an offset, so new rows need one too")
    offset = check_offset(offset, matrix, class_shape(sample.n_classes))
    return Data(matrix, None, 1.0 - unknown, None if offset is None else np.asarray(offset))

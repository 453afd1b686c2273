"""Data frames as matrices, without scikit-learn."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jaxlogreg.inputs.labels import number_labels
from jaxlogreg.inputs.matrices import column_names, read_matrix, require_finite_cells

CELLS = {"dose": [1.5, 2.0, 0.0], "count": [1, None, 3], "smoker": [True, False, None]}


@pytest.mark.parametrize("frame", [pd.DataFrame(CELLS).convert_dtypes(), pl.DataFrame(CELLS)])
def test_nullable_and_boolean_columns(frame):
    X = read_matrix(frame)
    np.testing.assert_array_equal(X, [[1.5, 1, 1], [2, np.nan, 0], [0, 3, np.nan]])
    with pytest.raises(ValueError, match=r"NaN .* column 'count', row 1"):
        require_finite_cells(X, column_names(frame))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("value", ["north", datetime.datetime(2020, 1, 1)])
def test_a_column_that_is_not_numbers_is_named(library, value):
    with pytest.raises(ValueError, match="column 'bad'"):
        read_matrix(library.DataFrame({"good": [1.0], "bad": [value]}))


@pytest.mark.parametrize("series", [list, pd.Series, pd.Categorical, pl.Series])
def test_labels(series):
    classes, codes = number_labels(series(["b", "a", "b"]))
    assert (classes.tolist(), codes.tolist()) == (["a", "b"], [1, 0, 1])
    with pytest.raises(ValueError, match="row 1"):
        number_labels(series(["b", None, "a"]))

"""What the estimators take as X and y, and what they say about bad input."""

import enum
import tracemalloc

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from jax.experimental import sparse as jsparse
from sklearn.exceptions import DataConversionWarning, NotFittedError
from support.cases import RIDGE, TINY_X, TINY_Y, A, B, synthetic

from jaxlogreg import GaussianNB, LogisticRegression, LogisticRegressionCV

FRAME = pd.DataFrame({"a": A, "b": B})
Colour = enum.Enum("Colour", ["BLUE", "RED"])


@pytest.fixture(params=["logistic", "cv", "naive_bayes"])
def model(request):
    kinds = {"logistic": LogisticRegression(), "naive_bayes": GaussianNB()}
    return kinds.get(request.param, LogisticRegressionCV(alphas=2, cv=2))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "object": lambda X: X.astype(object),
    "jax": jnp.asarray,
    "bcoo": jsparse.BCOO.fromdense,
    "lil": sp.lil_matrix,
    "integer coo": lambda X: sp.coo_array(X.astype(int)),
    "pandas": lambda X: pd.DataFrame(X, columns=["a", "b"]),
    "nullable": lambda _: pd.DataFrame({"a": pd.array(A, "Int64"), "b": pd.array(B == 1)}),
    "mixed pandas": lambda _: pd.DataFrame({"a": A, "b": B == 1}),
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "polars": lambda _: pl.DataFrame({"a": A.astype(int), "b": B == 1}),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_one_answer(model, kind):
    expected = model.fit(TINY_X, TINY_Y).predict_proba(TINY_X)
    X = CONTAINERS[kind](TINY_X)
    found = model.fit(X, TINY_Y).predict_proba(X)
    assert type(found) is np.ndarray
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_a_large_matrix_is_not_copied(tmp_path):
    X, y = synthetic(0, 110_000, 80)
    np.save(tmp_path / "X.npy", np.asfortranarray(X, np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    LogisticRegression().fit(X, y)
    tracemalloc.start()
    try:
        LogisticRegression().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes * 0.6
    finally:
        tracemalloc.stop()


WORDS = np.array(["no", "yes"])[TINY_Y]


@pytest.mark.parametrize(
    ("y", "classes", "kind"),
    [
        (2 * TINY_Y - 1, [-1, 1], "i"),
        (TINY_Y.astype(np.uint8) + 7, [7, 8], "u"),
        (TINY_Y * 2.0, [0, 2], "f"),
        (TINY_Y == 1, [False, True], "b"),
        (jnp.asarray(TINY_Y), [0, 1], "i"),
        (WORDS.tolist(), ["no", "yes"], "U"),
        (WORDS.astype(bytes), [b"no", b"yes"], "S"),
        (pd.Series(TINY_Y == 1, dtype="boolean"), [False, True], "b"),
        (pd.Series(TINY_Y, dtype="Int64"), [0, 1], "i"),
        (pd.Series(TINY_Y, dtype=object), [0, 1], "i"),
        (pd.Series(WORDS, dtype="string"), ["no", "yes"], "O"),
        (pd.Series(pd.Categorical(WORDS, ["yes", "unused", "no"])), ["no", "yes"], "O"),
        (pl.Series(TINY_Y == 1), [False, True], "b"),
        (pl.Series(WORDS, dtype=pl.Categorical), ["no", "yes"], "OU"),
        ([list(Colour)[label] for label in TINY_Y], list(Colour), "O"),
    ],
)
def test_labels_come_back_in_their_type(y, classes, kind):
    model = LogisticRegression().fit(TINY_X, y)
    np.testing.assert_allclose(model.coef_[0], RIDGE[0], rtol=1e-5)
    predicted = model.predict([[0, 0], [20, 0]])
    assert predicted.tolist() == model.classes_.tolist() == classes
    assert predicted.dtype.kind in kind


def test_a_column_of_labels_is_flattened(model):
    with pytest.warns(DataConversionWarning):
        assert model.fit(TINY_X, TINY_Y[:, None]).predict(TINY_X).shape == (10,)


@pytest.mark.parametrize(
    "y",
    [
        [*TINY_Y[:9], np.nan],
        [*TINY_Y[:9], None],
        [*WORDS[:9].tolist(), np.nan],
        pd.Series([*(TINY_Y[:9] == 1), None], dtype="boolean"),
        pd.Series([*WORDS[:9], None], dtype="string"),
        pd.Series([*WORDS[:9], None], dtype="category"),
        pl.Series([*WORDS[:9].tolist(), None]),
        np.ma.masked_array(TINY_Y, np.arange(10) == 9),
    ],
)
def test_a_missing_label_is_not_a_class(y):
    with pytest.raises(ValueError, match=r"y contains NaN.*row 9"):
        LogisticRegression().fit(TINY_X, y)


@pytest.mark.parametrize(
    ("X", "y", "weight", "message"),
    [
        (TINY_X, np.ones(10), None, "only one class"),
        (TINY_X, TINY_Y, TINY_Y, "only one class among the rows that have weight"),
        (TINY_X, A / 3, None, "continuous"),
        (TINY_X, [*"ababababa", 1], None, "mixes labels"),
        (TINY_X, TINY_Y[:9], None, "X has 10 rows, but y has 9"),
        (TINY_X, TINY_X, None, r"y should be a 1d array.*\(10, 2\)"),
        (TINY_X, TINY_Y, 2 - A, r"sample_weight\[2\] is -1"),
        (TINY_X, TINY_Y, A * np.nan, r"sample_weight\[0\] is nan"),
        (TINY_X, TINY_Y, 0 * A, "weight of zero"),
        (TINY_X, TINY_Y, A[:, None], r"sample_weight has shape \(10, 1\)"),
        (TINY_X[:0], [], None, "0 sample"),
        (sp.csr_array((10, 0)), TINY_Y, None, "0 feature"),
        (A, TINY_Y, None, "Expected 2D array"),
        (np.array(1.0), TINY_Y, None, "Expected 2D array"),
        (np.c_[A, WORDS].tolist(), TINY_Y, None, "column 1 of X must hold numbers"),
        (FRAME.assign(b=[*WORDS[:9], 1]), TINY_Y, None, "column 'b' of X must hold numbers, text"),
        (FRAME.assign(b=WORDS), TINY_Y[:9], None, "X has 10 rows, but y has 9"),
        (
            FRAME.assign(b=WORDS, a=np.inf),
            TINY_Y,
            None,
            "column 'a' has a value that is not finite",
        ),
        (np.ma.masked_equal(TINY_X, 3), TINY_Y, None, "masked"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(model, X, y, weight, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weight)
    with pytest.raises(NotFittedError):
        model.predict(TINY_X)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize(
    ("kind", "column"), [("float32", "1"), ("lil", "1"), ("pandas", "'b'")], ids=str
)
def test_a_cell_that_is_not_finite_is_named(model, kind, column, value, word):
    bad = TINY_X.copy()
    bad[3, 1] = value
    good, bad = CONTAINERS[kind](TINY_X), CONTAINERS[kind](bad)
    expected = model.fit(good, TINY_Y).predict(good)
    for call in (model.predict, model.predict_proba, lambda X: model.fit(X, WORDS)):
        with pytest.raises(ValueError, match=f"X contains {word}.* column {column}, row 3"):
            call(bad)
    np.testing.assert_array_equal(model.predict(good), expected)


def test_l1_finds_a_nan_in_a_column_that_it_would_drop():
    X = np.c_[A, B / 1e6]
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN.* column 1"):
        LogisticRegression(l1_ratio=1).fit(X, TINY_Y)
    model = LogisticRegression(l1_ratio=1).fit(TINY_X, TINY_Y)
    with pytest.raises(ValueError, match=r"NaN.* column 1"):
        model.predict(X)


@pytest.mark.parametrize("dtype", ["Int64", "Float64", object])
def test_a_missing_value_in_a_frame_is_named(model, dtype):
    frame = pd.DataFrame({"b": pd.array(B == 1), "a": pd.Series(A, dtype=dtype)})
    frame.loc[3, "a"] = pd.NA
    with pytest.raises(ValueError, match="column 'a'"):
        model.fit(frame, TINY_Y)


def test_columns_are_never_taken_by_position(model):
    model.fit(FRAME, TINY_Y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict_proba(FRAME[["b", "a"]])
    with pytest.raises(ValueError, match="missing:\n- b"):
        model.predict(pl.DataFrame({"a": A}))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(TINY_X)
    assert not hasattr(model.fit(TINY_X, TINY_Y), "feature_names_in_")


@pytest.mark.parametrize(
    "labels", [[0, 1], [3, 700], [5, 2000], [-1, 1], [False, True], ["a", "b"]]
)
def test_the_score_is_the_accuracy(labels):
    X, y = synthetic(0, 80, 3)
    y = np.array(labels)[y]
    model = LogisticRegression().fit(X, y)
    assert model.classes_.tolist() == labels
    assert 0.5 < model.score(X, y) == model.score(X, y.tolist()) < 1
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.score(X, y[:1])

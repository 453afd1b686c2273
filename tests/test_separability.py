import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.cases import DATA, answers, hard_case, synthetic

import jaxlogreg as jlr
from jaxlogreg.inference.existence import alternative


def proven(X, y):
    """Return the answer, having checked its proof."""
    X, y = np.asarray(X, float), np.asarray(y, int)
    answer = jlr.check_separability(X, y)
    if answer:
        assert np.all((2 * y - 1) * (X @ answer.params.coef + answer.params.intercept) > 0)
        assert answer.point is answer.weights is None
        return True
    assert answer.params is None
    assert answer.weights.min() >= 0
    for members in (y == 0, y == 1):
        assert_allclose(answer.weights[members].sum(), 1, rtol=1e-14)
        error = answer.weights[members] @ X[members] - answer.point
        assert np.all(np.abs(error) <= 1e-13 * (answer.weights @ np.abs(X)))
    return False


def classes_apart(seed, gap):
    """Two rows of class 1 lie ``gap`` above a face of class 0, in a random orientation."""
    rng = np.random.default_rng(seed)
    n_features = rng.choice([2, 3, 8])
    bulk = rng.normal(size=(rng.choice([8, 600]), n_features))
    face = rng.normal(size=(rng.integers(1, n_features + 2), n_features))
    above = rng.dirichlet(np.ones(len(face)), size=2) @ face
    face[:, 0], above[:, 0] = 0, gap
    rotation = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
    return np.r_[bulk, face, above] @ rotation, np.r_[bulk[:, 0] > 0, np.zeros(len(face)), 1, 1]


@pytest.mark.parametrize(
    "name", [name for name, case in answers("hard_cases").items() if case["classes"] == [0, 1]]
)
def test_hard_cases(name):
    X, y, settings = hard_case(name)
    rows = slice(None) if settings["sample_weight"] is None else settings["sample_weight"] > 0
    complete = answers("hard_cases")[name]["separation"]["kind"] == "complete"
    assert proven(X[rows], y[rows]) == complete


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("wdbc", [True]),
        ("sonar", [True]),
        ("house_votes", [True]),
        ("ionosphere", [False]),
        ("spambase", [False]),
        ("adult_continuous", [False]),
        ("breast_cancer_original", [False]),
        (DATA / "pima.csv", [False]),
        ("iris", [True, False, False]),
        ("wine", [True, True, True]),
    ],
)
def test_real_data(source, expected):
    data = jlr.load_dataset(source, complete_rows=True)
    assert [proven(data.X, data.y == k) for k in range(len(expected))] == expected


@pytest.mark.parametrize("seed", range(12))
def test_tiny_gaps_and_touching_hulls_in_any_units(seed):
    for gap in (1e-3, 1e-9, 1e-12, 0):
        X, y = classes_apart(seed, gap)
        units = 10.0 ** np.random.default_rng(seed).integers(-200, 200, X.shape[1])
        assert proven(X, y) == proven(X * units, y) == (gap > 0)
        assert not proven(np.r_[X, X[:1]], np.r_[y, 1 - y[0]])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("gap", [1e-3, 0])
def test_offsets_and_useless_columns_change_nothing(seed, gap):
    X, y = classes_apart(seed, gap)
    padded = np.c_[X, X.sum(axis=1) + 1e6, X[:, 0], np.full(len(X), 0.1)]
    assert proven(X + 1.7e9, y) == proven(padded, y) == (gap > 0)


@pytest.mark.parametrize("size", [1e10, 1e30])
@pytest.mark.parametrize("seed", range(6))
def test_outliers_in_both_classes_hide_no_hyperplane(seed, size):
    X, _ = synthetic(seed, 200, 4)
    X[:6, 0] = size
    assert proven(X, X[:, 1:].sum(axis=1) > 0)
    assert proven(X, X.sum(axis=1) > 0)


def test_small_and_degenerate_inputs():
    assert proven([[1.7e9], [1.7e9 + 1e-6]], [1, 0])
    assert proven([[-1], [0], [1e-300], [1]], [0, 0, 1, 1])
    assert not proven([[0], [1], [1], [2]], [0, 0, 1, 1])
    assert not proven([[0.1, 0.2], [0.3, 0.6], [0.2, 0.4], [1, 0]], [0, 0, 1, 1])
    assert not proven(np.ones((3, 2)), [0, 1, 1])
    assert not proven(np.ones((2, 0)), [0, 1])
    assert proven([[1], [2]], [0, 0])
    assert proven([[1]], [1])


def test_more_columns_than_rows():
    X, y = synthetic(0, 12, 3000)
    assert proven(X, y)
    X[0], y[:3] = (X[1] + 3 * X[2]) / 4, [0, 1, 1]
    assert_allclose(jlr.check_separability(X, y).weights[:3], [1, 0.25, 0.75])


def test_many_rows_need_only_small_programs(monkeypatch):
    sizes, solve = [], alternative._widest_margin
    monkeypatch.setattr(alternative, "_widest_margin", lambda r: sizes.append(len(r)) or solve(r))
    X = np.random.default_rng(0).normal(size=(150_000, 10))
    y = X.sum(axis=1) > 0.5
    assert_array_equal(jlr.predict(jlr.check_separability(X, y).params, X), y)
    y[np.argmax(X.sum(axis=1))] = False
    assert not proven(X, y)
    assert sum(sizes) < len(X) / 10


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"from_signs.*y\[0\] is -1"):
        jlr.check_separability([[0], [1]], [-1, 1])
    with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
        jlr.check_separability([[0], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match="shape"):
        jlr.check_separability([[0], [1]], [0])
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(jlr.check_separability)(np.eye(2), np.arange(2))

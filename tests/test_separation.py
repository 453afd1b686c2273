"""The exact test of separation, against recorded answers and a plain linear program."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from support.cases import answers, hard_case, real_data, reference_problem, synthetic

import jaxlogreg as jlr
from jaxlogreg.inference.existence import separation
from jaxlogreg.inference.existence.separation import Separation, SeparationError, explain
from jaxlogreg.model.data import Data


def find_separation(data, n_classes, fit_intercept=True):
    """Test from nothing or, with so many parameters that this is slow, from a fit."""
    params = None
    if (1 + data.X.shape[1]) * (n_classes - 1) > 100:
        params = jlr.solve(
            data.X, data.y, n_classes, sample_weight=data.weight, fit_intercept=fit_intercept
        ).params
    return separation.find_separation(data, n_classes, fit_intercept, params)


def separable_pairs(X, y, fit_intercept=True):
    """Mark each row and rival class that can be told apart, for columns of ordinary size."""
    design, classes = np.c_[np.full(len(X), float(fit_intercept)), X], np.eye(y.max() + 1)
    rows = np.array(
        [
            np.kron(classes[own] - classes[rival], row)
            for row, own in zip(design, y, strict=True)
            for rival in np.setdiff1d(y, own)
        ]
    )
    n_rows, n_columns = rows.shape
    result = linprog(
        np.r_[np.zeros(n_columns), -np.ones(n_rows)],
        sp.hstack([-rows, sp.eye(n_rows)]),
        np.zeros(n_rows),
        bounds=[(None, None)] * n_columns + [(0, 1)] * n_rows,
    )
    return result.x[n_columns:] > 0.5


def assert_enough_and_none_spare(X, y, columns, fit_intercept=True):
    def count(some):
        return separable_pairs(X[:, list(some)], y, fit_intercept).sum()

    most = count(range(X.shape[1]))
    assert count(columns) == most
    assert all(count(set(columns) - {column}) < most for column in columns)


@pytest.mark.parametrize("name", answers("hard_cases"))
def test_hard_cases(name):
    X, y, settings = hard_case(name)
    expected = answers("hard_cases")[name]["separation"]
    found = find_separation(Data(X, y, settings["sample_weight"]), settings["n_classes"])
    if expected["kind"] == "none":
        assert found is None
    else:
        assert (found.kind, list(found.unidentified)) == (
            expected["kind"],
            expected["unidentified"],
        )
        assert_enough_and_none_spare(X, y, found.columns)


@pytest.mark.parametrize(
    ("name", "kind", "columns"),
    [
        *((name, "complete", None) for name in ("wdbc", "wine", "sonar", "optdigits")),
        ("iris", "quasi", None),
        ("ionosphere", "quasi", (0,)),
        ("endometrial", "quasi", (0,)),
        *((name, None, None) for name in ("spambase", "adult_continuous", "pima", "boston")),
    ],
)
def test_real_data(name, kind, columns):
    X, y = real_data(name)
    found = find_separation(Data(X, y), y.max() + 1)
    assert (found and found.kind) == kind
    if columns:
        assert found.columns == found.unidentified == columns


@pytest.mark.parametrize("source", ["glm", "multinomial"])
def test_data_with_a_reference_estimate_are_not_separated(source):
    for fit in answers(source).values():
        X, y, settings = reference_problem(fit)
        assert find_separation(Data(X, y, settings["sample_weight"]), settings["n_classes"]) is None


def tied_problem(seed):
    """Small whole numbers, with many rows on the boundary between classes."""
    rng = np.random.default_rng(seed)
    n_classes, n_columns = rng.choice([2, 2, 3]), rng.integers(1, 6)
    X = rng.integers(-2, 3, (rng.choice([8, 25, 150]), n_columns)).astype(float)
    X *= rng.random(X.shape) < rng.choice([0.1, 0.5, 1], n_columns)[None]
    scores = X @ rng.integers(-1, 2, (n_columns, n_classes))
    y = np.argmax(scores + rng.random(scores.shape) * rng.choice([0.5, 0.5, 3]), axis=1)
    y[:2] = y[:2] if len(set(y)) > 1 else (0, 1)
    return X, np.unique(y, return_inverse=True)[1], rng


@pytest.mark.parametrize("seed", [*range(50), 300, 542, 843])
def test_units_offsets_and_rounded_ties(seed):
    X, y, rng = tied_problem(seed)
    fit_intercept = seed % 5 > 0
    pairs, n_columns = separable_pairs(X, y, fit_intercept), X.shape[1]
    if seed % 3 == 0:  # Mixing the columns makes them nearly dependent.
        X = X @ (np.eye(n_columns) + np.triu(rng.integers(-30, 30, (n_columns, n_columns)), 1))
    shift = 10 ** rng.uniform(-1, 7, (1, n_columns)) * fit_intercept
    changed = (X + shift) * 10 ** rng.uniform(-12, 12, (1, n_columns))
    for matrix in (X, changed, sp.csr_array(changed)):
        found = find_separation(Data(matrix, y), y.max() + 1, fit_intercept)
        assert (found and found.kind) == (
            "complete" if pairs.all() else "quasi" if pairs.any() else None
        )
    if found:
        assert_enough_and_none_spare(X, y, found.columns, fit_intercept)


def test_proportions_weights_and_absent_classes():
    X = np.arange(4.0)[:, None]
    assert find_separation(Data(X, np.array([0, 0, 1, 1.0])), 2).kind == "complete"
    assert find_separation(Data(X, np.array([0, 0.3, 1, 1])), 2) == ("quasi", (0,), (0,))
    assert find_separation(Data(X, np.array([0, 0.3, 0.9, 1])), 2) is None
    y = np.array([0, 3, 0, 3])
    assert find_separation(Data(X, y), 4) is None
    assert find_separation(Data(X, y, np.array([1, 1e-300, 1, 1])), 4) is None
    X[1] = np.nan
    assert find_separation(Data(X, y, np.array([1, 0, 1, 1])), 4).kind == "complete"


@pytest.mark.parametrize("level", range(4))
def test_one_level_of_a_full_set_of_indicators_is_named_alone(level):
    X, y = synthetic(0, 200, 2)
    levels = np.arange(200) % 4
    y[levels == level] = 1
    assert find_separation(Data(np.c_[X, np.eye(4)[levels]], y), 2).columns == (2 + level,)


def test_every_rare_level_is_found_among_many_rows():
    X, y = synthetic(0, 50_000, 5)
    X[:, 2:] = 0
    X[np.flatnonzero(y)[[100, 9000]], 2] = X[np.flatnonzero(1 - y)[5000], 4] = 1
    X[[np.flatnonzero(y)[7000], np.flatnonzero(1 - y)[20]], 3] = 1
    assert explain(Data(X, y), 2, jlr.solve(X, y)) == ("quasi", (2, 4), (2, 4))


def test_only_a_failed_fit_is_tested_and_the_test_overrules_it(monkeypatch):
    X, y, _ = hard_case("almost_separated")
    fit = jlr.solve(X, y)
    assert explain(Data(X, y), 2, fit._replace(status=jlr.Status.SEPARATED)) is None
    stalled = fit._replace(status=jlr.Status.STALLED)
    assert explain(Data(X, X[:, 0] > 0), 2, stalled).kind == "complete"
    monkeypatch.setattr(separation, "Contests", None)
    assert explain(Data(X, y), 2, fit) is None


def test_past_the_limit_the_status_decides(monkeypatch):
    X, y, _ = hard_case("quasi_separation")
    monkeypatch.setattr(separation, "MOST_PARAMETERS", 3)
    assert "show separation, so" in explain(Data(X, y), 2, jlr.solve(X, y)).message()
    with pytest.raises(ArithmeticError, match="3 parameters"):
        find_separation(Data(X, y), 2)


def test_the_error_is_short_plain_and_picklable():
    columns = tuple(range(500))
    names = ["\x1b[31m\n" + "x" * 999, *map(str, columns[1:])]
    error = pickle.loads(pickle.dumps(SeparationError(Separation("quasi", columns, ()), names)))
    assert (error.kind, error.columns) == ("quasi", columns)
    assert str(error).isprintable()
    assert len(str(error)) < 400
    assert all(word in str(error) for word in ("separation", "488 more", "Firth", "penalty"))

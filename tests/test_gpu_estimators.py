"""The estimators, cross-validation, naive Bayes and `infer` give a GPU the answers of a CPU."""

from contextlib import contextmanager

import jax
import numpy as np
import pytest
from jax.experimental.sparse import BCOO
from numpy.testing import assert_allclose
from scipy import sparse
from support.cases import TINY_X, TINY_Y, synthetic

import jaxlogreg as jlr
from jaxlogreg.estimators import linear
from jaxlogreg.inputs.columns import Category, Columns

pytestmark = pytest.mark.gpu


def gpu():
    return jax.devices("gpu")[0]


def on_cpu():
    return jax.default_device(jax.devices("cpu")[0])


def rows(n_classes=2, n_rows=600, n_features=6, *, is_sparse=False):
    """Return rows in mixed units that float32 holds exactly."""
    X, y = synthetic(n_classes, n_rows, n_features, n_classes)
    X = (X * (abs(X) > 0.5) * np.geomspace(0.1, 30, n_features)).astype(np.float32)
    return sparse.csr_array(X) if is_sparse else X, y


def to_gpu(array):
    return jax.device_put(BCOO.from_scipy_sparse(array) if sparse.issparse(array) else array, gpu())


@pytest.fixture(params=["arrays", "default device"])
def on_gpu(request):
    """Either of the two ways to ask for a GPU, as a context that gives the arrays to use."""

    @contextmanager
    def place(*arrays):
        if request.param == "arrays":
            yield [to_gpu(array) for array in arrays]
        else:
            with jax.default_device(gpu()):
                yield arrays

    return place


@pytest.mark.parametrize(
    ("model", "n_classes", "is_sparse"),
    [
        (jlr.LogisticRegression(), 2, False),
        (jlr.LogisticRegression(alpha=0), 2, False),
        (jlr.LogisticRegression(alpha=5, l1_ratio=1, class_weight="balanced"), 3, False),
        (jlr.LogisticRegression(), 2, True),
        (jlr.LogisticRegressionCV(alphas=[100, 1], cv=2), 2, False),
        (jlr.GaussianNB(), 3, False),
        (jlr.GaussianNB(), 2, True),
    ],
)
def test_estimators(on_gpu, model, n_classes, is_sparse, tmp_path):
    X, y = rows(n_classes, is_sparse=is_sparse)
    weight = np.arange(len(y), dtype=np.float32) % 3
    with on_cpu():
        expected = model.fit(X, y, weight).predict_proba(X)
    with on_gpu(X, y, weight) as (X, y, weight):
        found = model.fit(X, y, weight).predict_proba(X)
        jlr.save(model, tmp_path / "model.json")
        assert_allclose(jlr.load(tmp_path / "model.json").predict_proba(X), found, rtol=1e-12)
    assert (type(found), found.dtype) == (np.ndarray, np.float64)
    assert_allclose(found, expected, rtol=0, atol=2e-6)


def test_a_large_array_stays_on_the_device(monkeypatch):
    X, y = rows(n_rows=140_000, n_features=64)
    with on_cpu():
        expected = jlr.LogisticRegression(tol=1e-6).fit(X, y).predict_proba(X)
    given = []

    def solve(X, *others, **settings):
        given.append(X)
        return jlr.solve(X, *others, **settings)

    monkeypatch.setattr(linear, "solve", solve)
    X = to_gpu(X)
    model = jlr.LogisticRegression().fit(X, np.array(["no", "yes"])[y])
    assert given[0] is X
    assert model.coef_.dtype == model.decision_function(X).dtype == np.float64
    assert_allclose(model.predict_proba(X), expected, rtol=0, atol=1e-4)
    with pytest.raises(ValueError, match=r"NaN .* column 3, row 70000"):
        model.fit(X.at[70_000, 3].set(np.nan), y)


def test_a_large_numpy_array_needs_no_change_to_the_code():
    X, y = rows(n_rows=70_000, n_features=64)
    X = X.astype(np.float64)

    def answers():
        models = jlr.LogisticRegression().fit(X, y), jlr.GaussianNB().fit(X, y)
        return [model.predict_proba(X[:1000]) for model in models], jlr.infer(X, y).std_err

    with on_cpu():
        expected, std_err = answers()
    found = answers()
    assert_allclose(found[0], expected, rtol=0, atol=2e-6)
    assert_allclose(found[1], std_err, rtol=1e-6)


def test_separation_is_named(on_gpu):
    with on_gpu(TINY_X, TINY_X[:, 0] > 5) as (X, y), pytest.raises(jlr.SeparationError):
        jlr.infer(X, y)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_cross_validation(on_gpu, is_sparse):
    X, y = rows(is_sparse=is_sparse)
    with on_cpu():
        expected = jlr.cross_validate(X, y, 3, folds=2)
    with on_gpu(X, y) as (X, y):
        found = jlr.cross_validate(X, y, 3, folds=2)
    assert found.fit.converged
    assert_allclose(found.alpha, expected.alpha, rtol=1e-9)
    assert_allclose(found.log_loss, expected.log_loss, rtol=1e-5)


@pytest.mark.parametrize("shared_variance", [False, True])
def test_naive_bayes_stays_on_the_device(shared_variance):
    X, y = rows(3)
    with on_cpu():
        expected = jlr.predict_proba(
            jlr.fit_naive_bayes(X, y, 3, shared_variance=shared_variance), X
        )
    X, y = to_gpu(X), to_gpu(y)
    found = jlr.predict_proba(jlr.fit_naive_bayes(X, y, 3, shared_variance=shared_variance), X)
    assert found.devices() == {gpu()}
    assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "n_classes", "is_sparse"), [("mle", 2, True), ("mle", 3, False), ("firth", 2, False)]
)
def test_infer(on_gpu, method, n_classes, is_sparse):
    def answers(X, y, weight):
        table = jlr.infer(X, y, method, sample_weight=weight)
        limits = table.conf_int("profile")
        return (
            table.coef,
            table.std_err,
            limits,
            table.marginal_effects().std_err,
            *table.predict(X),
        )

    X, y = rows(n_classes, 200, 2, is_sparse=is_sparse)
    weight = np.arange(len(y)) % 3
    with on_cpu():
        expected = answers(X, y, weight)
    with on_gpu(X, y, weight) as arrays:
        for found, wanted in zip(answers(*arrays), expected, strict=True):
            assert_allclose(found, wanted, rtol=1e-6, atol=1e-9)


def test_counts_clusters_and_the_bootstrap_of_a_table(on_gpu):
    def answers(successes, trials, offset, clusters):
        table = jlr.infer(columns, successes, trials=trials, offset=offset, clusters=clusters)
        return table.coef, table.std_err, table.bootstrap(20).coef

    X, y = rows(2, 200, 2)
    row = np.arange(200)
    columns = Columns(["a", "b"], X, [Category("site", ["east", "west"], row % 2)])
    arrays = y + row % 3, np.full(200, 4), X[:, 0] / 4, row // 5
    with on_cpu():
        expected = answers(*arrays)
    with on_gpu(*arrays) as arrays:
        for found, wanted in zip(answers(*arrays), expected, strict=True):
            assert_allclose(found, wanted, rtol=0, atol=1e-5)


def test_a_scan_of_columns(on_gpu):
    X, y = rows(2, 200, 12)
    with on_cpu():
        expected = jlr.scan_columns(X[:, 2:], y, X[:, :2])
    with on_gpu(X, y) as (X, y):
        found = jlr.scan_columns(X[:, 2:], y, X[:, :2])
    assert found.converged.all()
    assert_allclose(found.z, expected.z, rtol=0, atol=1e-5)


def test_wald_tests_in_float32():
    X, y = to_gpu(TINY_X), to_gpu(TINY_Y)
    found = jax.jit(jlr.wald_test)(X, y)
    assert found.std_err.devices() == {gpu()}
    assert_allclose(found.std_err, [1.865225648, 0.304968575, 1.547692114], rtol=1e-3)

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

import jaxlogreg as jlr
from jaxlogreg.model.polynomial import count_terms


@pytest.mark.parametrize(
    ("n_features", "degree"), [(1, 1), (3, 1), (1, 9), (2, 17), (3, 8), (5, 5), (7, 3), (60, 2)]
)
def test_columns_and_names_match_scikit_learn(n_features, degree):
    X = np.random.default_rng(degree).normal(size=(90, n_features))
    peer = PolynomialFeatures(degree, include_bias=False).fit(X)
    assert_allclose(jlr.expand_polynomial(X, degree), peer.transform(X), rtol=1e-14, strict=True)
    names = [name.replace(" ", "*") for name in peer.get_feature_names_out()]
    assert jlr.polynomial_names(n_features, degree) == names
    assert count_terms(n_features, degree, True) == len(names)


@pytest.mark.parametrize("degree", [1, 2, 7])
def test_without_interactions(degree):
    X, powers = np.array([[2.0, -3.0], [0.5, 0.0]]), range(1, degree + 1)
    expanded = jlr.expand_polynomial(X, degree, interactions=False)
    assert_array_equal(expanded, np.hstack([X**power for power in powers]))
    names = [f"{name}^{power}".removesuffix("^1") for power in powers for name in "ab"]
    assert jlr.polynomial_names(["a", "b"], degree, interactions=False) == names
    assert count_terms(2, degree, False) == len(names)


def test_jit_vmap_and_derivatives_at_zero():
    X = np.random.default_rng(0).normal(size=(6, 3))
    expand = jax.jit(jax.vmap(lambda row: jlr.expand_polynomial(row, 5)))
    assert expand(X).dtype == jnp.float32
    assert_allclose(expand(X), jlr.expand_polynomial(X, 5), rtol=1e-5)
    slopes = jax.jit(jax.jacrev(lambda row: jlr.expand_polynomial(row, 2)))(jnp.array([0.0, 3.0]))
    assert_array_equal(slopes, [[1, 0], [0, 1], [0, 0], [3, 0], [0, 6]])


def test_the_traced_program_is_short_at_a_high_degree():
    program = jax.jit(lambda X: jlr.expand_polynomial(X, 128)).lower(jnp.ones((4, 2))).as_text()
    assert program.count("stablehlo.multiply") == math.log2(128)


def test_integers_do_not_overflow():
    for library in (np, jnp):
        expanded = jlr.expand_polynomial(library.array([[100]], library.int8), 10)
        assert_allclose(expanded[0], 100.0 ** np.arange(1, 11), rtol=1e-6)


def test_numpy_keeps_float64_and_compiles_nothing(compilations):
    X = np.array([[2**24 - 1]], np.float32)
    assert jlr.expand_polynomial(X, 2)[0, 1] == (2**24 - 1) ** 2
    assert jlr.expand_polynomial([[1e200]], 2)[0, 1] == np.inf
    assert jlr.expand_polynomial(np.ones((0, 3)), 2).shape == (0, 9)
    assert jlr.expand_polynomial(np.ones((3, 0)), 2).shape == (3, 0)
    assert compilations == []


def test_awkward_names_stay_distinct():
    given = ["a", "b", "a*b", "a^2", "a b", "`a`", "`", "", "2", "a`*`b", "é.x", "a\n"]
    names = jlr.polynomial_names(given, 3)
    assert len(set(names)) == len(names) == count_terms(len(given), 3, True)
    assert {"a*b", "`a*b`", "a^2*`a^2`", "`a b`^2*é.x", "```a```"} <= set(names)
    assert jlr.polynomial_names(given, 1) == given


@pytest.mark.parametrize(
    ("shape", "degree", "message"),
    [
        ((100_000, 1000), 3, r"167,668,500 columns \(134,135 GB\).*memory"),
        ((10**12, 2), 2, r"5 columns \(40,000 GB\).*memory"),
        ((1000, 50), 10**6, r"3.29e\+235 columns \(2.63e\+230 GB\)"),
        ((10, 10**5), 10**6, r"over 3.65e\+2434 columns"),
        ((1, 1000), 10**100, "has over"),
        ((1, 5000), 2, "12,507,500 columns.*limit is 10,000,000 columns"),
        ((10, 1), 10**6, r"1,000,000 columns \(0.08 GB\).*limit is degree 1,000"),
    ],
)
def test_too_large_an_expansion_is_refused_with_its_size(shape, degree, message):
    with pytest.raises(ValueError, match=message):
        jlr.expand_polynomial(np.broadcast_to(0.0, shape), degree)


def test_traced_input_and_names_have_the_same_limits():
    X = jax.ShapeDtypeStruct((100_000, 1000), jnp.float32)
    with pytest.raises(ValueError, match="67,067 GB"):
        jax.eval_shape(lambda X: jlr.expand_polynomial(X, 3), X)
    with pytest.raises(ValueError, match="1,000,000,000,000 columns"):
        jlr.polynomial_names(10**12, 1)


def test_bad_arguments_are_named():
    for degree in (0, 2.0):
        with pytest.raises(ValueError, match="degree must be"):
            jlr.expand_polynomial(np.ones((2, 2)), degree)
    with pytest.raises(ValueError, match=r"\(rows, features\)"):
        jlr.expand_polynomial(np.ones((2, 2, 2)), 2)
    with pytest.raises(ValueError, match="'a' is repeated"):
        jlr.polynomial_names(["a", "b", "a"], 2)
    with pytest.raises(TypeError, match="list of names"):
        jlr.polynomial_names("ab", 2)

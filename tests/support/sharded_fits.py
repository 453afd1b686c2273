"""Fit rows that are sharded over four CPU devices. A script, since that needs a new process."""

import re

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jaxlogreg as jlr
from support.cases import synthetic

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_enable_x64", True)
AUTOMATIC = Mesh(np.array(jax.devices()).reshape(2, 2), ("hosts", "chips"))
EXPLICIT = jax.make_mesh((4,), ("rows",))


def shard(mesh, *arrays):
    return jax.device_put(arrays, NamedSharding(mesh, PartitionSpec(mesh.axis_names)))


def sorted_rows(n_rows, n_classes):
    X, y = synthetic(n_classes, n_rows, 5, n_classes)
    return X[np.argsort(y)] * [1, 1e3, 1, 1, 1] + [0, 1.7e9, 0, 0, 0], np.sort(y)


def assert_same(fit, whole):
    assert fit.converged
    np.testing.assert_allclose(fit.objective, whole.objective, rtol=1e-10)
    np.testing.assert_allclose(fit.params.coef, whole.params.coef, rtol=1e-4)


def check_only_parameters_cross_devices():
    X, y = sorted_rows(80_000, 2)
    weight = np.arange(len(y)) >= 20_000  # The first device holds nothing that counts.
    given = shard(AUTOMATIC, X, y, weight)
    fit = jax.jit(lambda X, y, weight: jlr.solve(X, y, alpha=1.0, sample_weight=weight))
    program = fit.lower(*given).compile()
    assert_same(program(*given), jlr.solve(X, y, alpha=1.0, sample_weight=weight))
    exchanges = re.findall(
        r"= (.*) (all-\w+|collective-\w+|reduce-scatter)[-\w]*\(", program.as_text()
    )
    assert {name for _, name in exchanges} == {"all-reduce"}
    shapes = re.findall(r"\[([\d,]+)\]", " ".join(types for types, _ in exchanges))
    assert max(np.prod(list(map(int, shape.split(",")))) for shape in shapes) <= 27 * 5


def check_a_multinomial_lasso_on_explicit_axes():
    X, y = sorted_rows(600, 3)
    fit = jlr.solve(*shard(EXPLICIT, X), y, 3, 20.0, 1.0)
    assert_same(fit, jlr.solve(X, y, 3, 20.0, 1.0))


def check_derivatives_and_batches(mesh):
    X, y = sorted_rows(600, 2)

    def first(alpha, X, y):
        return jlr.solve(X, y, alpha=alpha).params.coef[0]

    alphas = np.array([1.0, 30.0])
    slopes = jax.jit(jax.vmap(jax.grad(first), (0, None, None)))(alphas, *shard(mesh, X, y))
    changes = [(first(each + 0.01, X, y) - first(each - 0.01, X, y)) / 0.02 for each in alphas]
    np.testing.assert_allclose(slopes, changes, rtol=1e-3)


check_only_parameters_cross_devices()
check_a_multinomial_lasso_on_explicit_axes()
check_derivatives_and_batches(AUTOMATIC)
check_derivatives_and_batches(EXPLICIT)

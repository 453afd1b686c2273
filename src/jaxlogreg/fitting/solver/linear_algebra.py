"""Factorisations of parameter-sized matrices, in NumPy or traced."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import lax
from jax.custom_batching import sequential_vmap
from scipy.linalg import lapack

from jaxlogreg.model.arrays import Array, PyTree, default_platform


def _traced(routine: Callable[..., PyTree], *arrays: Array) -> PyTree:
    """Call a routine that, on a CPU, takes one matrix at a time even under ``vmap``.

    A batched LAPACK call in jaxlib blocks a thread of the pool until the other threads have done
    its work, so as many such calls at once as there are threads wait for ever.
    """
    return (sequential_vmap(routine) if default_platform() == "cpu" else routine)(*arrays)


def with_diagonal(matrix: Array, diagonal: Array) -> Array:
    """Return ``matrix`` with another diagonal. A NumPy ``matrix`` is overwritten."""
    if isinstance(matrix, jax.Array):
        return jnp.where(jnp.eye(len(matrix), dtype=bool), jnp.reshape(diagonal, (1, -1)), matrix)
    matrix.flat[:: len(matrix) + 1] = diagonal
    return matrix


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor; its last entry is NaN if there is none.

    A NumPy ``matrix`` is overwritten.
    """
    if isinstance(matrix, jax.Array):
        return _traced(lambda each: lax.linalg.cholesky(each, symmetrize_input=False), matrix)
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        factor[-1, -1] = np.nan
    return factor


def solve_lower(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """Solve a lower triangular system, or its transpose."""
    if isinstance(factor, jax.Array):

        def solve(each: Array, side: Array) -> Array:
            return jax.scipy.linalg.solve_triangular(each, side, lower=True, trans=int(transposed))

        return _traced(solve, factor, right)
    return lapack.dtrtrs(factor, right, lower=True, trans=int(transposed))[0]


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Return a symmetric matrix's eigenvalues, rising, and its eigenvectors as columns.

    NaN is read as 0: bad data must end in a status, and NumPy would raise.
    """
    if isinstance(matrix, jax.Array):
        return _traced(lambda each: tuple(jnp.linalg.eigh(each)), jnp.nan_to_num(matrix))
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix))
    return values, vectors


def svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the thin singular value decomposition of a JAX array."""
    return _traced(lambda each: tuple(jnp.linalg.svd(each, full_matrices=False)), matrix)


def inverse(matrix: Array) -> Array:
    """Return the inverse, which is not finite if there is none."""
    if isinstance(matrix, jax.Array):
        return _traced(jnp.linalg.inv, matrix)
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)

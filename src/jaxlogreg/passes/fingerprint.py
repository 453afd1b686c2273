"""A checksum of rows that adds up over batches, so their order and their cuts do not matter."""

import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import Array

MODULUS = 1 << 64

_BLOCK_CELLS = 1 << 15
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio.


def _fold(bits: Array) -> Array:
    """Copy the high half onto the low: a product carries bits only upwards."""
    folded = bits >> np.uint64(32)
    folded ^= bits
    return folded


def _scramble(bits: Array) -> Array:
    return _fold(_fold(_fold(bits) * _ODD) * _ODD)


def _bits(values: Array) -> Array:
    return _fold(np.ascontiguousarray(values, np.float64).view(np.uint64))


def _row_sums(array: Array, first_column: int) -> Array:
    """Return for each row the sum of its cells' bits, each times a key of its column."""
    keys = _scramble(np.arange(1, array.shape[1] + 1, dtype=np.uint64) + np.uint64(first_column))
    keys |= np.uint64(1)
    if sparse.issparse(array):
        running = np.cumulative_sum(_bits(array.data) * keys[array.indices], include_initial=True)
        return np.diff(running[array.indptr])
    size = _BLOCK_CELLS // max(array.shape[1], 1) + 1
    blocks = (array[first : first + size] for first in range(0, max(len(array), 1), size))
    return np.concatenate([np.einsum("ij,j->i", _bits(block), keys) for block in blocks])


def fingerprint(*arrays: Array | None) -> int:
    """Return the checksum of rows whose columns are those of all ``arrays``, dense or CSR.

    It guards against accidents, not forgery.

    >>> X = np.arange(6.0).reshape(3, 2)
    >>> fingerprint(X) == (fingerprint(X[2:]) + fingerprint(X[:2])) % MODULUS
    True
    """
    rows, n_columns = np.uint64(1), 0
    for array in (each for each in arrays if each is not None):
        matrix = array if array.ndim == 2 else array[:, None]
        rows = rows + _row_sums(matrix, n_columns)
        n_columns += matrix.shape[1]
    return int(_scramble(rows).sum())

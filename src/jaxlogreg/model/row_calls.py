"""Apply a JAX function of rows to NumPy arrays, so that a new number of rows compiles nothing."""

from collections.abc import Callable, Sequence
from functools import cache

import jax
import numpy as np
from jax import lax

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.cores import COMPILER_OPTIONS, cpu_device

RowFunction = Callable[..., Sequence[Array]]

SCRATCH_CELLS = 1 << 23
"""The most numbers that a chunk of rows may expand to."""

_CHUNK_ROWS = (256, 16_384)
_CHUNK_LOGITS = 1 << 16
_MOST_INLINE_ROWS, _INLINE_GROUP = 2048, 16


def map_rows(function: RowFunction, *arrays: Array) -> list[Array]:
    """Call ``function`` on the CPU, in chunks of a few sizes. Call it inside `float64_scope`.

    The first array holds the logits. A row's results may be as large as their square.
    """
    n_rows, n_logits = len(arrays[0]), arrays[0][0].size
    least = max(min(_CHUNK_ROWS[0], SCRATCH_CELLS // n_logits**2), 8)
    most = max(min(_CHUNK_ROWS[1], _CHUNK_LOGITS // n_logits), least)
    size = 1 << (min(max(n_rows, least), most) - 1).bit_length()
    compiled = _compiled(function, arrays[0].ndim == 1 and size <= _MOST_INLINE_ROWS)
    with jax.default_device(cpu_device()):
        started = [
            (n_rows - first, compiled(*[_padded(each[first:], size) for each in arrays]))
            for first in range(0, n_rows, size)
        ]
    chunks = [[np.asarray(each)[:n_real] for each in results] for n_real, results in started]
    return chunks[0] if len(chunks) == 1 else list(map(np.concatenate, zip(*chunks, strict=True)))


@cache
def _compiled(function: RowFunction, inline: bool) -> RowFunction:
    """Compile ``function``; if ``inline``, as a loop over a few rows at a time.

    JAX hands a program to another thread, for some 40 microseconds, unless it looks cheap, and it
    counts a loop's body only once.
    """

    def looped(*arrays: Array) -> Sequence[Array]:
        groups = [each.reshape(-1, _INLINE_GROUP) for each in arrays]
        results = lax.map(lambda group: function(*group), groups)
        return [each.reshape(-1, *each.shape[2:]) for each in results]

    return jax.jit(looped if inline else function, compiler_options=COMPILER_OPTIONS)


def _padded(array: Array, size: int) -> Array:
    padded = np.zeros((size, *array.shape[1:]))
    padded[: len(array)] = array[:size]
    return padded

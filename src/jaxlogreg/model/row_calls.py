"""Apply a JAX function of rows to NumPy arrays, so that a new number of rows compiles nothing.

On few rows the cost is that of the call. So the arguments travel as one padded array, and so do
the results, and the program is a loop that stops at the last real row.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.model.arrays import Array, read_slice
from jaxlogreg.model.cores import COMPILER_OPTIONS, cpu_device

RowFunction = Callable[..., Sequence[Array]]
Shapes = tuple[tuple[int, ...], ...]

SCRATCH_CELLS = 1 << 23
"""The most numbers that a chunk of rows may expand to."""

_LEAST_CHUNK_LOGITS, _MOST_CHUNK_LOGITS, _MOST_CHUNK_ROWS = 1024, 1 << 16, 16_384
# JAX hands a program to another thread, for some 40 microseconds, unless it looks cheap, and it
# counts a loop's body only once. So rows with one logit go a few at a time.
_GROUP_ROWS, _GROUP_ROWS_OF_CLASSES = 16, 128
_NUMBER = jax.ShapeDtypeStruct((), np.int64)


def map_rows(function: RowFunction, *arrays: Array) -> list[Array]:
    """Call ``function`` on the CPU, in chunks of a few sizes. Call it inside `float64_scope`.

    The first array holds the logits. A row's results may be as large as their square.
    """
    if jax.config.jax_disable_jit:  # JAX would refuse a program that was compiled ahead of time.
        with jax.disable_jit(False):
            return map_rows(function, *arrays)
    n_rows = len(arrays[0])
    program = _program_for(function, tuple([each.shape[1:] for each in arrays]), n_rows)
    size = program.size
    if n_rows <= size:
        return program.unpack(np.asarray(program.start(arrays)), n_rows)
    firsts = range(0, n_rows, size)
    chunks = [program.start([each[first : first + size] for each in arrays]) for first in firsts]
    return program.unpack(np.concatenate(chunks, axis=1), n_rows)


class _Program:
    """``function``, compiled for up to ``size`` rows whose arguments have the given shapes."""

    def __init__(self, function: RowFunction, shapes: Shapes, size: int) -> None:
        self.size, self._function, self._shapes = size, function, shapes
        self._group = min(_GROUP_ROWS_OF_CLASSES if shapes[0] else _GROUP_ROWS, size)
        *self._starts, self._length = _offsets(shapes, size)
        packed = jax.ShapeDtypeStruct((self._length + 1,), np.float64)
        self._on_group = jax.jit(self._read_and_apply, inline=True)  # So that it is traced once.
        self._results = [each.shape[1:] for each in self._on_group.eval_shape(packed, _NUMBER)]
        *self._firsts, self._width = _offsets(self._results, 1)
        with jax.default_device(cpu_device()):
            self._compiled = jax.jit(self._on_chunk).lower(packed).compile(COMPILER_OPTIONS)

    def start(self, arrays: Sequence[Array]) -> Array:
        """Return the packed results, which may still be on their way."""
        packed = np.zeros(self._length + 1)
        for start, each in zip(self._starts, arrays, strict=True):
            packed[start : start + each.size] = each.ravel()
        packed[-1] = len(arrays[0])
        return self._compiled(packed)

    def unpack(self, results: Array, n_rows: int) -> list[Array]:
        """Return views of the real rows' results."""
        return [
            results[first : first + math.prod(shape), :n_rows].T.reshape(n_rows, *shape)
            if shape
            else results[first, :n_rows]
            for first, shape in zip(self._firsts, self._results, strict=True)
        ]

    def _read_and_apply(self, packed: Array, number: Array) -> Sequence[Array]:
        def read(start: int, shape: tuple[int, ...]) -> Array:
            cells = self._group * math.prod(shape)
            return read_slice(packed, start + number * cells, cells).reshape(self._group, *shape)

        return self._function(*map(read, self._starts, self._shapes))

    def _on_chunk(self, packed: Array) -> Array:
        def fill(number: Array, results: Array) -> Array:
            parts = [each.reshape(self._group, -1).T for each in self._on_group(packed, number)]
            return lax.dynamic_update_slice_in_dim(
                results,
                jnp.concatenate(parts),
                number * self._group,
                1,
                allow_negative_indices=False,
            )

        n_groups = (packed[-1].astype(int) + self._group - 1) // self._group
        return lax.fori_loop(0, n_groups, fill, jnp.zeros((self._width, self.size)))


_program = cache(_Program)


@lru_cache(maxsize=64)
def _program_for(function: RowFunction, shapes: Shapes, n_rows: int) -> _Program:
    n_logits = math.prod(shapes[0])
    least = max(min(max(_LEAST_CHUNK_LOGITS // n_logits, 256), SCRATCH_CELLS // n_logits**2), 8)
    most = min(max(_MOST_CHUNK_LOGITS // n_logits, least), _MOST_CHUNK_ROWS)
    wanted = min(max(n_rows, least), most)
    return _program(function, shapes, 1 << (wanted - 1).bit_length())


def _offsets(shapes: Sequence[tuple[int, ...]], n_rows: int) -> list[int]:
    """Return where arrays of such rows begin when laid end to end, and then their end."""
    return list(accumulate((n_rows * math.prod(shape) for shape in shapes), initial=0))

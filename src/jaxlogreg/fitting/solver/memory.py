"""The L-BFGS memory: recent steps and the changes of gradient that they caused.

It uses the compact form of Byrd, Nocedal and Schnabel (1994), in which the two loops of the usual
recursion are two triangular solves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import branch
from jaxlogreg.fitting.solver.linear_algebra import solve_lower
from jaxlogreg.model.arrays import Array, namespace


class _Shelf:
    """Room for more pairs than are kept, so that adding one seldom moves the rest."""

    def __init__(self, n_kept: int, size: int) -> None:
        self._n_kept, self._pairs, self.end = n_kept, np.empty((2, n_kept * 3 // 2 + 1, size)), 0

    def add(self, pair: Array) -> Array:
        if self.end == self._pairs.shape[1]:
            self.end = self._n_kept - 1
            for half in self._pairs:
                half[: self.end] = half[len(half) - self.end :]
        self._pairs[:, self.end : self.end + 1] = pair
        self.end += 1
        return self._pairs[:, max(self.end - self._n_kept, 0) : self.end]


class Memory(NamedTuple):
    """Pairs from oldest to newest, each scaled so that ``step @ change`` is 1.

    Attributes:
        steps: Shape ``(pairs, parameters)``; zero in unused rows.
        changes: The same shape.
        products: Lower triangular: ``changes @ steps.T``, with ones on the diagonal.
        shelf: On the host, where the pairs lie.
    """

    steps: Array
    changes: Array
    products: Array
    shelf: "_Shelf | None" = None

    @classmethod
    def empty(cls, n_pairs: int, theta: Array) -> "Memory":
        """Return a memory with room for ``n_pairs``. The host's grows from one unused row."""
        xp = namespace(theta)
        n_rows, shelf = (1, _Shelf(n_pairs, theta.size)) if xp is np else (n_pairs, None)
        blank = xp.zeros((n_rows, theta.size), theta.dtype)
        return cls(blank, blank, xp.eye(n_rows, dtype=theta.dtype), shelf)

    @property
    def is_known_empty(self) -> bool:
        """Whether the host can see that there are no pairs, and so skip the work."""
        return self.shelf is not None and self.shelf.end == 0

    def remember(self, step: Array, change: Array) -> "Memory":
        """Add a pair, unless rounding has hidden its curvature. This memory is then spent."""
        xp = namespace(step)
        curvature = xp.vdot(step, change)

        def added() -> Memory:
            pair = xp.asarray([step, change]).reshape(2, 1, -1) / xp.sqrt(curvature)
            if self.shelf is not None:
                steps, changes = self.shelf.add(pair)
            else:
                steps, changes = (
                    xp.concatenate([self.steps[1:], pair[0]]),
                    xp.concatenate([self.changes[1:], pair[1]]),
                )
            first = len(self.products) + 1 - len(steps)
            kept = self.products[first:]
            older = xp.concatenate([kept[:, first:], 0 * kept[:, :1]], axis=1)
            products = xp.concatenate([older, (steps @ changes[-1])[None]])
            return Memory(steps, changes, products, self.shelf)

        return branch((curvature > 0) & xp.isfinite(curvature), added, lambda: self)

    def solve(self, vector: Array, base: Callable[[Array], Array]) -> Array:
        """Apply the inverse Hessian that the pairs make of the inverse ``base``."""
        flat = vector.reshape(-1)
        along = solve_lower(self.products, self.steps @ flat, transposed=True)
        rest = base((flat - along @ self.changes).reshape(vector.shape)).reshape(-1)
        correction = solve_lower(self.products, along - self.changes @ rest)
        return (rest + correction @ self.steps).reshape(vector.shape)

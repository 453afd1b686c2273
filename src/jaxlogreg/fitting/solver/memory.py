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


class Memory(NamedTuple):
    """Pairs from oldest to newest, each scaled so that ``step @ change`` is 1.

    Attributes:
        steps: Shape ``(pairs, parameters)``; zero in unused rows.
        changes: The same shape.
        products: Lower triangular: ``changes @ steps.T``, with ones on the diagonal.
    """

    steps: Array
    changes: Array
    products: Array

    @classmethod
    def empty(cls, n_pairs: int, theta: Array) -> "Memory":
        """Return a memory with room for ``n_pairs``."""
        xp = namespace(theta)
        blank = xp.zeros((n_pairs, theta.size), theta.dtype)
        return cls(blank, blank, xp.eye(n_pairs, dtype=theta.dtype))

    @property
    def is_known_empty(self) -> bool:
        """Whether the host can see that there are no pairs, and so skip the work."""
        return isinstance(self.steps, np.ndarray) and not np.count_nonzero(self.steps[-1])

    def remember(self, step: Array, change: Array) -> "Memory":
        """Add a pair in place of the oldest, unless rounding has hidden its curvature."""
        xp = namespace(step)
        curvature = xp.vdot(step, change)

        def shifted() -> Memory:
            norm = xp.sqrt(curvature)
            steps = xp.concatenate([self.steps[1:], step.reshape(1, -1) / norm])
            changes = xp.concatenate([self.changes[1:], change.reshape(1, -1) / norm])
            older = xp.concatenate([self.products[1:, 1:], 0 * self.products[1:, :1]], axis=1)
            return Memory(steps, changes, xp.concatenate([older, (steps @ changes[-1])[None]]))

        return branch((curvature > 0) & xp.isfinite(curvature), shifted, lambda: self)

    def solve(self, vector: Array, base: Callable[[Array], Array]) -> Array:
        """Apply the inverse Hessian that the pairs make of the inverse ``base``."""
        flat = vector.reshape(-1)
        along = solve_lower(self.products, self.steps @ flat, transposed=True)
        rest = base((flat - along @ self.changes).reshape(vector.shape)).reshape(-1)
        correction = solve_lower(self.products, along - self.changes @ rest)
        return (rest + correction @ self.steps).reshape(vector.shape)

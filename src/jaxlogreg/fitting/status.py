"""How a fit ended."""

from enum import IntEnum

from jaxlogreg.model.arrays import Array, is_traced
from jaxlogreg.model.data import require_finite


class Status(IntEnum):
    """How a fit ended. Traced code gets the number as an array; compare it with these."""

    CONVERGED = 0
    """The tolerance was met."""
    MAX_STEPS = 1
    """Every step was used, and no tolerance was given or met."""
    DIVERGED = 2
    """`train` ended on an objective that is not finite, or is above the one it began with."""
    SEPARATED = 3
    """No finite optimum exists, because a hyperplane separates some of the rows."""
    ONE_CLASS = 4
    """No finite optimum exists, because only one class has any weight."""
    STALLED = 5
    """Rounding stopped all progress short of the tolerance."""
    INVALID_INPUT = 6
    """The data are not finite, or a traced label, weight or setting is out of range."""
    DEPENDENT = 7
    """Of `wald_test` only: a column is constant, or is a combination of the others."""

    def __str__(self) -> str:
        """Return the name in lower case."""
        return self.name.lower()


def checked_status(code: Array, X: Array) -> Array:
    """Return a concrete code as a `Status`, and a traced one as it is.

    Raises:
        ValueError: The fit failed on a cell of ``X`` that is not finite.
    """
    if is_traced(code):
        return code
    status = Status(int(code))
    if status is Status.INVALID_INPUT:
        require_finite(X)
    return status

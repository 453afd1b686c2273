"""Complete and quasi-complete separation: whether a finite estimate exists, and if not, why."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.existence.aliasing import find_aliased
from jaxlogreg.inference.existence.conditioning import can_expand
from jaxlogreg.inference.existence.contests import Contests, Verdict
from jaxlogreg.inputs.advice import list_columns
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params

MOST_PARAMETERS = 2048
"""The exact test takes this many columns times classes but one, counting the intercept."""
_TEST_EFFORT = 2e12
_NAMING_EFFORT = 1e10  # A few seconds.
_SINGLES_TRIED = 4

Kind = Literal["complete", "quasi"]
_REMEDY = (
    'use Firth\'s correction (infer with method="firth", for two classes) '
    "or a penalty (alpha above 0)"
)
FLAT_OPTIMUM = (
    "a finite optimum exists, but some coefficients rest only on rows predicted almost perfectly, "
    "and rounding hides their values; set alpha above 0"
)


class Separation(NamedTuple):
    """Why no finite estimate exists. Columns are numbered from 0, without the intercept.

    Attributes:
        kind: "complete" if some parameters classify every row correctly, else "quasi".
        columns: Enough, with the intercept, to separate all that can be separated. None can be
            spared, unless finding that out would take more than a few seconds. They are empty
            if the data are too large for the exact test, and then ``kind`` is a guess.
        unidentified: The columns with a coefficient that has no finite, unique estimate.
    """

    kind: Kind
    columns: tuple[int, ...]
    unidentified: tuple[int, ...]

    def message(self, names: Sequence[str] | None = None, remedy: str = _REMEDY) -> str:
        """Name the columns, by ``names`` or else by number, and the ways out."""
        what = "separation"
        if self.columns:
            kind = "complete" if self.kind == "complete" else "quasi-complete"
            what = f"{kind} separation by {list_columns(self.columns, names)}"
        return f"the classes show {what}, so no finite maximum-likelihood estimate exists; {remedy}"


class SeparationError(ValueError):
    """No finite estimate exists, because some columns predict some outcomes perfectly.

    Attributes:
        kind: "complete" or "quasi".
        columns: The numbers, from 0, of columns that are enough to separate.
        unidentified: Those of all the columns whose coefficients have no estimate.
    """

    def __init__(self, separation: Separation, names: Sequence[str] | None = None) -> None:
        """Describe a separation, calling the columns by ``names`` if there are any."""
        super().__init__(separation.message(names))
        self.separation, self.names = separation, names
        self.kind, self.columns, self.unidentified = separation

    def __reduce__(self) -> tuple[Any, ...]:
        """Survive pickling, as between processes."""
        return type(self), (self.separation, self.names), self.__dict__


def explain(data: Data, n_classes: int, fit: Fit, fit_intercept: bool = True) -> Separation | None:
    """Test for separation if an unpenalised fit gives cause, which a converged one does not.

    None for a fit whose status is ``SEPARATED`` means that a finite optimum exists, but rests on
    rows with probabilities within about 1e-11 of 0 or 1. The fit's probabilities are then good,
    but some coefficients are short of their optimum, and have no standard errors. Where the exact
    test cannot decide, the status does.
    """
    if fit.status in (Status.CONVERGED, Status.ONE_CLASS, Status.INVALID_INPUT):
        return None
    try:
        return find_separation(data, n_classes, fit_intercept, fit.params)
    except ArithmeticError:
        return Separation("quasi", (), ()) if fit.status == Status.SEPARATED else None


def settle_status(
    data: Data,
    n_classes: int,
    fit: Fit,
    fit_intercept: bool,
    names: Sequence[str] | None,
    remedy: str = _REMEDY,
) -> tuple[Status, str | None]:
    """Return an unpenalised fit's status after the exact test, and the test's advice if any."""
    if separation := explain(data, n_classes, fit, fit_intercept):
        return Status.SEPARATED, separation.message(names, remedy)
    if fit.status == Status.SEPARATED:
        return Status.STALLED, FLAT_OPTIMUM
    return fit.status, None


@np.errstate(all="ignore")  # An answer that overflows fails its check.
def find_separation(
    data: Data, n_classes: int, fit_intercept: bool = True, params: Params | None = None
) -> Separation | None:
    """Test exactly for separation, whatever the units and offsets of the columns.

    Rows of weight 0 do not count, nor, with an intercept, do classes that have no others. A gap
    within the last digits of the values beside it counts as a tie. The ``params`` of an unpenalised
    fit can save most of the work.

    Raises:
        ArithmeticError: The data are past the limits of the test, or float64 cannot decide.

    >>> find_separation(Data(np.array([[0], [0], [1]]), np.array([0, 1, 1])), 2)
    Separation(kind='quasi', columns=(0,), unidentified=(0,))
    """
    n_columns = data.X.shape[1]
    if not can_expand(data.X):
        raise ArithmeticError(f"a sparse X of shape {data.X.shape} is too large to test")
    contests = Contests(data, n_classes, fit_intercept)
    if contests.n_classes < 2:
        return None
    verdict = None if params is None else contests.follow(params)
    if verdict is None:
        if (1 + n_columns) * (contests.n_classes - 1) > MOST_PARAMETERS:
            raise ArithmeticError(f"the test of separation takes {MOST_PARAMETERS:,} parameters")
        contests.effort = _TEST_EFFORT
        verdict = contests.decide(np.arange(n_columns))
    if verdict is None or not verdict.won.any():
        return None
    complete = np.array_equal(verdict.won, contests.real)
    unidentified = np.arange(n_columns) if complete else _unidentified(data, contests, verdict)
    columns = np.sort(_fewest_columns(contests, verdict))
    return Separation(
        "complete" if complete else "quasi",
        tuple(columns.tolist()),
        tuple(np.union1d(unidentified, columns).tolist()),
    )


def _unidentified(data: Data, contests: Contests, verdict: Verdict) -> Array:
    """Return the columns that the separation leaves open, and not mere dependence."""
    kept = np.flatnonzero(~find_aliased(data.X, data.weight, contests.fit_intercept))
    if len(kept) < data.X.shape[1] and (reduced := contests.decide(kept, verdict.won)):
        return kept[reduced.unbounded]
    return np.flatnonzero(verdict.unbounded)


def _fewest_columns(contests: Contests, verdict: Verdict) -> Array:
    """Drop columns, the weakest first, while the rest win as much and effort remains."""
    strength = np.ptp(verdict.direction[1:], axis=1) * contests.scale
    columns = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
    contests.effort = _NAMING_EFFORT

    def suffice(some: Array) -> bool:
        return contests.decide(np.sort(some), verdict.won) is not None

    # The direction may spell one level of a full set of indicators as minus all the others.
    unused = np.flatnonzero(verdict.unbounded & (strength == 0))
    singles = np.r_[columns[:_SINGLES_TRIED], unused[:_SINGLES_TRIED]]
    try:
        for column in singles if len(columns) > 1 else ():
            if suffice(column[None]):
                return column[None]
        too_few = 1
        while too_few < len(columns) - 1:  # Small programs first: double, then bisect.
            count = min(2 * too_few, (too_few + len(columns)) // 2)
            if suffice(columns[:count]):
                columns = columns[:count]
            else:
                too_few = count
        for column in columns[-2::-1]:
            if suffice(rest := columns[columns != column]):
                columns = rest
    except ArithmeticError:
        pass  # The columns so far are enough, though some may be spare.
    return columns

"""What an estimator says when, without a penalty, the estimate is not finite."""

from collections.abc import Sequence

from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.separation import FLAT_OPTIMUM, explain
from jaxlogreg.model.data import Data


def settle_status(
    data: Data, n_classes: int, fit: Fit, fit_intercept: bool, names: Sequence[str] | None
) -> tuple[Status, str | None]:
    """Return the status after the exact test of separation, and its advice if it has any."""
    if separation := explain(data, n_classes, fit, fit_intercept):
        return Status.SEPARATED, separation.message(names)
    if fit.status == Status.SEPARATED:
        return Status.STALLED, FLAT_OPTIMUM
    return fit.status, None

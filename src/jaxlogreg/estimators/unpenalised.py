"""What an estimator says when, without a penalty, the estimate is not finite or not unique."""

import warnings
from collections.abc import Sequence

from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.aliasing import aliased_message, find_aliased
from jaxlogreg.inference.conditioning import can_expand
from jaxlogreg.inference.separation import FLAT_OPTIMUM, explain
from jaxlogreg.model.data import Data

_MOST_COLUMNS = 1024  # Beyond this, looking for dependent columns would cost more than the fit.


def settle_status(
    data: Data, n_classes: int, fit: Fit, fit_intercept: bool, names: Sequence[str] | None
) -> tuple[Status, str | None]:
    """Return the status after the exact test of separation, and its advice if it has any."""
    if separation := explain(data, n_classes, fit, fit_intercept):
        return Status.SEPARATED, separation.message(names)
    if fit.status == Status.SEPARATED:
        return Status.STALLED, FLAT_OPTIMUM
    return fit.status, None


def warn_of_dependence(data: Data, fit_intercept: bool, names: Sequence[str] | None) -> None:
    """Name the dependent columns, if X is small enough to look for them."""
    if data.X.shape[1] > _MOST_COLUMNS or not can_expand(data.X):
        return
    aliased = find_aliased(data.X, data.weight, fit_intercept)
    if aliased.any():
        warnings.warn(aliased_message(aliased, names, fit_intercept), stacklevel=4)

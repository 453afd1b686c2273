"""Check the arguments that `solve` and `solve_path` share."""

from typing import Any

from jaxlogreg.fitting.solver.fits import Limits
from jaxlogreg.fitting.solver.task import Form
from jaxlogreg.model.data import Data, check_count, check_data, check_matrix, check_number
from jaxlogreg.model.params import class_shape


def check_request(
    X: Any,
    y: Any,
    n_classes: int,
    sample_weight: Any,
    offset: Any,
    fit_intercept: bool,
    tol: Any,
    max_steps: int,
) -> tuple[Data, Form, Limits]:
    """Return the rows, the form of their model, and the limits, whose ``tol`` may be None."""
    n_classes = check_count("n_classes", n_classes, least=2)
    X = check_matrix(X, sparse=True)
    data = check_data(X, y, sample_weight, offset, class_shape(n_classes))
    tol = None if tol is None else check_number("tol", tol, upper=1)
    max_steps = min(check_count("max_steps", max_steps, least=0), 2**31 - 1)
    return data, Form(n_classes, bool(fit_intercept)), Limits(tol, max_steps)

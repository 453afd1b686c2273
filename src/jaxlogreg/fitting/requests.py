"""Check the arguments that `solve` and `solve_path` share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from jaxlogreg.fitting.observer import Observer
from jaxlogreg.fitting.solver.fits import Limits
from jaxlogreg.fitting.solver.task import Form
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    check_number,
    check_shapes,
    require_static,
)
from jaxlogreg.model.params import class_shape
from jaxlogreg.passes import processes
from jaxlogreg.passes.streaming.mapped import is_large_map


@dataclass(frozen=True)
class Request:
    """Checked arrays or a caller's batches, and how to fit them. ``limits.tol`` may be None."""

    rows: Data | Iterable[Any]
    form: Form
    limits: Limits
    distributed: bool
    observer: Observer | None

    @property
    def needs_host(self) -> bool:
        """Whether only the host's loop can do what is asked."""
        return not isinstance(self.rows, Data) or self.distributed or self.observer is not None


def check_request(
    given: Data,
    n_classes: int,
    fit_intercept: bool,
    limits: Limits,
    distributed: bool,
    observer: Observer | None = None,
) -> Request:
    """Check a caller's arguments."""
    n_classes = check_count("n_classes", n_classes, least=2)
    check = partial(_check_rows, given, class_shape(n_classes), distributed)
    rows = processes.together(check) if distributed else check()
    tol = None if limits.tol is None else check_number("tol", limits.tol, upper=1)
    max_steps = min(check_count("max_steps", limits.max_steps, least=0), 2**31 - 1)
    require_static("fit_intercept", fit_intercept)
    form = Form(n_classes, bool(fit_intercept))
    return Request(rows, form, Limits(tol, max_steps), bool(distributed), observer)


def _check_rows(given: Data, classes: tuple[int, ...], is_share: bool) -> Data | Iterable[Any]:
    if given.y is None:
        if (
            hasattr(given.X, "shape")
            or isinstance(given.X, str)
            or not isinstance(given.X, Iterable)
        ):
            raise TypeError("y is missing; without it, X must be an iterable of (X, y) batches")
        if given.weight is not None or given.offset is not None:
            raise ValueError("with batches, give weights and offsets as (X, y, weight, offset)")
        return given.X
    X = check_matrix(given.X, sparse=True, may_be_empty=is_share)
    if is_large_map(X):  # Its values are checked as they are read.
        return check_shapes(X, *given[1:], classes)
    return check_data(X, *given[1:], classes, may_be_weightless=is_share)

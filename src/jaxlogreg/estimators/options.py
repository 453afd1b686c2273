"""scikit-learn's arguments, of today and of earlier releases, as the settings of the core."""

import numbers
import warnings
from typing import Any

import numpy as np

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import check_count, check_number

_SOLVERS = (
    "auto",
    "lbfgs",
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)
_FIXED_RATIOS = {"l2": 0.0, "l1": 1.0}

# scikit-learn's usual `tol` and above mean the core's default accuracy; anything less tightens it.
_USUAL_TOL, _LOOSEST_TOL, _TIGHTEST_TOL = 1e-4, 1e-6, 1e-10
# A hundred iterations must be plenty, as people expect, while one is still a single pass.
_SHORT_ITERATIONS, _PASSES_PER_LONG_ITERATION = 10, 25


def is_unset(value: Any) -> bool:
    """Recognise None, and the placeholders in the ``get_params()`` of scikit-learn's classes."""
    return value is None or (isinstance(value, str) and value in ("deprecated", "warn"))


def check_flag(name: str, value: Any) -> bool:
    """Return a setting that must be true or false."""
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, str | None) or value not in (*choices, "deprecated"):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def alpha_from_inverse(name: str, C: Any) -> float:
    """Return the ``alpha`` of an inverse strength, which may be infinite."""
    if not isinstance(C, numbers.Real) or not float(C) > 0:
        raise ValueError(f"{name} must be above 0, not {C!r}")
    return 1 / float(C)


def is_unpenalised(penalty: Any) -> bool:
    """Check ``penalty``, and tell whether it asks for none."""
    if isinstance(penalty, numbers.Real):
        raise ValueError(f"the first argument is penalty, not {penalty!r}; name alpha= or C=")
    _check_choice("penalty", penalty, ("auto", "l1", "l2", "elasticnet", "none", None))
    return penalty in (None, "none")


def choose_l1_ratios(penalty: Any, name: str, given: list[Any] | None) -> list[float]:
    """Return the L1 shares to fit: the one that ``penalty`` names, or else those ``given``."""
    if given is None and penalty == "elasticnet":
        raise ValueError(f"penalty='elasticnet' needs {name}")
    ratios = [check_number(name, ratio, upper=1) for ratio in given or [0.0]]
    if is_unpenalised(penalty):
        return [0.0]
    if penalty not in _FIXED_RATIOS:
        return ratios
    if ratios not in ([0.0], [_FIXED_RATIOS[penalty]]):
        warnings.warn(f"penalty={penalty!r} overrides {name}; leave one out", stacklevel=4)
    return [_FIXED_RATIOS[penalty]]


def solver_tol(given: Any) -> float | None:
    """Return the ``tol`` of `solve` that an estimator's stands for."""
    tol: float = _USUAL_TOL if given is None else check_number("tol", given)
    return None if tol >= _USUAL_TOL else min(max(tol, _TIGHTEST_TOL), _LOOSEST_TOL)


def solver_settings(estimator: Any, n_classes: int) -> dict[str, Any]:
    """Check the arguments that both logistic estimators have, and return keywords for `solve`."""
    _check_choice("solver", estimator.solver, _SOLVERS)
    _check_choice("multi_class", estimator.multi_class, ("auto", "multinomial", "ovr"))
    if estimator.multi_class == "ovr" and n_classes > 2:
        raise ValueError(
            "multi_class='ovr' is another model than the softmax that this estimator fits; "
            "wrap the estimator in sklearn.multiclass.OneVsRestClassifier"
        )
    max_iter = check_count("max_iter", estimator.max_iter, least=0)
    n_long = max(max_iter - _SHORT_ITERATIONS, 0)
    return {
        "fit_intercept": check_flag("fit_intercept", estimator.fit_intercept),
        "tol": solver_tol(estimator.tol),
        "max_steps": max_iter - n_long + n_long * _PASSES_PER_LONG_ITERATION,
    }


def count_iterations(steps: Array, max_iter: int) -> Array:
    """Return the least ``max_iter`` that allows these steps; finding the start counts as one."""
    steps = np.maximum(steps, min(max_iter, 1))
    n_long = -(-(steps - _SHORT_ITERATIONS) // _PASSES_PER_LONG_ITERATION)
    return np.where(n_long > 0, _SHORT_ITERATIONS + n_long, steps).astype(np.int32)

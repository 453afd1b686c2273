"""Logistic regression in JAX: the true optimum on raw data, fast, as an ordinary JAX function."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxlogreg.fitting.least_squares import least_squares
from jaxlogreg.fitting.naive_bayes import fit_naive_bayes
from jaxlogreg.fitting.path import solve_path
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.fitting.training.loop import History, Run
from jaxlogreg.model.closed_form import closed_form_grad, closed_form_hessian
from jaxlogreg.model.gradient_check import GradientReport, check_gradients
from jaxlogreg.model.labels import binomial_proportions, from_signs, to_signs
from jaxlogreg.model.naive_bayes import (
    NaiveBayes,
    ParameterCounts,
    count_parameters,
    naive_bayes_to_logistic,
    naive_bayes_to_quadratic,
)
from jaxlogreg.model.objective import loss
from jaxlogreg.model.odds import log_odds, odds, odds_ratios, probability_from_odds
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.model.polynomial import expand_polynomial, polynomial_names
from jaxlogreg.model.prediction import logits, predict, predict_log_proba, predict_proba
from jaxlogreg.model.squared_loss import squared_loss

if TYPE_CHECKING:
    from jaxlogreg.estimators.logistic import LogisticRegression
    from jaxlogreg.estimators.logistic_cv import LogisticRegressionCV
    from jaxlogreg.estimators.naive_bayes import GaussianNB
    from jaxlogreg.files.datasets import LabelledData, load_dataset
    from jaxlogreg.fitting.alpha_grid import alpha_grid
    from jaxlogreg.fitting.cross_validation import CrossValidation, cross_validate
    from jaxlogreg.fitting.scan import scan_columns
    from jaxlogreg.fitting.wald import WaldStatus, WaldTest, wald_test
    from jaxlogreg.inference.estimation import ConvergenceError
    from jaxlogreg.inference.infer import infer
    from jaxlogreg.inference.separability import Separability, check_separability
    from jaxlogreg.inference.separation import SeparationError
    from jaxlogreg.inference.table import Inference

__version__ = "0.1.0"

# These modules bring in other libraries, so each loads when it is first used.
_LAZY = {
    "ConvergenceError": "inference.estimation",
    "Inference": "inference.table",
    "WaldStatus": "fitting.wald",
    "WaldTest": "fitting.wald",
    "wald_test": "fitting.wald",
    "scan_columns": "fitting.scan",
    "infer": "inference.infer",
    "SeparationError": "inference.separation",
    "CrossValidation": "fitting.cross_validation",
    "GaussianNB": "estimators.naive_bayes",
    "LabelledData": "files.datasets",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "Separability": "inference.separability",
    "alpha_grid": "fitting.alpha_grid",
    "check_separability": "inference.separability",
    "cross_validate": "fitting.cross_validation",
    "load_dataset": "files.datasets",
}

__all__ = [
    "ConvergenceError",
    "CrossValidation",
    "Fit",
    "GaussianNB",
    "GradientReport",
    "History",
    "Inference",
    "LabelledData",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NaiveBayes",
    "ParameterCounts",
    "Params",
    "Run",
    "Separability",
    "SeparationError",
    "Status",
    "WaldStatus",
    "WaldTest",
    "alpha_grid",
    "binomial_proportions",
    "check_gradients",
    "check_separability",
    "closed_form_grad",
    "closed_form_hessian",
    "count_parameters",
    "cross_validate",
    "expand_polynomial",
    "fit_naive_bayes",
    "from_signs",
    "infer",
    "init_params",
    "least_squares",
    "load_dataset",
    "log_odds",
    "logits",
    "loss",
    "naive_bayes_to_logistic",
    "naive_bayes_to_quadratic",
    "odds",
    "odds_ratios",
    "polynomial_names",
    "predict",
    "predict_log_proba",
    "predict_proba",
    "probability_from_odds",
    "scan_columns",
    "solve",
    "solve_path",
    "squared_loss",
    "to_signs",
    "train",
    "wald_test",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})

"""Logistic regression in JAX: the true optimum on raw data, fast, as an ordinary JAX function."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.fitting.training.loop import History, Run
from jaxlogreg.model.closed_form import closed_form_grad, closed_form_hessian
from jaxlogreg.model.gradient_check import GradientReport, check_gradients
from jaxlogreg.model.objective import loss
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.model.prediction import logits, predict, predict_log_proba, predict_proba

if TYPE_CHECKING:
    from jaxlogreg.files.datasets import LabelledData, load_dataset

__version__ = "0.1.0"

# Names above the core. Their modules bring in other libraries, so each loads when first used.
_LAZY = {
    "solve_path": "fitting.path",
    "CrossValidation": "fitting.cross_validation",
    "alpha_grid": "fitting.cross_validation",
    "cross_validate": "fitting.cross_validation",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "GaussianNB": "estimators.naive_bayes",
    "NaiveBayes": "model.naive_bayes",
    "count_parameters": "model.naive_bayes",
    "naive_bayes_to_logistic": "model.naive_bayes",
    "naive_bayes_to_quadratic": "model.naive_bayes",
    "fit_naive_bayes": "fitting.naive_bayes",
    "expand_polynomial": "model.polynomial",
    "polynomial_names": "model.polynomial",
    "odds": "model.odds",
    "log_odds": "model.odds",
    "odds_ratios": "model.odds",
    "probability_from_odds": "model.odds",
    "from_signs": "model.labels",
    "to_signs": "model.labels",
    "binomial_proportions": "model.labels",
    "squared_loss": "model.squared_loss",
    "least_squares": "fitting.least_squares",
    "Separability": "inference.separability",
    "check_separability": "inference.separability",
    "LabelledData": "files.datasets",
    "load_dataset": "files.datasets",
}

__all__ = [
    "Fit",
    "GradientReport",
    "History",
    "LabelledData",
    "Params",
    "Run",
    "Status",
    "check_gradients",
    "closed_form_grad",
    "closed_form_hessian",
    "init_params",
    "load_dataset",
    "logits",
    "loss",
    "predict",
    "predict_log_proba",
    "predict_proba",
    "solve",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})

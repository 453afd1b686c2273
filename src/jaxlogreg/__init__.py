"""Logistic regression in JAX: the true optimum on raw data, fast, as an ordinary JAX function."""

from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.stages import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.train import train
from jaxlogreg.fitting.training.loop import History, Run
from jaxlogreg.model.closed_form import closed_form_grad, closed_form_hessian
from jaxlogreg.model.gradient_check import GradientReport, check_gradients
from jaxlogreg.model.objective import loss
from jaxlogreg.model.params import Params, init_params
from jaxlogreg.model.prediction import logits, predict, predict_log_proba, predict_proba

__version__ = "0.1.0"

__all__ = [
    "Fit",
    "GradientReport",
    "History",
    "Params",
    "Run",
    "Status",
    "check_gradients",
    "closed_form_grad",
    "closed_form_hessian",
    "init_params",
    "logits",
    "loss",
    "predict",
    "predict_log_proba",
    "predict_proba",
    "solve",
    "train",
]

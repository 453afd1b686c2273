"""Check the gradient of a run's objective on its own training rows."""

import numpy as np

from jaxlogreg.experiments.data.datasets import Dataset
from jaxlogreg.experiments.data.features import densified
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.model.closed_form import closed_form_grad
from jaxlogreg.model.gradient_check import GradientReport, check_gradients
from jaxlogreg.model.objective import loss
from jaxlogreg.model.params import Params, class_shape

# Finite differences cost some thirty passes an entry, and an error shows on few rows as on many.
_MOST_ROWS = 1000
_MOST_CELLS = 1 << 24


def check_objective(dataset: Dataset, settings: Settings) -> GradientReport:
    """Compare autodiff with finite differences and the closed form, at a seeded random point.

    At zero the penalty's gradient would vanish, and hide its own errors.
    """
    rng = np.random.default_rng(settings.seed)
    width = dataset.shape.n_features
    X, y = dataset.train.sample(densified, (width,), min(_MOST_ROWS, _MOST_CELLS // width + 2))
    classes = class_shape(dataset.shape.n_classes)
    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1) * np.sqrt(X.shape[1])
    coef = rng.standard_normal((*classes, X.shape[1])) / spread
    params = Params(coef, rng.standard_normal(classes) - coef @ X.mean(axis=0))
    penalty = (settings.model.alpha, settings.model.l1_ratio)
    return check_gradients(
        lambda params: loss(params, X, y, *penalty),
        params,
        reference=closed_form_grad(params, X, y, *penalty),
    )

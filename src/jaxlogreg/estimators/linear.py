"""What the two logistic estimators share: ``coef_`` and ``intercept_``, and how they are found."""

import warnings
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning

from jaxlogreg.estimators.classifier import Classifier
from jaxlogreg.estimators.features import feature_names, learn_features, naming_bad_cells
from jaxlogreg.estimators.options import check_flag
from jaxlogreg.estimators.targets import (
    read_labels,
    read_weights,
    require_two_classes,
    warn_of_other_orders,
    weigh_classes,
)
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.existence.aliasing import dependence_message
from jaxlogreg.inference.existence.separation import settle_status
from jaxlogreg.inputs.advice import ADVICE
from jaxlogreg.inputs.matrices import require_finite_cells
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params
from jaxlogreg.model.prediction import logits


class LinearClassifier(Classifier):
    """A logistic model held in ``coef_``, ``intercept_`` and ``classes_``, which users may set."""

    class_weight: Any
    fit_intercept: bool
    max_iter: int
    coef_: Array
    intercept_: Array
    _predicts_on_device = True

    def __sklearn_is_fitted__(self) -> bool:
        """Tell whether there are coefficients."""
        return hasattr(self, "coef_")

    @property
    def params_(self) -> Params:
        """The model as the core's functions take it."""
        self._require_fitted()
        coef = self.coef_.toarray() if scipy.sparse.issparse(self.coef_) else self.coef_
        coef = np.atleast_2d(np.asarray(coef, np.float64))
        intercept = np.asarray(self.intercept_, np.float64).reshape(-1)
        if len(coef) == len(intercept) == 1:
            return Params(coef[0], intercept.reshape(()))
        return Params(coef, intercept.repeat(len(coef)) if len(intercept) == 1 else intercept)

    def decision_function(self, X: Any) -> Array:
        """Return the logits: shape ``(rows,)`` for two classes, else ``(rows, classes)``."""
        return self._scores(X)

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse array, which is smaller when most of it is 0."""
        self._require_fitted()
        self.coef_ = scipy.sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as a NumPy array, as a fit does."""
        self.coef_ = np.atleast_2d(self.params_.coef)
        return self

    def _logits(self, X: Array) -> Array:
        scores = np.asarray(logits(self.params_, X), np.float64)
        if not np.isfinite(scores).all():
            require_finite_cells(X, feature_names(self))
            raise ValueError("the logits are not finite: X or coef_ is too large, or coef_ has NaN")
        return scores

    def _read_training_data(
        self, X: Any, y: Any, sample_weight: Any, penalised: bool, keep_device: bool = False
    ) -> Data:
        """Learn the columns and the classes, and return the rows with their whole weights."""
        warn_of_other_orders(X=X, y=y, sample_weight=sample_weight)
        intercept = check_flag("fit_intercept", self.fit_intercept)
        X = learn_features(
            self,
            X,
            sample_weight,
            penalised=penalised,
            intercept=intercept,
            keep_device=keep_device,
        )
        self.classes_, codes = read_labels(y, X.shape[0])
        weight = read_weights(sample_weight, X)
        weight = weigh_classes(self.class_weight, self.classes_, codes, weight)
        require_two_classes(self.classes_, codes, weight)
        return Data(X, codes, weight)

    def _solve(
        self, data: Data, alpha: float, l1_ratio: float, init: Params | None, **settings: Any
    ) -> Fit:
        """Fit all rows, keep the parameters, and warn unless they are the optimum."""
        n_classes = len(self.classes_)
        with naming_bad_cells(self, data.X, data.weight):
            fit = solve(
                data.X, data.y, n_classes, alpha, l1_ratio, data.weight, init=init, **settings
            )
            if fit.status == Status.INVALID_INPUT:
                raise ValueError(f"X cannot be fitted: {ADVICE[fit.status]}")
        status, advice = fit.status, None
        if alpha == 0:
            names, fit_intercept = feature_names(self), settings["fit_intercept"]
            status, advice = settle_status(data, n_classes, fit, fit_intercept, names)
            if dependence := dependence_message(data, fit_intercept, names):
                warnings.warn(dependence, stacklevel=3)
        self._keep(fit.params, status)
        if not fit.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge: {advice or self._advice(status)}",
                ConvergenceWarning,
                stacklevel=3,
            )
        return fit

    def _keep(self, params: Params, status: Status) -> None:
        self.coef_ = np.array(params.coef, np.float64, ndmin=2)
        self.intercept_ = np.array(params.intercept, np.float64, ndmin=1)
        self.status_, self.solver_ = status, "jaxlogreg"

    def _advice(self, status: Status) -> str:
        """Return the cause of a status, and its remedy in terms of this estimator's arguments."""
        if status == Status.MAX_STEPS:
            return f"max_iter={self.max_iter} stopped it short of the optimum; raise max_iter"
        return ADVICE[status]

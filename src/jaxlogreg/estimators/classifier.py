"""What every estimator shares: predictions from logits, and a fit that is all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from jaxlogreg.estimators.features import read_features
from jaxlogreg.model.arrays import Array


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier, given `_logits` and `__sklearn_is_fitted__`."""

    classes_: Array

    def _logits(self, X: Array) -> Array:
        """Return the logits of a checked matrix: shape ``(rows,)`` for two classes."""
        raise NotImplementedError

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _query(self, X: Any) -> Array:
        self._require_fitted()
        return read_features(self, X, reset=False)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the estimator as it was if a fit fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class, in the type of the labels; of equals, the first."""
        scores = self._logits(self._query(X))
        chosen = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_)[chosen]

    def predict_proba(self, X: Any) -> Array:
        """Return shape ``(rows, classes)``: probabilities in the order of ``classes_``."""
        scores = self._logits(self._query(X))
        return expit(_both_signs(scores)) if scores.ndim == 1 else softmax(scores, axis=1)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, which stays finite far from the data."""
        scores = self._logits(self._query(X))
        return log_expit(_both_signs(scores)) if scores.ndim == 1 else log_softmax(scores, axis=1)

    def __sklearn_tags__(self) -> Any:
        """Declare that X may be sparse."""
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _both_signs(scores: Array) -> Array:
    """Return each class's log-odds. ``1 - p`` would round a small probability to 0."""
    both = np.empty((len(scores), 2))
    both[:, 0], both[:, 1] = -scores, scores
    return both

"""What every estimator shares: predictions from logits, and a fit that is all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from jaxlogreg.estimators.features import feature_names, read_features, read_offset
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.predictor import Predictor, choose, probabilities
from jaxlogreg.model.arrays import Array


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier, given `_logits` and `__sklearn_is_fitted__`."""

    classes_: Array
    encoder_: Encoder | None = None
    _loaded: Predictor | None = None  # What the model file said, until the next fit.
    _order: list[int]  # The place in that file of each of `classes_`.
    _booleans: tuple[str, ...] = ()
    _predicts_on_device = False

    def _logits(self, X: Array) -> Array:
        """Return the logits of a checked matrix: shape ``(rows,)`` for two classes."""
        raise NotImplementedError

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _query(self, X: Any) -> Array:
        self._require_fitted()
        return read_features(self, X, keep_device=self._predicts_on_device)

    def _scores(self, X: Any) -> Array:
        scores, offset = self._logits(self._query(X)), self._loaded.offset if self._loaded else None
        if offset is None:
            return scores
        return scores + read_offset(offset, X) * (-1 if self._is_reversed else 1)

    @property
    def _is_reversed(self) -> bool:
        """Whether a model file's positive class, which its offset favours, is the first of two."""
        return self._loaded is not None and self._order == [1, 0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names that go with the coefficients or means, such as ``"sex=male"``.

        Args:
            input_features: Names for the columns of an array; by default x0, x1 and so on.
        """
        self._require_fitted()
        names = feature_names(self)
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if len(input_features) != self.n_features_in_ or list(input_features) != list(known):
                raise ValueError("input_features must name the columns that were fitted, in order")
            names = input_features if names is None else names
        return np.array(
            Encoder.of_array(self.n_features_in_).columns if names is None else names, object
        )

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
        scores, threshold = self._scores(X), self._loaded.threshold if self._loaded else None
        chosen = 1 - choose(-scores, threshold) if self._is_reversed else choose(scores, threshold)
        return np.asarray(self.classes_)[chosen]

    def predict_proba(self, X: Any) -> Array:
        """Return shape ``(rows, classes)``: probabilities in the order of ``classes_``."""
        return probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, which stays finite far from the data."""
        scores = self._scores(X)
        return log_expit(_both_signs(scores)) if scores.ndim == 1 else log_softmax(scores, axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of the rows that `predict` gets right."""
        kind = y.dtype.kind if type(y) is np.ndarray and sample_weight is None else "O"
        if (
            kind in "biuU"
            and (found := self.predict(X)).dtype.kind == kind
            and found.shape == y.shape
        ):
            return float(np.mean(y == found))  # Such labels cannot fail scikit-learn's slow checks.
        return float(super().score(X, y, sample_weight))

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

"""`GaussianNB`: Gaussian naive Bayes behind scikit-learn's interface."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from jaxlogreg.estimators.classifier import Classifier
from jaxlogreg.estimators.features import feature_names, learn_features, read_features
from jaxlogreg.estimators.options import check_flag
from jaxlogreg.estimators.targets import read_labels, read_weights, require_two_classes
from jaxlogreg.fitting.moments import Moments, host_moments
from jaxlogreg.fitting.naive_bayes import model_from_moments
from jaxlogreg.inputs.matrices import column_name, require_finite_cells
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data, as_array, check_number
from jaxlogreg.model.naive_bayes import NaiveBayes
from jaxlogreg.model.prediction import logits
from jaxlogreg.model.sparse import is_sparse

_BLOCK_CELLS = 1 << 21


class GaussianNB(Classifier):
    """Gaussian naive Bayes, whose predictions do not depend on the units of the columns.

    Args:
        priors: Each class's probability, in the order of ``classes_``; by default, its share.
        var_smoothing: The share of each column's own variance that is added to every class's.
        shared_variance: Whether all classes have one variance, which makes the model logistic.

    Attributes:
        classes_: The sorted labels.
        class_count_: Shape ``(classes,)``: the weight of each class.
        class_prior_: Shape ``(classes,)``.
        theta_: Shape ``(classes, features)``: the means.
        var_: Shape ``(classes, features)``. A constant column has 1, and no influence.
        epsilon_: Shape ``(features,)``: what smoothing added to the variances.

    >>> model = GaussianNB().fit([[1.0], [3.0], [4.0], [8.0]], ["a", "a", "b", "b"])
    >>> print(model.theta_[:, 0], model.predict([[2.0], [7.0]]))
    [2. 6.] ['a' 'b']
    """

    def __init__(  # noqa: D107 - the class describes the arguments
        self, *, priors: Any = None, var_smoothing: float = 1e-9, shared_variance: bool = False
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.shared_variance = shared_variance

    def __sklearn_is_fitted__(self) -> bool:
        """Tell whether there are means."""
        return hasattr(self, "theta_")

    @property
    def params_(self) -> NaiveBayes:
        """The model as the core's functions take it."""
        self._require_fitted()
        variance = np.asarray(self.var_)
        shared = self.shared_variance and np.all(variance == variance[:1])
        return NaiveBayes(self.class_prior_, self.theta_, variance[0] if shared else variance)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Measure each class's mean and variance.

        Args:
            X: Shape ``(rows, features)``: an array, a sparse matrix or a data frame.
            y: Shape ``(rows,)``: labels of any one type.
            sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        """
        with self._all_or_nothing():
            X = learn_features(self, X, sample_weight)
            self.classes_, codes = read_labels(y, X.shape[0])
            weight = read_weights(sample_weight, X)
            require_two_classes(self.classes_, codes, weight)
            self._learn(Data(X, codes, weight), None)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The model is that of `fit` on all the rows so far.

        Args:
            X: Shape ``(rows, features)``.
            y: Shape ``(rows,)``. A batch need not hold every class.
            classes: Every label that will occur. The first call needs it.
            sample_weight: Shape ``(rows,)``.
        """
        earlier: Moments | None = getattr(self, "_moments", None)
        if self._loaded:
            raise ValueError("a loaded model lacks the sums that partial_fit adds to; call fit")
        with self._all_or_nothing():
            self._declare_classes(classes, first=not hasattr(self, "classes_"))
            if earlier is None:
                X = learn_features(self, X, sample_weight)
            else:
                X = read_features(self, X, allow_unseen=False)
            data = Data(X, self._class_numbers(y, X.shape[0]), read_weights(sample_weight, X))
            if data.weight is None or data.weight.any():
                self._learn(data, earlier)
        return self

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return shape ``(rows, classes)``: ``log P(class) + log P(row | class)``."""
        X, model = self._query(X), self.params_
        variance = np.broadcast_to(model.variance, np.shape(model.mean))

        def of_block(block: Array) -> Array:
            normals = zip(np.asarray(model.mean), np.sqrt(variance), strict=True)
            scaled = ((block - mean) / deviation for mean, deviation in normals)
            return np.column_stack([np.einsum("ij,ij->i", each, each) for each in scaled])

        with np.errstate(divide="ignore", over="ignore"):
            heights = np.log(model.prior) - (np.log(2 * np.pi) + np.log(variance)).sum(axis=1) / 2
            return heights - self._map_blocks(of_block, X) / 2

    def _logits(self, X: Array) -> Array:
        model = self.params_
        return self._map_blocks(lambda block: logits(model, block), X)

    def _map_blocks(self, function: Callable[[Array], Array], X: Array) -> Array:
        """Apply a function to dense blocks of rows, each of which must be finite."""
        size, parts = max(_BLOCK_CELLS // X.shape[1], 1), []
        for start in range(0, X.shape[0], size):
            block = X[start : start + size]
            block = block.toarray() if is_sparse(block) else block
            if not np.isfinite(block).all():
                require_finite_cells(X, feature_names(self))
            parts.append(function(block))
        return np.concatenate(parts)

    def _declare_classes(self, classes: Any, first: bool) -> None:
        if classes is None:
            if first:
                raise ValueError("classes must be passed on the first call to partial_fit")
            return
        given, numbers = read_labels(classes, name="classes")
        if first:
            require_two_classes(given, numbers, None)
            self.classes_ = given
        elif given.tolist() != self.classes_.tolist():
            raise ValueError(
                f"classes={given.tolist()} is not the same as on the last call to partial_fit, "
                f"when it was {self.classes_.tolist()}"
            )

    def _class_numbers(self, y: Any, n_rows: int) -> Array:
        labels, codes = read_labels(y, n_rows)
        place = {label: number for number, label in enumerate(self.classes_.tolist())}
        if strays := [label for label in labels.tolist() if label not in place]:
            raise ValueError(f"y has the labels {strays}, which are not in classes {list(place)}")
        return np.array([place[label] for label in labels.tolist()])[codes]

    def _learn(self, data: Data, earlier: Moments | None) -> None:
        smoothing = check_number("var_smoothing", self.var_smoothing)
        shared = check_flag("shared_variance", self.shared_variance)
        moments = host_moments(data, len(self.classes_))
        with np.errstate(all="ignore"):
            if earlier is not None:
                moments = earlier.with_rows(moments)
            model = model_from_moments(moments, np.float64(0), shared)
            self.epsilon_ = smoothing * moments.merge().variance
            variance = np.broadcast_to(model.variance, model.mean.shape) + self.epsilon_
        if not np.isfinite(model.prior).all():
            raise ValueError("the sum of sample_weight is beyond the range of float64")
        if not (usable := np.isfinite(variance).all(axis=0)).all():
            require_finite_cells(data.X, feature_names(self), data.weight)
            name = column_name(feature_names(self), int(np.argmin(usable)))
            raise ValueError(
                f"the variance of column {name} of X is "
                "beyond the range of float64; change the column's units"
            )
        self.class_prior_ = model.prior if self.priors is None else self._given_priors()
        self.theta_, self.var_ = model.mean, variance
        self._moments, self.class_count_ = moments, moments.count.copy()

    def _given_priors(self) -> Array:
        priors = np.array(as_array("priors", self.priors), np.float64)
        if priors.shape != self.classes_.shape:
            raise ValueError(
                f"priors has shape {priors.shape}, but there are {len(self.classes_)} classes"
            )
        if not (np.all(priors >= 0) and np.isclose(priors.sum(), 1)):
            raise ValueError(f"priors must be non-negative and sum to 1, not {priors.tolist()}")
        return priors

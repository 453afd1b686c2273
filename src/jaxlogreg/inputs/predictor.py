"""`Predictor`: a fitted model with its encoding, which is all that a model file holds.

A logistic model of degree 1 predicts with NumPy alone, which spares a command the import of JAX.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import Array, Columns
from jaxlogreg.inputs.encoding.blocks import row_blocks
from jaxlogreg.inputs.encoding.encoder import Encoder


class Logistic(NamedTuple):
    """The fields of `Params`."""

    coef: Array
    intercept: Array


class Normals(NamedTuple):
    """The fields of `NaiveBayes`."""

    prior: Array
    mean: Array
    variance: Array


class Origin(NamedTuple):
    """The estimator that a model came from: its class, arguments and lesser fitted attributes."""

    name: str
    arguments: dict[str, Any]
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Predictor:
    """Columns are encoded, perhaps standardised, perhaps expanded, and then given to ``params``.

    Attributes:
        encoder: How columns become features.
        classes: The labels, as a list or an array; of two, the later is positive.
        params: A `Params` or a `NaiveBayes`, or a tuple with the same fields.
        standardized: Whether ``encoder.scaling`` is applied. If the expansion was standardised too,
            fold that into ``params`` with `Scaling.to_own_units`.
        degree: Of the polynomial expansion.
        interactions: Whether the expansion has products of different features.
        threshold: The probability from which the later of two classes is predicted. With None the
            likeliest class is, and the first of equals.
        label: The name of the column that was predicted, if it is known.
        offset: The name of a column that is added to the logit of two classes, or None.
        hints: How the training file was read, such as its decimal mark.
        settings: How the model was fitted, such as ``alpha`` and ``l1_ratio``; only a record.
        origin: The estimator that was saved, or None for a model from a command.
    """

    encoder: Encoder
    classes: Any
    params: Any
    standardized: bool = False
    degree: int = 1
    interactions: bool = True
    threshold: float | None = None
    label: str | None = None
    offset: str | None = None
    hints: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin | None = None

    @property
    def is_logistic(self) -> bool:
        """Whether the model is logistic regression, and not naive Bayes."""
        return hasattr(self.params, "coef")

    def logits(self, columns: Columns, offset: Array | None = None) -> Array:
        """Return shape ``(rows,)`` for two classes, else ``(rows, classes)``.

        A row is NaN if it has a missing number for which the encoder has no fill.
        """
        if offset is None and self.offset is not None:
            raise UserError(f"the model needs its offset, the column {self.offset!r}")
        if self.is_logistic and self.degree == 1:
            scaling = self.encoder.scaling if self.standardized else None
            params = scaling.to_own_units(self.params) if scaling else self.params
            scores = self.encoder.logits(columns, *params)
        else:
            columns = self.encoder.match(columns)
            by_feature = self.params.coef if self.is_logistic else self.params.mean
            blocks = row_blocks(columns.n_rows, np.size(by_feature) // 16) or [slice(0)]
            scores = np.concatenate([self._in_core(columns.take(rows)) for rows in blocks])
        return scores if offset is None else scores + offset

    def matrix(self, columns: Columns) -> Array:
        """Return the matrix that ``params`` take."""
        sparse = None if self.degree == 1 and self.is_logistic else False
        X = self.encoder.matrix(columns, standardize=self.standardized, sparse=sparse)
        if self.degree == 1:
            return X
        expand = import_module("jaxlogreg.model.polynomial").expand_polynomial
        with np.errstate(all="ignore"):
            return expand(X, self.degree, interactions=self.interactions)

    def _in_core(self, columns: Columns) -> Array:
        if not columns.n_rows:
            return np.empty((0,) if len(self.classes) == 2 else (0, len(self.classes)))
        core = import_module("jaxlogreg.model.prediction")
        params = (core.Params if self.is_logistic else core.NaiveBayes)(*self.params)
        return core.logits(params, self.matrix(columns))

    def predict(self, columns: Columns, offset: Array | None = None) -> tuple[Array, Array]:
        """Return each row's number in ``classes``, and probabilities of shape ``(rows, classes)``.

        A row that cannot be predicted has -1 and NaN. `Encoder.surprises` counts the causes.
        """
        scores = self.logits(columns, offset)
        shares = probabilities(scores)
        return np.where(np.isnan(shares[:, 0]), -1, choose(scores, self.threshold)), shares


def choose(scores: Array, threshold: float | None) -> Array:
    """Return each row's class number, given its logits."""
    if scores.ndim == 2:
        return scores.argmax(axis=1)
    if threshold is None:
        return (scores > 0).astype(np.intp)
    with np.errstate(divide="ignore"):
        return (scores >= np.log(np.divide(threshold, 1 - threshold))).astype(np.intp)


@np.errstate(all="ignore")
def probabilities(scores: Array) -> Array:
    """Return every class's probability. ``1 - p`` would round a small one to 0."""
    if scores.ndim == 1:
        both = np.empty((len(scores), 2))
        both[:, 0], both[:, 1] = scores, -scores
        np.exp(both, out=both)
        both += 1
        return np.reciprocal(both, out=both)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares

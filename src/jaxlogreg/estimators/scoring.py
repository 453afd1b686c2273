"""Score the fits of each fold with one of scikit-learn's scorers."""

import copy
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from jaxlogreg.estimators.logistic import LogisticRegression
from jaxlogreg.fitting.cross_validation import FoldPaths
from jaxlogreg.fitting.folds import Fold
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data


def check_scorer(scoring: Any) -> Callable[..., float]:
    """Return the scorer that a name or a callable stands for."""
    if not isinstance(scoring, str) and not callable(scoring):
        raise ValueError(f"scoring must be one scorer's name, a callable or None, not {scoring!r}")
    scorer: Callable[..., float] = get_scorer(scoring)
    return scorer


def weight_keywords(scorer: Any, weight: Array | None) -> dict[str, Array]:
    """Return the keywords that give a scorer the weights, or warn that it takes none."""
    if weight is None:
        return {}
    parameters = inspect.signature(_metric(scorer)).parameters.values()
    if any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        return {"sample_weight": weight}
    warnings.warn("scoring takes no sample_weight, so its rows all count alike", stacklevel=4)
    return {}


def _metric(scorer: Any) -> Any:
    """Return the function inside a result of ``make_scorer``; any other scorer is its own."""
    return getattr(scorer, "_score_func", scorer)


def _with_labels(scorer: Any, classes: Array) -> tuple[Any, Array]:
    """Return a scorer that knows every class, which a fold may not hold, and the labels it sees.

    They are class numbers, so that "f1" suits any labels, unless the scorer names some itself.
    """
    keywords = getattr(scorer, "_kwargs", None)
    if keywords is None:
        return scorer, np.arange(len(classes))
    named = {keywords.get("pos_label"), *np.ravel(keywords.get("labels")).tolist()} - {None}
    labels = classes if named and named <= set(classes.tolist()) else np.arange(len(classes))
    if "labels" in inspect.signature(_metric(scorer)).parameters:
        scorer = copy.copy(scorer)
        scorer._kwargs = {"labels": labels, **keywords}
    return scorer, labels


def score_folds(
    scorer: Any,
    metadata: Mapping[str, Any],
    data: Data,
    classes: Array,
    folds: Sequence[Fold],
    paths: FoldPaths,
    grid: tuple[Array, Array],
) -> Array:
    """Return shape ``(folds, l1_ratios, alphas)``, where ``grid`` holds the ratios and alphas."""
    scorer, labels = _with_labels(scorer, classes)
    model, scores = LogisticRegression(), np.zeros(paths.status.shape)
    model.classes_, model.n_features_in_ = labels, data.X.shape[1]
    for number, fold in enumerate(folds):
        rows = fold.test if data.weight is None else fold.test[data.weight[fold.test] > 0]
        if not len(rows):
            continue
        X, y = data.X[rows], labels[data.y[rows]]
        keywords = {name: _of_rows(value, rows, len(data.y)) for name, value in metadata.items()}
        for ratio, alpha in np.ndindex(scores.shape[1:]):
            packed = paths.packed[number, ratio, alpha]
            model.l1_ratio, model.alpha = grid[0][ratio], grid[1][alpha]
            model.coef_, model.intercept_ = packed[:, :-1], packed[:, -1]
            scores[number, ratio, alpha] = scorer(model, X, y, **keywords)
    return scores


def _of_rows(value: Any, rows: Array, n_rows: int) -> Any:
    """Take some rows of metadata that has one entry for each row; leave any other whole."""
    return np.asarray(value)[rows] if np.shape(value)[:1] == (n_rows,) else value

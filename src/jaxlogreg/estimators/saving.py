"""An estimator as the `Predictor` that a model file holds, and back."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from jaxlogreg.estimators.classifier import Classifier
from jaxlogreg.estimators.logistic import LogisticRegression
from jaxlogreg.estimators.logistic_cv import LogisticRegressionCV
from jaxlogreg.estimators.naive_bayes import GaussianNB
from jaxlogreg.estimators.plain_data import from_json, to_json
from jaxlogreg.fitting.status import Status
from jaxlogreg.inputs.columns import Array
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import level_as_number
from jaxlogreg.inputs.predictor import Origin, Predictor

_CLASSES = {each.__name__: each for each in (LogisticRegressionCV, LogisticRegression, GaussianNB)}
_NUMBERS = (
    *("alpha_", "C_", "l1_ratio_", "alphas_", "Cs_", "l1_ratios_", "scores_"),
    *("n_iter_", "class_count_", "epsilon_"),
)
_SETTINGS = ("alpha", "l1_ratio", "fit_intercept")
_MALFORMED = (TypeError, ValueError, KeyError, OverflowError, RecursionError)


def to_predictor(model: Any) -> Predictor:
    """Describe a fitted estimator."""
    if not isinstance(model, LogisticRegressionCV | LogisticRegression | GaussianNB):
        raise TypeError(
            "save takes a LogisticRegression, a LogisticRegressionCV or a GaussianNB of jaxlogreg, "
            f"not {type(model).__module__}.{type(model).__name__}"
        )
    params, loaded = model.params_, model._loaded
    if loaded and loaded.origin is None:
        return replace(loaded, params=_reordered(params, np.argsort(model._order).tolist()))
    described = loaded or Predictor(_encoder_of(model), model.classes_, params)
    return replace(described, classes=model.classes_, params=params, origin=_origin_of(model))


def _encoder_of(model: Any) -> Encoder:
    if model.encoder_ is not None:
        return model.encoder_
    if hasattr(model, "feature_names_in_"):
        return Encoder(tuple(map(str, model.feature_names_in_)), booleans=model._booleans)
    return Encoder.of_array(np.shape(model.params_[isinstance(model, GaussianNB)])[-1])


def _origin_of(model: Any) -> Origin:
    arguments = {}
    for name, value in model.get_params(deep=False).items():
        with suppress(TypeError):  # A splitter, a scorer or a random state is code.
            arguments[name] = to_json(value)
    numbers = {name: getattr(model, name, None) for name in _NUMBERS}
    attributes = {n: to_json(v) for n, v in numbers.items() if isinstance(v, np.ndarray | float)}
    if hasattr(model, "status_"):
        attributes["status_"] = Status(model.status_).name
    if model.encoder_ is not None:  # The frame may have had columns that were left out.
        attributes["n_features_in_"] = model.n_features_in_
        attributes["feature_names_in_"] = to_json(getattr(model, "feature_names_in_", None))
    kind = next(name for name, each in _CLASSES.items() if isinstance(model, each))
    return Origin(kind, arguments, attributes)


def to_estimator(saved: Predictor) -> Classifier:
    """Return a fitted estimator. Without an expansion, its parameters are in the columns' units."""
    encoder = saved.encoder
    if encoder.scaling and saved.standardized and saved.degree == 1:
        params = encoder.scaling.to_own_units(saved.params)
        saved = replace(saved, params=params, standardized=False)
    model, classes = _unfitted(saved), np.asarray(saved.classes)
    order = list(range(len(classes)))
    if saved.origin is None:  # scikit-learn's metrics take the classes to be sorted.
        classes = _typed(classes)
        order = np.argsort(classes).tolist()
    model.classes_, model._loaded, model._order = classes[order], saved, order
    _set_params(model, _reordered(saved.params, order))
    model.n_features_in_ = len(encoder.columns)
    if encoder.named:
        model.feature_names_in_ = np.array(encoder.columns, object)
    is_plain = encoder.fills is None and not (encoder.factors or encoder.dates or encoder.flagged)
    if not (saved.origin and is_plain and saved.degree == 1):
        model.encoder_ = encoder
    try:
        _restore(model, saved.origin.attributes if saved.origin else {})
    except _MALFORMED:
        raise ValueError("estimator.attributes has a value of an unknown form") from None
    return model


def _unfitted(saved: Predictor) -> Any:
    if saved.origin:
        model, given = _CLASSES[saved.origin.name](), saved.origin.arguments
    elif saved.is_logistic:
        model = LogisticRegression()
        given = {name: saved.settings[name] for name in _SETTINGS if name in saved.settings}
    else:
        model, given = GaussianNB(), {"shared_variance": saved.params.variance.ndim == 1}
    known = model.get_params(deep=False)
    try:
        return model.set_params(**{name: from_json(given[name]) for name in known if name in given})
    except _MALFORMED:
        raise ValueError("estimator.arguments has a value of an unknown form") from None


def _set_params(model: Any, params: Any) -> None:
    if isinstance(model, GaussianNB):
        model.class_prior_, model.theta_, variance = params
        model.var_ = np.broadcast_to(variance, model.theta_.shape).copy()
    else:
        model.coef_, model.intercept_ = np.atleast_2d(params.coef), np.atleast_1d(params.intercept)
        model.solver_ = "jaxlogreg"


def _restore(model: Any, attributes: dict[str, Any]) -> None:
    """Set the lesser attributes."""
    for name in attributes.keys() & set(_NUMBERS):
        value = np.array(from_json(attributes[name]), np.int32 if name == "n_iter_" else float)
        setattr(model, name, value if value.ndim else float(value))
    if "status_" in attributes:
        model.status_ = Status[attributes["status_"]]
    if "n_features_in_" in attributes:
        model.n_features_in_ = int(attributes["n_features_in_"])
        vars(model).pop("feature_names_in_", None)
        if (names := attributes["feature_names_in_"]) is not None:
            model.feature_names_in_ = np.array([str.__str__(name) for name in names], object)


def _reordered(params: Any, order: list[int]) -> Any:
    """Return the same model with its classes in another order."""
    if hasattr(params, "coef") and len(order) == 2:
        return params._make(np.negative(each) for each in params) if order[0] else params
    if hasattr(params, "coef"):
        return params._make(each[order] for each in params)
    prior, mean, variance = params
    return params._make(
        [prior[order], mean[order], variance[order] if variance.ndim == 2 else variance]
    )


def _typed(classes: Array) -> Array:
    """Give a file's labels the type that a data frame of that file would: 0 and 1 as numbers."""
    labels = classes.tolist()
    if not all(isinstance(label, str) for label in labels):
        return classes
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in labels])
    numbers = [int(level_as_number(label) or 0) for label in labels]
    return np.array(numbers) if list(map(str, numbers)) == labels else classes

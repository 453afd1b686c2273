"""A JSON document of format 1 as a `Predictor`. Every field is checked, and none is run."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from jaxlogreg.files.model_format.fields import Fields
from jaxlogreg.files.model_format.labels import read_classes
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import Factor
from jaxlogreg.inputs.encoding.scaling import Scaling
from jaxlogreg.inputs.predictor import Logistic, Normals, Origin, Predictor

_MOST_DEGREE = 1000
_ESTIMATORS = {
    "logistic": ("LogisticRegression", "LogisticRegressionCV"),
    "naive_bayes": ("GaussianNB",),
}


def read_document(document: Fields) -> Predictor:
    """Return the model, or raise a ValueError that names the faulty field."""
    document.require(document.get("format", int) == 1, "format", "1")
    kind = document.get("kind", str)
    document.require(kind in _ESTIMATORS, "kind", "'logistic' or 'naive_bayes'")
    classes, parameters = read_classes(document.object("classes")), document.object("parameters")
    widest = parameters.get("coef" if kind == "logistic" else "mean", list)
    n_stored = len(widest[0]) if widest and isinstance(widest[0], list) else len(widest)
    encoder = read_encoder(document.object("encoding"), n_stored)

    polynomial = document.object("polynomial")
    degree, interactions = polynomial.get("degree", int), polynomial.get("interactions", bool)
    polynomial.require(1 <= degree <= _MOST_DEGREE, "degree", f"from 1 to {_MOST_DEGREE}")
    n = encoder.n_features
    width = math.comb(n + degree, degree) - 1 if interactions else n * degree
    polynomial.require(degree == 1 or width == n_stored, "degree", "that of the parameters")
    params = (_read_logistic if kind == "logistic" else _read_normals)(
        parameters, len(classes), width
    )

    standardized = document.get("standardized", bool)
    document.require(encoder.scaling or not standardized, "standardized", "false with no scaling")
    threshold = document.get("threshold", float, optional=True)
    if threshold is not None:
        document.require(0 <= threshold <= 1, "threshold", "from 0 to 1")
        document.require(len(classes) == 2 or threshold == 0.5, "threshold", "null past 2 classes")
    offset = document.get("offset", str, optional=True)
    document.require(offset is None or len(classes) == 2, "offset", "null past 2 classes")
    return Predictor(
        encoder,
        classes,
        params,
        standardized,
        degree,
        interactions,
        threshold,
        document.get("label", str, optional=True),
        offset,
        document.get("hints", dict),
        document.get("settings", dict),
        _read_origin(document, kind),
    )


def read_encoder(fields: Fields, most_unnamed: int) -> Encoder:
    """Undo `write_encoder`. A count of unnamed columns may not pass ``most_unnamed``."""
    count = fields.raw("columns")
    if type(count) is int:
        fields.require(0 < count <= most_unnamed, "columns", "at most the number of coefficients")
        encoder = Encoder.of_array(count)
    else:
        encoder = Encoder(fields.distinct("columns", str))
    factors = tuple(map(_read_factor, fields.objects("factors")))
    if factors:
        names = [factor.name for factor in factors]
        is_ordered = (
            encoder.named and list(filter(set(names).__contains__, encoder.columns)) == names
        )
        fields.require(is_ordered, "factors", "named columns, once each and in their order")
    encoder = replace(encoder, factors=factors)
    changes: dict[str, Any] = {}
    for key in ("dates", "booleans", "flagged"):
        changes[key] = fields.distinct(key, str)
        is_known = not changes[key] or set(changes[key]) <= set(encoder.numeric)
        fields.require(is_known, key, "numeric columns")
    if fields.raw("fills") is not None:
        changes["fills"] = fields.numbers("fills", (len(encoder.numeric),), null=np.nan)
    encoder = replace(encoder, **changes)
    if fields.raw("scaling") is None:
        return encoder
    scaling = fields.object("scaling")
    centre, scale = (scaling.numbers(key, (encoder.n_features,)) for key in Scaling._fields)
    scaling.require(np.all(scale > 0), "scale", "above 0")
    for key, array, neutral in (("centre", centre, 0), ("scale", scale, 1)):
        of_indicators = np.delete(array, encoder.layout.numbers)
        scaling.require(np.all(of_indicators == neutral), key, f"{neutral} for an indicator")
    return replace(encoder, scaling=Scaling(centre, scale))


def _read_factor(fields: Fields) -> Factor:
    levels = fields.distinct("levels", str, type(None))
    fields.require(levels, "levels", "one or more")
    numbers = {key: fields.get(key, int, optional=True) for key in ("baseline", "fallback")}
    for key, number in numbers.items():
        fields.require(number is None or 0 <= number < len(levels), key, "the number of a level")
    return Factor(fields.get("name", str), levels, **numbers)


def _read_logistic(fields: Fields, n_classes: int, width: int) -> Logistic:
    per_row = () if n_classes == 2 else (n_classes,)
    intercept = fields.numbers("intercept", per_row, null=-np.inf)
    fields.require(np.isfinite(intercept).any(), "intercept", "finite for some class")
    return Logistic(fields.numbers("coef", (*per_row, width)), intercept)


def _read_normals(fields: Fields, n_classes: int, width: int) -> Normals:
    prior = fields.numbers("prior", (n_classes,))
    fields.require(prior.min() >= 0 and prior.max() > 0, "prior", "at least 0, and not all 0")
    variance = fields.numbers("variance", (n_classes, width), (width,))
    fields.require(np.all(variance > 0), "variance", "above 0")
    return Normals(prior, fields.numbers("mean", (n_classes, width)), variance)


def _read_origin(document: Fields, kind: str) -> Origin | None:
    if document.raw("estimator") is None:
        return None
    fields = document.object("estimator")
    name = fields.get("name", str)
    fields.require(name in _ESTIMATORS[kind], "name", " or ".join(_ESTIMATORS[kind]))
    return Origin(name, fields.get("arguments", dict), fields.get("attributes", dict))

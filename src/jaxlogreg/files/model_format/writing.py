"""A `Predictor` as the JSON document of the newest format."""

from typing import Any

import numpy as np

from jaxlogreg.files.model_format.labels import write_classes
from jaxlogreg.inputs.columns import Array
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.predictor import Predictor

SIGNATURE = "jaxlogreg model"
FORMAT = 1


def write_document(model: Predictor) -> dict[str, Any]:
    """Return the model as plain lists and objects."""
    parameters = {name: _numbers(array) for name, array in model.params._asdict().items()}
    if model.is_logistic:
        parameters["intercept"] = _numbers(model.params.intercept, null=np.isneginf)
    return {
        "type": SIGNATURE,
        "format": FORMAT,
        "kind": "logistic" if model.is_logistic else "naive_bayes",
        "label": model.label,
        "classes": write_classes(model.classes),
        "threshold": None if model.threshold is None else float(model.threshold),
        "offset": model.offset,
        "encoding": write_encoder(model.encoder),
        "standardized": bool(model.standardized),
        "polynomial": {"degree": int(model.degree), "interactions": bool(model.interactions)},
        "parameters": parameters,
        "hints": dict(model.hints),
        "settings": dict(model.settings),
        "estimator": model.origin and model.origin._asdict(),
    }


def write_encoder(encoder: Encoder) -> dict[str, Any]:
    """Return an encoder as plain lists and objects."""
    scaling = encoder.scaling
    return {
        "columns": list(encoder.columns) if encoder.named else len(encoder.columns),
        "factors": [
            {
                "name": f.name,
                "levels": list(f.levels),
                "baseline": f.baseline,
                "fallback": f.fallback,
            }
            for f in encoder.factors
        ],
        "dates": list(encoder.dates),
        "booleans": list(encoder.booleans),
        "fills": None if encoder.fills is None else _numbers(encoder.fills, null=np.isnan),
        "flagged": list(encoder.flagged),
        "scaling": scaling
        and {"centre": _numbers(scaling.centre), "scale": _numbers(scaling.scale)},
    }


def _numbers(array: Array, null: Any = None) -> Any:
    array = np.asarray(array, np.float64)
    return (array if null is None else np.where(null(array), np.array(None), array)).tolist()

"""The classes of a model in JSON, with their type."""

import datetime
import re
from typing import Any

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.model_format.fields import Fields
from jaxlogreg.inputs.columns import Array

_KINDS = {"bool": bool, "int": int, "uint": int, "float": float, "timedelta": int}
_TYPE = re.compile(
    r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes|text|date"
    r"|(datetime|timedelta)64\[([YMWDhms]|[mun]s)\]"
)


def write_classes(classes: Any) -> dict[str, Any]:
    """Return the labels as a type and a list of values."""
    labels = np.array(classes, object if all(type(c) is str for c in classes) else None)
    name, values = labels.dtype.name, labels.tolist()
    if labels.dtype.kind in "US":
        name = "str" if labels.dtype.kind == "U" else "bytes"
        values = [each if name == "str" else each.decode("latin-1") for each in values]
    elif labels.dtype.kind in "Mm":
        values = labels.astype(str if labels.dtype.kind == "M" else np.int64).tolist()
    elif all(isinstance(each, str) for each in values):
        name, values = "text", [str.__str__(each) for each in values]
    elif all(type(each) is datetime.date for each in values):
        name, values = "date", [each.isoformat() for each in values]
    if not _TYPE.fullmatch(name):
        raise UserError(
            f"labels of type {type(values[0]).__name__} cannot be saved; fit on text, booleans, "
            "dates, or numbers of up to 64 bits"
        )
    return {"type": name, "values": values}


def read_classes(fields: Fields) -> Array:
    """Undo `write_classes`."""
    name = fields.get("type", str)
    fields.require(_TYPE.fullmatch(name), "type", "one of the listed types")
    kind = _KINDS.get(re.split(r"\d", name)[0], str)
    values = fields.distinct("values", *((float, int) if kind is float else (kind,)))
    try:
        with np.errstate(over="raise"):
            if name == "date":
                classes = np.array([datetime.date.fromisoformat(each) for each in values])
            elif name == "bytes":
                classes = np.array([each.encode("latin-1") for each in values])
            else:
                classes = np.array(values, object if name == "text" else name)
    except (ValueError, ArithmeticError):
        classes = np.array([])
    is_valid = len(set(classes.tolist()) - {None, np.inf, -np.inf}) == len(values) >= 2
    fields.require(is_valid, "values", f"two or more different values of type {name}")
    return classes

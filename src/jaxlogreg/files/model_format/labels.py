"""The classes of a model in JSON, with their type."""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.files.model_format.fields import Fields
from jaxlogreg.inputs.columns import Array

_NUMPY_TYPE = re.compile(
    r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes"
    r"|(datetime|timedelta)64\[([YMWDhms]|[mun]s)\]"
)
_JSON_KINDS = {"bool": (bool,), "int": (int,), "uint": (int,), "float": (float, int)}
_JSON_KINDS["timedelta"] = (int,)
_MICROSECOND = datetime.timedelta(microseconds=1)


class _AsText(NamedTuple):
    """How labels that are Python objects of one kind are written as text, and read."""

    kind: type
    write: Callable[[Any], str]
    read: Callable[[str], Any]


def _iso(kind: Any) -> _AsText:
    return _AsText(kind, kind.isoformat, kind.fromisoformat)


# A subclass, such as an enum of text, is saved as its base. So a datetime comes before a date.
_OBJECTS = {
    "text": _AsText(str, str.__str__, str),
    "binary": _AsText(bytes, lambda raw: raw.decode("latin-1"), lambda t: t.encode("latin-1")),
    "integer": _AsText(int, int.__repr__, int),
    "decimal": _AsText(Decimal, str, Decimal),
    "fraction": _AsText(Fraction, str, lambda text: Fraction(*map(int, text.split("/", 1)))),
    "datetime": _iso(datetime.datetime),
    "date": _iso(datetime.date),
    "time": _iso(datetime.time),
    "duration": _AsText(
        datetime.timedelta, lambda t: str(t // _MICROSECOND), lambda t: int(t) * _MICROSECOND
    ),
    "uuid": _AsText(UUID, str, UUID),
}


def write_classes(classes: Any) -> dict[str, Any]:
    """Return the labels as a type and a list of values."""
    labels = np.array(classes, object if all(type(c) is str for c in classes) else None)
    kind, name, values = labels.dtype.kind, labels.dtype.name, labels.tolist()
    if kind == "U":
        name = "str"
    elif kind == "S":
        name, values = "bytes", list(map(_OBJECTS["binary"].write, values))
    elif kind in "Mm":
        values = labels.astype(str if kind == "M" else np.int64).tolist()
    if _NUMPY_TYPE.fullmatch(name):
        return {"type": name, "values": values}
    for name, form in _OBJECTS.items():
        if all(isinstance(each, form.kind) for each in values):
            return {"type": name, "values": list(map(form.write, values))}
    raise UserError(
        f"labels of type {type(values[0]).__name__} cannot be saved, since loading runs no code; "
        "fit on their names, as text"
    )


def read_classes(fields: Fields) -> Array:
    """Undo `write_classes`."""
    name = fields.get("type", str)
    fields.require(name in _OBJECTS or _NUMPY_TYPE.fullmatch(name), "type", "a known type")
    values = fields.distinct("values", *_JSON_KINDS.get(re.split(r"\d", name)[0], (str,)))
    try:
        classes = _convert(name, values)
        n_valid = len({each for each in classes.tolist() if each == each} - {None, np.inf, -np.inf})
    except (ValueError, ArithmeticError):
        n_valid = 0
    rule = f"two or more different values of type {name}"
    fields.require(n_valid == len(values) >= 2, "values", rule)
    return classes


@np.errstate(over="raise")
def _convert(name: str, values: tuple[Any, ...]) -> Array:
    if name in _OBJECTS:
        return np.fromiter(map(_OBJECTS[name].read, values), object, len(values))
    return np.array(list(map(_OBJECTS["binary"].read, values)) if name == "bytes" else values, name)

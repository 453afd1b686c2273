"""An estimator's arguments as strict JSON, which has no infinity, tuple or key but text."""

import math
from collections.abc import Mapping
from typing import Any


def to_json(value: Any) -> Any:
    """Return plain data as JSON's types, with arrays as lists. Anything else is a TypeError."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {"pairs": [[to_json(key), to_json(each)] for key, each in value.items()]}
    if isinstance(value, list | range | tuple):
        items = [to_json(each) for each in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise TypeError(f"{type(value).__name__} is not plain data")


def from_json(value: Any) -> Any:
    """Undo `to_json`."""
    if isinstance(value, list):
        return [from_json(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "number" in value:
        return float(value["number"])
    return tuple(from_json(value["tuple"])) if "tuple" in value else dict(from_json(value["pairs"]))

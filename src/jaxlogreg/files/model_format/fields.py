"""Take typed values from a JSON object, with errors that name the field."""

from typing import Any

import numpy as np

from jaxlogreg.inputs.columns import Array

_NAMES = {
    bool: "true or false",
    dict: "an object",
    float: "a number",
    int: "a whole number",
    list: "a list",
    str: "text",
    type(None): "null",
}


class Fields:
    """A JSON object at some place in a document."""

    def __init__(self, values: Any, place: str = "") -> None:
        """Wrap an object."""
        if not isinstance(values, dict):
            raise ValueError(f"{place.rstrip('.')} must be an object")
        self._values, self._place = values, place

    def require(self, holds: Any, key: str, what: str) -> None:
        """Raise ValueError unless a condition on a field holds."""
        if not holds:
            raise ValueError(f"{self._place}{key} must be {what}")

    def raw(self, key: str) -> Any:
        """Return a field of any type. It may be null, but not absent."""
        self.require(key in self._values, key, "present")
        return self._values[key]

    def get(self, key: str, kind: type, *, optional: bool = False) -> Any:
        """Return a field of one type. A whole number serves as a number."""
        value = self.raw(key)
        kinds = {kind, int} if kind is float else {kind}
        self.require(type(value) in kinds or (optional and value is None), key, _NAMES[kind])
        return value

    def object(self, key: str) -> "Fields":
        """Return a field that is an object."""
        return Fields(self.raw(key), f"{self._place}{key}.")

    def objects(self, key: str) -> list["Fields"]:
        """Return a field that is a list of objects."""
        items = enumerate(self.get(key, list))
        return [Fields(item, f"{self._place}{key}[{number}].") for number, item in items]

    def distinct(self, key: str, *kinds: type) -> tuple[Any, ...]:
        """Return a list of different values of these types."""
        items = self.get(key, list)
        is_typed = set(map(type, items)) <= set(kinds)
        self.require(is_typed, key, f"a list of {' or '.join(_NAMES[kind] for kind in kinds)}")
        self.require(len(set(items)) == len(items), key, "free of repeats")
        return tuple(items)

    def numbers(self, key: str, *shapes: tuple[int, ...], null: float | None = None) -> Array:
        """Return finite numbers in one of these shapes. If given, ``null`` is what null means."""
        cells = np.array(self.raw(key), object)
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        self.require(cells.shape in shapes, key, f"of shape {wanted}, not {list(cells.shape)}")
        kinds = set(map(type, cells.ravel().tolist()))
        allowed = {int, float} if null is None else {int, float, type(None)}
        self.require(kinds <= allowed, key, "numbers")
        is_null = np.equal(cells, np.array(None)) if type(None) in kinds else False
        try:
            numbers = cells.astype(np.float64)
        except OverflowError:
            numbers = np.array(np.inf)
        self.require(np.all(np.isfinite(numbers) | is_null), key, "finite")
        return np.where(is_null, null, numbers) if null is not None else numbers

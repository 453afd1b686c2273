"""All that the solver needs to know of the labels, weights and offsets without making a pass."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import class_shape


class Census(NamedTuple):
    """A summary of some rows. Summaries of different rows merge.

    Attributes:
        totals: The weight of each class.
        offset: The weighted sum of the offsets, shaped like one row's logits.
        least_weight: The smallest positive weight.
        has_sides: Whether each row has a right side: there is no offset and no proportion.
    """

    totals: Array
    offset: Array
    least_weight: Array
    has_sides: Array

    @classmethod
    def of(cls, data: Data, n_classes: int) -> "Census":
        """Summarise rows that all have a weight."""
        _, y, weight, offset = data
        xp = namespace(weight)
        has_sides = xp.asarray(offset is None)[()]
        if y.dtype.kind == "f":
            has_sides &= xp.all((y == xp.round(y)) | (weight == 0))
        return cls(
            _class_totals(y, weight, n_classes),
            xp.zeros(class_shape(n_classes), weight.dtype)
            if offset is None
            else xp.einsum("i,i...", weight, offset),
            weight.min(where=weight > 0, initial=np.inf),
            has_sides,
        )

    def merge(self, other: "Census") -> "Census":
        """Return the summary of both sets of rows."""
        return Census(
            self.totals + other.totals,
            self.offset + other.offset,
            np.minimum(self.least_weight, other.least_weight),
            self.has_sides & other.has_sides,
        )


def _class_totals(y: Array, weight: Array, n_classes: int) -> Array:
    xp = namespace(weight)
    if n_classes == 2:
        return xp.asarray([xp.einsum("i,i", weight, 1 - y), xp.einsum("i,i", weight, y)])
    if xp is np:
        return np.bincount(y.astype(int, copy=False), weight, minlength=n_classes)
    return jnp.bincount(y.astype(int), weight, length=n_classes)

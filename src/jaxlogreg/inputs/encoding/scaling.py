"""Standardisation: each column's mean and deviation, and parameters in either units."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxlogreg.inputs.columns import Array

Model = TypeVar("Model", bound=Any)


class Spread(NamedTuple):
    """For each column, the weight of its known values, their mean and their deviation.

    The mean is ``origin + offset``, where the origin is one of the values. That keeps the digits
    of timestamps, and gives a constant column a deviation of exactly 0.
    """

    weight: Array
    origin: Array
    offset: Array
    deviation: Array

    @classmethod
    def of_nothing(cls, n_columns: int) -> "Spread":
        """Return the spread of no rows."""
        return cls(*np.zeros((4, n_columns)))

    @classmethod
    @np.errstate(all="ignore")
    def of_block(cls, block: Array, weight: Array | None, missing: Array | None = None) -> "Spread":
        """Measure a block of shape ``(columns, rows)``, leaving out the ``missing`` cells."""
        weight = np.ones(block.shape[1]) if weight is None else weight
        total, origin = np.full(len(block), weight.sum()), block[:, 0].copy()
        holed = np.flatnonzero(missing.any(axis=1)) if missing is not None else ()
        if missing is not None:
            known = ~missing[holed]
            total[holed] = known @ weight
            origin[holed] = np.where(total[holed] > 0, block[holed, known.argmax(axis=1)], 0)
        apart = block - origin[:, None]
        if missing is not None:
            np.copyto(apart, 0, where=missing)
        reach = np.maximum(apart.max(axis=1), -apart.min(axis=1))
        reach = np.maximum(reach, np.finfo(float).tiny)
        apart *= 1 / reach[:, None]  # Squares then neither overflow nor vanish.
        divisor = np.where(total > 0, total, 1)
        mean = np.einsum("ij,j->i", apart, weight) / divisor
        apart -= mean[:, None]
        if missing is not None:
            np.copyto(apart, 0, where=missing)
        variance = np.einsum("ij,j->i", np.square(apart, out=apart), weight) / divisor
        return cls(total, origin, mean * reach, np.sqrt(variance) * reach)

    @classmethod
    @np.errstate(all="ignore")
    def of_sparse(cls, matrix: Array, weight: Array | None) -> "Spread":
        """Measure a canonical CSR matrix, whose absent cells are 0."""
        n_rows, width = matrix.shape
        weight = np.ones(n_rows) if weight is None else np.asarray(weight, float)
        shares = np.repeat(weight, np.diff(matrix.indptr))
        places, values, shares = (a[shares > 0] for a in (matrix.indices, matrix.data, shares))
        origin, reach = np.zeros(width), np.full(width, np.finfo(float).tiny)
        origin[places] = values
        apart = values - origin[places]
        np.maximum.at(reach, places, abs(apart))
        apart /= reach[places]
        total = np.bincount(places, shares, width)
        divisor = np.where(total > 0, total, 1)
        mean = np.bincount(places, shares * apart, width) / divisor
        variance = np.bincount(places, shares * (apart - mean[places]) ** 2, width) / divisor
        is_full = np.bincount(places, minlength=width) == np.count_nonzero(weight)
        absent = np.where(is_full, 0, np.maximum(weight.sum() - total, 0))
        stored = cls(total, origin, mean * reach, np.sqrt(variance) * reach)
        return stored.merge(cls.of_nothing(width)._replace(weight=absent))

    @np.errstate(all="ignore")
    def merge(self, other: "Spread") -> "Spread":
        """Return the spread of both sets of rows."""
        total = self.weight + other.weight
        own, share = (np.where(total > 0, each.weight / total, 0) for each in (self, other))
        origin = np.where(self.weight > 0, self.origin, other.origin)
        step = np.where(share > 0, (other.origin - origin) + (other.offset - self.offset), 0)
        within = np.hypot(np.sqrt(own) * self.deviation, np.sqrt(share) * other.deviation)
        deviation = np.hypot(within, np.sqrt(own * share) * step)
        return Spread(total, origin, self.offset + share * step, deviation)

    def scaling(self, centred: bool = True) -> "Scaling":
        """Return what gives each column deviation 1. A constant column is not stretched."""
        centre = self.origin + self.offset if centred else np.zeros_like(self.origin)
        return Scaling(centre, np.where(self.deviation == 0, 1, self.deviation))


class Scaling(NamedTuple):
    """Standardised features are ``(X - centre) / scale``."""

    centre: Array
    scale: Array

    def apply(self, X: Array) -> Array:
        """Return a dense matrix, standardised."""
        scaled = X - self.centre
        scaled /= self.scale
        return scaled

    def to_own_units(self, params: Model) -> Model:
        """Turn a `Params` or `NaiveBayes` of standardised features into one of the originals."""
        if hasattr(params, "variance"):
            mean, variance = (np.asarray(each, float) for each in params[1:])
            return params._replace(
                mean=mean * self.scale + self.centre, variance=variance * self.scale**2
            )
        coef = np.asarray(params.coef, float) / self.scale
        intercept = np.asarray(params.intercept, float) - coef @ self.centre
        return params._replace(coef=coef, intercept=np.asarray(intercept))

    def to_standard(self, params: Model) -> Model:
        """Undo `to_own_units`."""
        return Scaling(-self.centre / self.scale, 1 / self.scale).to_own_units(params)

"""How a run's columns become features: encoded, standardised, expanded and standardised again."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import Columns, require_room
from jaxlogreg.inputs.encoding.blocks import column_blocks
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.expansion import expanded_names
from jaxlogreg.inputs.encoding.scaling import Scaling, Spread
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.polynomial import expand_polynomial
from jaxlogreg.passes import processes


def densified(X: Array) -> Array:
    """Return a matrix of features, which may be sparse, as a NumPy array."""
    if isinstance(X, np.ndarray):
        return X
    require_room(X.shape[0], X.shape[1], "use train.method solve, which keeps them sparse")
    return X.toarray()


class Features(NamedTuple):
    """What was learnt from the training rows. ``rescaling`` standardises the expansion."""

    encoder: Encoder
    standardize: bool
    degree: int
    interactions: bool
    is_sparse: bool
    rescaling: Scaling | None = None

    def completed(self, train: Iterable[Columns]) -> "Features":
        """Measure the expansion on the training rows of every process, if it needs that."""
        if self.degree == 1:
            return self
        spread = Spread.of_nothing(len(self.names()))
        for columns in train:
            for block, _ in column_blocks(self.matrix(columns), None):
                spread = spread.merge(Spread.of_block(block, None))
        shares = processes.gather_arrays(np.transpose(spread))
        spread = reduce(Spread.merge, (Spread(*share.T) for share in shares))
        if not np.isfinite(spread).all():
            raise UserError(
                "a feature is too large for float64; lower features.degree, or standardise"
            )
        return self._replace(rescaling=spread.scaling()) if self.standardize else self

    @np.errstate(all="ignore")  # A test row that overflows has no score, and stops no fit.
    def matrix(self, columns: Columns) -> Array:
        """Return the features of any rows."""
        X = self.encoder.matrix(columns, standardize=self.standardize, sparse=self.is_sparse)
        if self.degree == 1:
            return X
        try:
            X = expand_polynomial(X, self.degree, interactions=self.interactions)
        except ValueError as error:  # Its own limit is lower on a small machine.
            raise UserError(f"features.degree: {error}") from None
        return X if self.rescaling is None else self.rescaling.apply(X)

    def names(self) -> list[str]:
        """Return the names of the columns of `matrix`."""
        return expanded_names(self.encoder.features, self.degree, self.interactions)

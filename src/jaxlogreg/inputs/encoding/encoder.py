"""`Encoder`: how named columns become a design matrix."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from jaxlogreg.errors import UserError
from jaxlogreg.inputs.columns import Array, Columns, require_room
from jaxlogreg.inputs.encoding import design
from jaxlogreg.inputs.encoding.factors import Factor
from jaxlogreg.inputs.encoding.matching import match_columns
from jaxlogreg.inputs.encoding.scaling import Scaling
from jaxlogreg.inputs.encoding.surprises import Surprises

# A stored cell of a sparse matrix costs a fit about as much as this many cells of a dense one.
_SPARSE_COST = 4
_ALWAYS_DENSE_WIDTH = 64


@dataclass(frozen=True, eq=False)
class Encoder:
    """What was learnt from the training rows. It finds columns by name and levels by text.

    The features follow ``columns``: a number as it is, and a factor as its indicators. The
    indicators of missing numbers come last.

    Attributes:
        columns: The names of all the columns that it needs.
        factors: The columns of words, in the order of ``columns``. The others are numeric.
        dates: The numeric columns that are dates, as days since 1970-01-01.
        booleans: The numeric columns that were true or false.
        fills: For each numeric column, what replaces a missing value. NaN or None leaves it NaN.
        flagged: The numeric columns that have an indicator of being missing.
        scaling: The standardisation of the features, or None. Indicators stay 0 and 1.
        named: If false, training had a bare array; ``columns`` are x0, x1 and so on, and as many
            columns of other names are taken by position.
        notes: The choices that were made, with counts, for the user to read.
    """

    columns: tuple[str, ...]
    factors: tuple[Factor, ...] = ()
    dates: tuple[str, ...] = ()
    booleans: tuple[str, ...] = ()
    fills: Array | None = None
    flagged: tuple[str, ...] = ()
    scaling: Scaling | None = None
    named: bool = True
    notes: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        """Protect the arrays from change."""
        for array in (self.fills, *(self.scaling or ())):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def of_array(cls, n_columns: int) -> "Encoder":
        """Return the encoder of a matrix whose columns have no names."""
        return cls(tuple(f"x{column}" for column in range(n_columns)), named=False)

    @cached_property
    def numeric(self) -> list[str]:
        """The names of the numeric columns."""
        text = {factor.name for factor in self.factors}
        return [name for name in self.columns if name not in text] if text else list(self.columns)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.numeric)}

    @property
    def kinds(self) -> dict[str, Literal["number", "date", "text"]]:
        """How to read each column from a file. True and false are read as text."""
        text = (*self.booleans, *(factor.name for factor in self.factors))
        kinds: dict[str, Any] = dict.fromkeys(self.columns, "number")
        kinds |= dict.fromkeys(self.dates, "date") | dict.fromkeys(text, "text")
        return kinds

    @property
    def n_features(self) -> int:
        """The number of columns of `matrix`."""
        return len(self.columns) + len(self.flagged) + sum(each.width - 1 for each in self.factors)

    @property
    def features(self) -> list[str]:
        """The names of the columns of `matrix`."""
        indicators = {factor.name: factor.features for factor in self.factors}
        names = [each for name in self.columns for each in indicators.get(name, (name,))]
        return names + [f"{name} missing" for name in self.flagged]

    @property
    def prefers_sparse(self) -> bool:
        """Whether there are so many levels that a sparse matrix is the better."""
        n_stored = len(self.columns) + len(self.flagged)
        return self.n_features > max(_SPARSE_COST * n_stored, _ALWAYS_DENSE_WIDTH)

    @cached_property
    def layout(self) -> design.Layout:
        """Where each column goes among the features."""
        widths, is_text = np.ones(len(self.columns), int), np.zeros(len(self.columns), bool)
        if self.factors:
            text = {factor.name for factor in self.factors}
            is_text[:] = [name in text for name in self.columns]
            widths[is_text] = [factor.width for factor in self.factors]
        starts = np.cumsum(widths) - widths
        flagged = np.array([self._places[name] for name in self.flagged], int)
        return design.Layout(self.n_features, starts[~is_text], starts[is_text], flagged)

    def match(self, columns: Columns) -> Columns:
        """Return just the columns that are needed, in order, or name one that is absent."""
        given = list(columns.order) or [*columns.names, *(c.name for c in columns.categories)]
        if self.named or set(given) >= set(self.columns):
            return match_columns(columns, self.numeric, [f.name for f in self.factors], self.dates)
        if len(given) != len(self.columns):
            raise UserError(
                f"the model was fitted on {len(self.columns):,} columns without names, but there "
                f"are {len(given):,}; give just those, in order, or name them x0, x1 and so on"
            )
        return match_columns(columns, given, [], ())._replace(names=self.numeric)

    def _parts(self, columns: Columns) -> design.Parts:
        _, numbers, categories, *_ = self.match(columns)
        lookups = [
            (np.where((own := factor.indicators(levels)) < 0, -1, own + start), codes)
            for factor, (_, levels, codes), start in zip(
                self.factors, categories, self.layout.factors, strict=True
            )
        ]
        return design.Parts(self.layout, numbers, self.fills, lookups)

    def matrix(
        self,
        columns: Columns,
        *,
        standardize: bool = False,
        sparse: bool | None = None,
        dtype: Any = np.float64,
    ) -> Array:
        """Return the design matrix. It is ``columns.numbers`` itself if that needs no change.

        Args:
            columns: Any rows. Extra columns are ignored.
            standardize: Whether to apply ``scaling``.
            sparse: Whether to return SciPy's CSR; by default, if the numbers are sparse or
                `prefers_sparse`. Every batch of a table gets the same choice.
            dtype: The type of the cells.
        """
        parts, scaling = self._parts(columns), self.scaling if standardize else None
        if standardize and scaling is None:
            raise ValueError("this encoder has learnt no standardisation")
        suits_sparse = not isinstance(parts.numbers, np.ndarray) or self.prefers_sparse
        if suits_sparse if sparse is None else sparse:
            return design.sparse_matrix(parts, scaling, dtype)
        if suits_sparse:
            require_room(columns.n_rows, self.n_features, "leave out columns with many levels")
        return design.dense_matrix(parts, scaling, dtype)

    def logits(self, columns: Columns, coef: Array, intercept: Array) -> Array:
        """Return ``matrix(columns) @ coef.T + intercept``, without making the indicators."""
        return design.logits(self._parts(columns), coef, intercept)

    def unknown_rows(self, columns: Columns) -> Array:
        """Mark the rows that have a missing number or a level that training did not see."""
        columns = self.match(columns)
        unknown = ~columns._replace(categories=[]).complete_rows()
        for factor, (_, levels, codes) in zip(self.factors, columns.categories, strict=True):
            unknown |= (factor.match(levels) < 0)[codes]
        return unknown

    def surprises(self, columns: Columns) -> Surprises:
        """Count missing numbers and unseen levels. Add up those of batches, and ask for notes."""
        columns, found = self.match(columns), Surprises()
        for name, mask in columns._replace(categories=[]).gaps().items():
            has_fill = self.fills is not None and np.isfinite(self.fills[self._places[name]])
            (found.filled if has_fill else found.unfilled)[name] = int(mask.sum())
        for factor, (name, levels, codes) in zip(self.factors, columns.categories, strict=True):
            if (is_new := factor.match(levels) < 0)[codes].any():
                counts = np.bincount(codes[is_new[codes]] % len(is_new), minlength=len(is_new))
                found.unseen[name] = int(counts.sum())
                found.examples[name] = [[*levels, None][k] for k in np.flatnonzero(counts)[:3]]
                if factor.fallback is not None:
                    found.fallbacks[name] = factor.levels[factor.fallback]
        return found

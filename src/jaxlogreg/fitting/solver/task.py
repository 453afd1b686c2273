"""What all fits to the same rows share, whatever their penalties."""

from dataclasses import dataclass, replace
from functools import cached_property

import jax.numpy as jnp
import numpy as np

from jaxlogreg.fitting.solver.frame import N_TYPICAL_ROWS, choose_frame, pack
from jaxlogreg.fitting.solver.plan import Plan, choose_plan
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.fitting.solver.sampling import balanced_sample, draw_rows
from jaxlogreg.model.arrays import Array, is_traced, namespace
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.framed import FramedRows, Source

# The most parameters for which the whole Hessian is a last resort. A traced program reserves the
# memory whether it is needed or not; the host loop takes it only when cheaper curvature has failed.
_LARGEST_DENSE_ON_HOST = 8192
_LARGEST_DENSE_TRACED = 2048


@dataclass(frozen=True)
class Form:
    """What shapes a fit's program: unlike a number, a change of it compiles again."""

    n_classes: int
    fit_intercept: bool
    has_l1: bool = False

    def under(self, penalty: Penalty) -> "Form":
        """Return the form for a penalty, which has an L1 part unless a known factor is 0."""
        return replace(self, has_l1=all(is_traced(each) or each > 0 for each in penalty))


@dataclass(frozen=True)
class Task:
    """Rows with their labels, weights and offsets, each class's weight, and the coordinates."""

    source: Source
    labels: Data
    form: Form
    totals: Array
    frame: Frame

    @classmethod
    def prepare(cls, source: Source, labels: Data, form: Form, largest_alpha: Array) -> "Task":
        """Choose coordinates in which penalties up to ``largest_alpha`` stay in range."""
        totals = _class_totals(labels.y, labels.weight, form.n_classes)
        frame = choose_frame(
            source.features(draw_rows(labels.weight, N_TYPICAL_ROWS)),
            namespace(totals).sqrt(largest_alpha / totals.sum()),
            form.fit_intercept,
            source.can_centre,
        )
        return cls(source, labels, form, totals, frame)

    @property
    def present(self) -> Array:
        """Shaped like one row's logits: whether the class takes part in the fit."""
        present = (self.totals > 0) | (not self.form.fit_intercept)
        return present if class_shape(len(present)) else present.all()

    @cached_property
    def plan(self) -> Plan:
        """The curvatures to try."""
        largest = _LARGEST_DENSE_ON_HOST if namespace(self.totals) is np else _LARGEST_DENSE_TRACED
        return choose_plan(
            self.source.shape,
            self.form.n_classes,
            largest,
            stored_per_row=self.source.stored_per_row,
            has_l1=self.form.has_l1,
        )

    @cached_property
    def _rows(self) -> FramedRows:
        return self.source.in_frame(self.frame)

    @cached_property
    def _sample(self) -> FramedRows:
        y, weight, size = self.labels.y, self.labels.weight, self.plan.sample_size
        return self._rows.take(*balanced_sample(y, weight, self.totals, size))

    def problem(self, penalty: Penalty, *, sampled: bool = False) -> Problem:
        """Return the objective over all rows, or over a sample that stands for them."""
        scale, free = self.frame.scale, 0 * self.frame.constant
        return Problem(
            self._sample if sampled else self._rows,
            pack(Params(penalty.l2 * scale * scale, free)),
            pack(Params(penalty.l1 * scale, free)) if self.form.has_l1 else None,
            self.present,
            self.totals.sum(),
        )


def _class_totals(y: Array, weight: Array, n_classes: int) -> Array:
    xp = namespace(weight)
    if n_classes == 2:
        return xp.stack([xp.einsum("i,i", weight, 1 - y), xp.einsum("i,i", weight, y)])
    if xp is np:
        return np.bincount(y.astype(int, copy=False), weight, minlength=n_classes)
    return jnp.bincount(y.astype(int), weight, length=n_classes)

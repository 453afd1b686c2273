"""What all fits to the same rows share, whatever their penalties."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from jax.core import Tracer

from jaxlogreg.fitting.solver.frame import choose_frame, pack, to_params
from jaxlogreg.fitting.solver.plan import Plan, choose_plan
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.framed import FramedRows, Source

Watch: TypeAlias = Callable[[Params, Array], None]
"""Told each better point and its objective, by the host's loop."""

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
        has_l1 = all(isinstance(each, Tracer) or each > 0 for each in penalty)
        return Form(self.n_classes, self.fit_intercept, has_l1)


@dataclass(frozen=True)
class Task:
    """Rows, their census, and the coordinates."""

    source: Source
    census: Census
    form: Form
    frame: Frame
    watch: Watch | None

    @classmethod
    def prepare(
        cls,
        source: Source,
        census: Census,
        form: Form,
        largest_alpha: Array,
        watch: Watch | None = None,
    ) -> "Task":
        """Choose coordinates in which penalties up to ``largest_alpha`` stay in range."""
        frame = choose_frame(
            source.typical_rows(),
            namespace(census.totals).sqrt(largest_alpha / census.totals.sum()),
            form.fit_intercept,
            source.can_centre,
        )
        return cls(source, census, form, frame, watch)

    @property
    def totals(self) -> Array:
        """The weight of each class."""
        return self.census.totals

    @cached_property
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
            largest_sample=self.source.largest_sample,
        )

    @cached_property
    def _rows(self) -> FramedRows:
        return self.source.in_frame(self.frame)

    @cached_property
    def _sample(self) -> FramedRows:
        return self.source.sample(self.frame, self.totals, self.plan.sample_size)

    def _report(self, point: Point) -> None:
        if self.watch is not None:
            self.watch(to_params(self.frame, point.theta), point.value)

    def problem(self, penalty: Penalty, *, sampled: bool = False) -> Problem:
        """Return the objective over all rows, or over a sample that stands for them."""
        scale, free = self.frame.scale, 0 * self.frame.constant
        return Problem(
            self._sample if sampled else self._rows,
            pack(Params(penalty.l2 * scale * scale, free)),
            pack(Params(penalty.l1 * scale, free)) if self.form.has_l1 else None,
            self.present,
            self.totals.sum(),
            None if sampled else self._report,
        )

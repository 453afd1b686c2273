"""Decide, from the shape of a problem alone, which curvatures to try and in what order."""

import itertools
from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.curvature.base import Curvature
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.curvature.kronecker import MOST_CLASSES_TO_REFINE, Kronecker
from jaxlogreg.fitting.solver.curvature.wide import Diagonal, LowRank, sketch_rank

# A rough model of cost, in nanoseconds on two cores. Only the ratios matter.
_CALL = 100_000.0
_ROW_LOGIT = 5.0
_CELL = 0.25
_CELL_LOGIT = 0.06
_MULTIPLY_ADD = 0.014
_ENTRY, _ENTRY_LOGIT, _ENTRY_PAIR = 0.5, 0.7, 1.5  # For each entry of sparse rows, or pair of them.

_LEAST_SAMPLE = 4096
_LEAST_ROWS_PER_PARAMETER = 5
_GOOD_ROWS_PER_PARAMETER = 15
_WARM_UP_ROWS_PER_PARAMETER = 40  # The fit of a smaller sample is no better a start than none.
_LARGEST_SAMPLE_SHARE = 1 / 5  # The sample is a copy.
_LEAST_SAMPLED_DENSITY = 0.03  # A sample of sparser rows would miss most of the columns.
_CHEAP_PASSES = 12.0  # Up to this cost, begin with the exact Hessian.
_CHEAP_SAMPLE_PASSES = 2.0  # Up to this, the whole Hessian of a sample beats a Kronecker product.
_MOST_NEXT_COST = 1200.0  # Waiting for longer would use up the steps that a fit is allowed.
_LARGEST_FEATURE_MATRIX = 2048


class Stage(NamedTuple):
    """One way to descend. Costs are counted in its own steps, each about one pass over all rows.

    Attributes:
        curvature: The form of the Hessian.
        sampled: Whether the Hessian comes from the sample; the gradient never does.
        cost: The cost of measuring the Hessian.
        next_cost: The likely cost of finishing in the next stage; infinite for the last.
    """

    curvature: type[Curvature]
    sampled: bool
    cost: float
    next_cost: float = np.inf

    @property
    def is_last(self) -> bool:
        """Whether nothing better can take over."""
        return self.next_cost == np.inf

    @property
    def is_exact(self) -> bool:
        """Whether the curvature is the Hessian itself."""
        return self.curvature is Dense and not self.sampled

    @property
    def least_age(self) -> int:
        """The fewest steps after which a new measurement may pay."""
        return 1 if self.is_exact else 4 if self.curvature is Diagonal else 2

    @property
    def steps_needed(self) -> int:
        """About how many steps remain to be taken even when the curvature is fresh."""
        return 3 if self.is_exact else 5 if self.curvature is Dense else 20


class Plan(NamedTuple):
    """The stages of a fit, after an optional warm-up on a sample of ``sample_size`` rows."""

    stages: tuple[Stage, ...]
    sample_size: int = 0
    warm_up: Stage | None = None


def choose_plan(
    shape: tuple[int, int],
    n_classes: int,
    largest_dense: int,
    stored_per_row: float | None = None,
    has_l1: bool = False,
    largest_sample: float = np.inf,
) -> Plan:
    """Start with the cheapest curvature that is likely to do, and end with the best that fits."""
    n_rows, n_features = shape
    width, n_logits = n_features + 1, 1 if n_classes == 2 else n_classes
    n_parameters = n_logits * width

    row_time, gram_work = width * (_CELL + n_logits * _CELL_LOGIT), width * (width + 30.0)
    if stored_per_row is not None:
        row_time = (1 + stored_per_row) * (_ENTRY + n_logits * _ENTRY_LOGIT)
        gram_work = min(gram_work, (3 + stored_per_row) ** 2 * _ENTRY_PAIR / _MULTIPLY_ADD)

    def pass_time(rows: float) -> float:
        return _CALL + rows * (n_logits * _ROW_LOGIT + row_time)

    def measure_time(form: type[Curvature], rows: float) -> float:
        by_pairs = form is Dense or (form is Kronecker and n_logits <= MOST_CLASSES_TO_REFINE)
        pairs = n_logits * (n_logits + 1) / 2 if by_pairs else 2 * n_logits - 1
        if form is Dense:
            work = rows * pairs * gram_work + 300 * n_parameters**2
            work += 0 if has_l1 else n_parameters**3
        elif form is Kronecker:
            work = rows * min(width**2, gram_work) + 12 * (width**3 + n_logits**3)
        elif form is LowRank:
            work = 2 * (rows + 4 * sketch_rank(width)) * width * sketch_rank(width)
        else:
            work = 0
        return pass_time(rows) + rows * pairs * _ROW_LOGIT + work * _MULTIPLY_ADD

    def sample_size(form: type[Curvature]) -> int:
        """Spend about two passes on the sample, or return 0 if it cannot be large enough."""
        if stored_per_row is not None and stored_per_row < _LEAST_SAMPLED_DENSITY * width:
            return 0
        unknowns = n_parameters if form is Dense else 4 * width + 30 * n_logits
        per_row = (5 * pass_time(n_rows) + 3 * measure_time(form, n_rows)) / n_rows
        wanted = max(2 * pass_time(n_rows) / per_row, _GOOD_ROWS_PER_PARAMETER * unknowns)
        size = min(max(wanted, _LEAST_SAMPLE), n_rows * _LARGEST_SAMPLE_SHARE, 2100 * unknowns)
        size = min(size, largest_sample)
        return int(size) if size >= max(_LEAST_SAMPLE, _LEAST_ROWS_PER_PARAMETER * unknowns) else 0

    def step_time(form: type[Curvature]) -> float:
        """An L1 step on the whole Hessian factors it a few times, on faces that the rows bound."""
        if not (has_l1 and form is Dense):
            return pass_time(n_rows)
        face = min(n_parameters, 2 * width, n_logits * n_rows)
        return pass_time(n_rows) + (face**3 + 300 * n_parameters**2) * _MULTIPLY_ADD

    def stage(form: type[Curvature], size: int = 0) -> Stage:
        return Stage(form, size > 0, measure_time(form, size or n_rows) / step_time(form))

    def passes(count: float, stage: Stage) -> float:
        return count * step_time(stage.curvature) / pass_time(n_rows)

    last_resorts = [stage(Dense)] if n_parameters <= largest_dense else []
    size = sample_size(Dense) if n_parameters <= _LARGEST_FEATURE_MATRIX else 0
    if size and (n_logits == 1 or stage(Dense, size).cost <= _CHEAP_SAMPLE_PASSES):
        cheaper = [stage(Dense, size)]
    elif last_resorts and passes(last_resorts[0].cost, last_resorts[0]) <= _CHEAP_PASSES:
        cheaper, size = [], 0
    elif has_l1:  # Its steps need a matrix that can be cut down to a face.
        cheaper, size = [stage(Diagonal)], 0
    elif width > _LARGEST_FEATURE_MATRIX:
        cheaper, size = [stage(Diagonal), stage(LowRank)], 0
    elif n_logits == 1:
        cheaper, size = [stage(Diagonal)], 0
    else:
        size = sample_size(Kronecker)
        cheaper = [stage(Kronecker, size)]
        if size and not last_resorts:
            last_resorts = [stage(Kronecker)]
    ladder = cheaper + last_resorts
    stages = (
        *(
            earlier._replace(
                next_cost=min(
                    passes(1.5 * later.cost + 2 * later.steps_needed, later), _MOST_NEXT_COST
                )
            )
            for earlier, later in itertools.pairwise(ladder)
        ),
        ladder[-1],
    )
    first = stages[0]
    if size < _WARM_UP_ROWS_PER_PARAMETER * n_parameters:
        return Plan(stages, size)
    warm_up = Stage(first.curvature, False, measure_time(first.curvature, size) / pass_time(size))
    return Plan(stages, size, warm_up)

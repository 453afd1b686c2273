"""Divide jobs into batches, each of which is one vmapped call.

The plan follows from shapes and the device, never from a clock, so a config repeats its bytes.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import jax

from jaxlogreg.experiments.data.datasets import Recipe, Shape
from jaxlogreg.experiments.jobs.job import Job, Method
from jaxlogreg.model.arrays import default_platform
from jaxlogreg.passes import processes

MOST_BATCH_BYTES = 256 << 20

# A rough model of cost, in seconds on two cores. Progress and Ctrl-C wait for a batch to end.
_MOST_BATCH_SECONDS = 2.0
_SOLVE_COMPILE_SECONDS = 3.0  # Under vmap. A plain call compiles in a tenth of that.
_OTHER_COMPILE_SECONDS = 0.5
_MOST_BATCHED_SOLVE_SECONDS = 0.03  # Beside more, the milliseconds that a batch saves hardly show.
_SHUFFLE_NANOSECONDS = 100
_EXCHANGE_SECONDS = 1e-3  # For the processes of a job to add up one gradient.
_LARGEST_HESSIAN = 2048
_GPU_SPEED = 20  # Against two cores, in float64: too high for a laptop's, and low for a server's.
_GPU_MEMORY_SHARE = 8
_MOST_GPU_BATCH_BYTES = 2 << 30  # The host pads the rows, so it needs as much.
_LEAST_SEGMENT_PASSES = 20  # Each segment of a training run ends with one.

_INDIFFERENT_TO_ZERO_COLUMNS = frozenset(
    {"solve", "naive_bayes", "gd", "sgd", "adagrad", "adam", "adamw", "lbfgs", "nadam", "rmsprop"}
)
"""Some other optimizers, such as ``adafactor``, average over the coefficients."""


class Batch(NamedTuple):
    """Jobs with one method, to be padded to one shape.

    Attributes:
        jobs: One or more.
        shape: The shape that each job's rows are padded to.
        size: The length of the vmapped axis; a last batch repeats a job to fill it. A size of 1
            means a plain call, which needs no padding.
        shares_rows: Whether the jobs have one recipe, and so one copy of their rows.
    """

    jobs: list[Job]
    shape: Shape
    size: int
    shares_rows: bool


class Budget(NamedTuple):
    """What a device can give one batch, and its speed against that of two cores."""

    n_bytes: int
    speed: float

    @classmethod
    def of_default_device(cls) -> "Budget":
        """Return the budget of the device that JAX computes on."""
        device = jax.local_devices(backend=default_platform())[0]
        if device.platform == "cpu":
            return cls(MOST_BATCH_BYTES, 1)
        limit = (device.memory_stats() or {}).get("bytes_limit", 0)
        n_bytes = min(limit // _GPU_MEMORY_SHARE, _MOST_GPU_BATCH_BYTES)
        return cls(n_bytes or MOST_BATCH_BYTES, _GPU_SPEED)

    def is_long(self, method: Method, shape: Shape) -> bool:
        """Tell whether one job outlasts a batch."""
        return _seconds(method, shape) > _MOST_BATCH_SECONDS * self.speed

    def segment_steps(self, method: Method, shape: Shape) -> int:
        """Return how many steps of `train` to take between two chances of a checkpoint."""
        one_pass = _seconds(method._replace(steps=1, batch_size=None), shape) / self.speed
        length = max(_MOST_BATCH_SECONDS, _LEAST_SEGMENT_PASSES * one_pass)
        waiting = method.steps * _EXCHANGE_SECONDS * (processes.n_processes() > 1)
        n_segments = math.ceil((_seconds(method, shape) / self.speed + waiting) / length)
        return math.ceil(method.steps / n_segments)


def plan_batches(
    jobs: Iterable[Job], shapes: Mapping[Recipe, Shape], budget: Budget
) -> list[Batch]:
    """Return batches that hold each job once. Those of `solve` come first."""
    families: dict[object, dict[Recipe, list[Job]]] = {}
    for job in sorted(jobs, key=lambda job: not job.method.is_solve):
        recipe, shape = job.recipe, shapes[job.recipe]
        family = (
            job.method,
            recipe.source._replace(seed=0, rows=None),
            recipe.standardize,
            shape.is_plain,
            # Padded rows would be shuffled into the minibatches.
            shape.n_train if job.method.batch_size else None,
            None if job.method.name in _INDIFFERENT_TO_ZERO_COLUMNS else shape.n_features,
        )
        families.setdefault(family, {}).setdefault(recipe, []).append(job)
    return [
        batch
        for family in families.values()
        for shape, groups in _buckets(list(family.values()), shapes, budget)
        for batch in _cut(groups, shape, shapes, budget)
    ]


def _buckets(
    groups: list[list[Job]], shapes: Mapping[Recipe, Shape], budget: Budget
) -> Iterator[tuple[Shape, list[list[Job]]]]:
    """Pad smaller shapes up to a larger one, while that wastes less time than a compilation."""
    method = groups[0][0].method
    allowance = _SOLVE_COMPILE_SECONDS if method.is_solve else _OTHER_COMPILE_SECONDS
    waiting: dict[Shape, list[list[Job]]] = {}
    for group in groups:
        waiting.setdefault(shapes[group[0].recipe], []).append(group)
    while waiting:
        smallest_first = sorted(waiting, key=lambda shape: _seconds(method, shape))
        members: list[list[Job]] = []
        padded, n_jobs, needed = smallest_first[0], 0, 0.0
        for shape in smallest_first:
            wider, more = Shape._make(map(max, padded, shape)), sum(map(len, waiting[shape]))
            more_needed = more * _seconds(method, shape)
            waste = (n_jobs + more) * _seconds(method, wider) - needed - more_needed
            if not members or waste <= max(allowance * budget.speed, (needed + more_needed) / 10):
                members += waiting.pop(shape)
                padded, n_jobs, needed = wider, n_jobs + more, needed + more_needed
        yield padded, members


def _cut(
    groups: list[list[Job]], shape: Shape, shapes: Mapping[Recipe, Shape], budget: Budget
) -> Iterator[Batch]:
    """Cut jobs, grouped by recipe, into batches of one size, which share a compilation."""
    method = groups[0][0].method
    capacity = _capacity(method, shape, budget, shares_rows=False)
    shares_rows = len(groups) == 1 or min(map(len, groups)) >= capacity
    if shares_rows:
        capacity = _capacity(method, shape, budget, shares_rows=True)
    else:
        groups = [[job for group in groups for job in group]]
    longest = max(map(len, groups))
    size = math.ceil(longest / math.ceil(longest / capacity))
    for group in groups:
        padded = shape if size > 1 else shapes[group[0].recipe]
        for start in range(0, len(group), size):
            yield Batch(group[start : start + size], padded, size, shares_rows)


def _capacity(method: Method, shape: Shape, budget: Budget, *, shares_rows: bool) -> int:
    """Return the most jobs in a batch."""
    seconds = _seconds(method, shape) / budget.speed
    if not shape.is_plain or (method.is_solve and seconds > _MOST_BATCHED_SOLVE_SECONDS):
        return 1
    by_memory = budget.n_bytes // _bytes(method, shape, shares_rows)
    return max(1, min(by_memory, int(_MOST_BATCH_SECONDS / seconds)))


def _n_logits(shape: Shape) -> int:
    return 1 if shape.n_classes == 2 else shape.n_classes


def _bytes(method: Method, shape: Shape, shares_rows: bool) -> int:
    """Estimate the working memory of one job: rows, logits and their scoring, and a fit's state."""
    n_rows, width = shape.n_train + shape.n_test, shape.n_features + 1
    n_parameters = _n_logits(shape) * width
    cells = 16 * n_rows * _n_logits(shape) + 40 * n_parameters + 4 * method.steps
    if not shares_rows:
        cells += 3 * n_rows * width
    if not method.is_iterative:
        cells += 2 * shape.n_train * width
    if method.is_solve:
        cells += 6 * min(n_parameters, _LARGEST_HESSIAN) ** 2
    return 8 * cells


def _seconds(method: Method, shape: Shape) -> float:
    """Estimate the time to fit and score one job."""
    n_logits, width = _n_logits(shape), shape.n_features + 1
    nanoseconds = 50_000 + (shape.n_train + shape.n_test) * (100 * n_logits + 10 * width)
    if method.is_iterative:
        one_row = n_logits * (15 + width / 2) + (_SHUFFLE_NANOSECONDS if method.batch_size else 0)
        nanoseconds += round(method.steps * (100 + (method.batch_size or shape.n_train) * one_row))
    elif method.is_solve:
        order = min(n_logits * width, _LARGEST_HESSIAN)
        passes = shape.n_train * n_logits * (100 + 20 * width)
        nanoseconds += 150_000 + passes + (shape.n_train + order) * order**2 // 40
    return nanoseconds / 1e9

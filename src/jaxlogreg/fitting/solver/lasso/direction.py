"""Minimise a quadratic model plus the L1 penalty, by Newton steps on faces.

With the signs of the free entries fixed, the penalty is linear, and one solve gives the best point.
Entries that would cross zero on the way stop there and leave the face. Once none does, the zeros
whose gradient exceeds the penalty join it. Solves, unlike coordinate descent, do not slow down on
correlated or raw columns.
"""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from jaxlogreg.fitting.solver.control import branch, repeat
from jaxlogreg.fitting.solver.curvature.base import Curvature
from jaxlogreg.fitting.solver.curvature.wide import Diagonal
from jaxlogreg.fitting.solver.direction import Aim
from jaxlogreg.fitting.solver.frame import like
from jaxlogreg.fitting.solver.lasso.models import DenseModel, LimitedModel, Model
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array, namespace

_LEAST_JOINING = 32


class _Walk(NamedTuple):
    """A change of ``theta``, the model's gradient there, and the signs of the next face."""

    change: Array
    gradient: Array
    signs: Array
    rounds: Array
    done: Array


class _Trial(NamedTuple):
    """A move that stops ``rank + 1`` entries at zero, its product with the model, and its gain."""

    rank: Array
    length: Array
    move: Array
    image: Array
    gain: Array


class _Subproblem(NamedTuple):
    model: Model
    theta: Array
    lasso: Array

    def minimise(self, gradient: Array) -> Array:
        xp = namespace(gradient)
        signs = xp.sign(self.theta)
        signs += self._joining(signs, gradient)
        start = _Walk(0 * self.theta, gradient, signs, xp.asarray(0)[()], xp.asarray(False)[()])
        most = self.model.most_rounds
        return repeat(lambda walk: ~walk.done & (walk.rounds < most), self._round, start).change

    def _joining(self, signs: Array, gradient: Array) -> Array:
        """Return the signs of the zeros that most want to move: enough to double the face."""
        xp = namespace(gradient)
        excess = abs(gradient) - self.lasso * (1 + 64 * float(np.finfo(gradient.dtype).eps))
        urge = xp.where((signs == 0) & (self.lasso > 0), excess / xp.sqrt(self.model.diagonal), 0)
        room = xp.maximum(_LEAST_JOINING, xp.count_nonzero(signs))
        least = branch(
            xp.count_nonzero(urge > 0) > room,
            lambda: xp.sort(urge)[xp.maximum(len(urge) - room, 0)],
            lambda: 0 * urge[0],
        )
        return xp.where((urge > 0) & (urge >= least), -xp.sign(gradient), 0)

    def _round(self, walk: _Walk) -> _Walk:
        xp, point = namespace(walk.change), self.theta + walk.change
        face = (walk.signs != 0) | (self.lasso == 0)
        slope = xp.where(face, walk.gradient + self.lasso * walk.signs, 0)
        newton = -self.model.solve_on(face, slope)
        closing = (self.lasso > 0) & (walk.signs * newton < 0)
        crossing = closing & (abs(newton) >= abs(point))

        def whole_way() -> _Walk:
            gradient = walk.gradient + self.model.times(newton)
            joining = self._joining(walk.signs, gradient)
            signs = walk.signs + joining
            return _Walk(walk.change + newton, gradient, signs, walk.rounds + 1, ~joining.any())

        def part_way() -> _Walk:
            reach = xp.where(crossing, abs(point) / xp.where(crossing, abs(newton), 1), np.inf)
            trial = self._search(point, newton, slope, reach)
            stopped = reach <= trial.length
            return _Walk(
                xp.where(stopped, -self.theta, walk.change + trial.move),
                walk.gradient + trial.image,
                xp.where(stopped, 0, walk.signs),
                walk.rounds + (trial.length > 0),  # At length 0 an entry only fails to join.
                walk.done,
            )

        return branch(crossing.any(), part_way, whole_way)

    def _search(self, point: Array, newton: Array, slope: Array, reach: Array) -> _Trial:
        """Go along ``newton``, stopping each entry at its ``reach``, for as long as that pays."""
        xp = namespace(point)
        lengths = xp.minimum(xp.sort(xp.append(reach, xp.ones_like(reach[:1]))), 1)

        def attempt(rank: Array) -> _Trial:
            move = xp.where(reach <= lengths[rank], -point, lengths[rank] * newton)
            image = self.model.times(move)
            return _Trial(rank, lengths[rank], move, image, -xp.vdot(move, slope + image / 2))

        # Stopping at the first zero is sure to gain this; going further must gain as much.
        sure = -xp.vdot(slope, newton) * lengths[0] * (1 - lengths[0] / 2)
        return repeat(
            lambda trial: (trial.rank > 0) & ~(trial.gain >= sure),
            lambda trial: attempt(trial.rank // 2),
            attempt(xp.count_nonzero(reach <= 1)),
        )


def proximal_direction(problem: Problem, point: Point, curvature: Curvature, memory: Memory) -> Aim:
    """Aim at the minimum of the model, or well towards it."""
    if not (isinstance(curvature, Diagonal) and isinstance(point.theta, np.ndarray)):
        return _aim(problem, point, curvature, memory)
    # The model's cost is in its width, so leave out the zeros that have no cause to move.
    shape, n_pairs = point.theta.shape, len(memory.steps)
    steps, changes = (each.reshape(n_pairs, *shape) for each in memory[:2])
    live = (point.theta != 0) | ~(abs(point.gradient) < problem.lasso) | steps.any(axis=0)
    columns = np.flatnonzero(np.atleast_2d(live).any(axis=0))

    def narrow(array: Array) -> Array:
        return array.take(columns, axis=-1)

    aim = _aim(
        replace(problem, ridge=narrow(problem.ridge), lasso=narrow(problem.lasso)),
        Point(narrow(point.theta), point.value, narrow(point.gradient)),
        Diagonal(*map(narrow, curvature)),
        memory._replace(
            steps=narrow(steps).reshape(n_pairs, -1), changes=narrow(changes).reshape(n_pairs, -1)
        ),
    )
    direction = np.zeros(shape)
    direction[..., columns] = aim.direction
    return aim._replace(direction=direction)


def _aim(problem: Problem, point: Point, curvature: Curvature, memory: Memory) -> Aim:
    theta, xp = point.theta, namespace(point.theta)
    model: Model
    if isinstance(curvature, DenseModel):
        model, diagonal = curvature.corrected(memory), curvature.diagonal.reshape(theta.shape)
    else:
        rough = cast(Diagonal, curvature)
        model, diagonal = LimitedModel.of(rough, memory), rough.variances
    lasso = xp.broadcast_to(like(theta, problem.lasso), theta.shape)
    subproblem = _Subproblem(model, theta.reshape(-1), lasso.reshape(-1))
    direction = problem.project(
        subproblem.minimise(point.gradient.reshape(-1)).reshape(theta.shape)
    )
    if theta.ndim == 2:
        direction = _least_penalised(problem, theta, direction)
    slope = problem.slope(theta, direction, point.gradient)
    # Each entry's own best step is sure to descend, and shows what poor pairs would hide.
    pull = xp.clip(point.gradient - theta * diagonal, -lasso, lasso)
    plain = xp.where(abs(pull) < lasso, -theta, (pull - point.gradient) / diagonal)
    plain = problem.project(plain)
    plain_slope = problem.slope(theta, plain, point.gradient)
    is_better = slope < plain_slope / theta.size
    return Aim(
        xp.where(is_better, direction, plain),
        xp.where(is_better, slope, plain_slope),
        xp.fmax(-slope, abs(plain_slope)),
    )


def _least_penalised(problem: Problem, theta: Array, change: Array) -> Array:
    """Add the shift of each column that the penalty likes best; a softmax ignores it.

    That shift is a median (Li and Osher, 2009): of the classes' coefficients, and of the minima of
    the penalty's quadratic pieces.
    """
    xp, present = namespace(theta), problem.present[:, None]
    end, n_present = theta + change, problem.present.sum(dtype=theta.dtype)
    balance = n_present - 2 * xp.arange(len(theta) + 1, dtype=theta.dtype)[:, None]
    mean = xp.where(present, end, 0).sum(axis=0, keepdims=True) / n_present
    pull = balance * (problem.lasso / (problem.ridge * n_present))[None]
    # With no L2 part the middle piece is flat. Its mean is where the least L2 part would lead.
    minima = xp.where(balance == 0, mean, mean + pull)
    minima = xp.where(balance < -n_present, -np.inf, minima)
    shift = xp.sort(xp.concatenate([xp.where(present, end, np.inf), minima]), axis=0)[len(theta)]
    shift = xp.where(problem.is_smooth, 0, shift)[None]
    return xp.where(present, xp.where(end == shift, -theta, change - shift), 0)

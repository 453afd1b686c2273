"""The training loop: one ``lax.scan`` over the gradient of the objective."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.status import Status
from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.fitting.training.objectives import Function, Objective
from jaxlogreg.fitting.training.state import TrainState, pack, unpack
from jaxlogreg.fitting.training.updates import Rule
from jaxlogreg.model.arrays import Array, PyTree
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty, soft_threshold


class History(NamedTuple):
    """What each step saw before it moved, along a leading axis of steps.

    Steps that a tolerance skipped repeat the last entry.

    Attributes:
        loss: The objective; with minibatches, the batch's estimate of it. In an ascent it is the
            function that is maximised, and rises.
        grad_norm: The Euclidean norm of its gradient. With an L1 penalty it is that of the
            smallest subgradient, which is 0 at the optimum.
        params: The parameters, if ``keep_params`` was set.
    """

    loss: Array
    grad_norm: Array
    params: Params | None = None


class Run(NamedTuple):
    """The result of `train`, as a pytree.

    Attributes:
        params: The parameters after the last step.
        status: How the run ended: a `Status`, or its number in traced code.
        objective: Its value at ``params``, over all rows and with the penalty.
        steps: The steps taken, with those of any run that this one continues.
        history: One entry for each step asked for.
        state: What `train` needs to continue this run.
    """

    params: Params
    status: Array
    objective: Array
    steps: Array
    history: History
    state: TrainState

    @property
    def converged(self) -> Array:
        """Whether the run met its tolerance."""
        return self.status == Status.CONVERGED


class _Carry(NamedTuple):
    params: Params
    state: PyTree
    order: Array | None
    loss: Array
    grad_norm: Array
    steps: Array
    done: Array


def _gradient_norm(params: Params, gradient: Params, penalty: Penalty) -> Array:
    coef = jnp.where(params.coef == 0, soft_threshold(gradient.coef, penalty.l1), gradient.coef)
    squares = jnp.sum(coef**2) + jnp.sum(gradient.intercept**2)
    return jnp.where(squares == 0, 0, jnp.sqrt(jnp.where(squares == 0, 1, squares)))


class Loop(NamedTuple):
    """Everything that stays fixed during a run."""

    objective: Objective
    penalty: Penalty
    rule: Rule
    batches: Batches
    key: Array
    tol: Array | None
    fit_intercept: bool
    keep_params: bool
    allowed_rise: float
    automatic_rate: Array | None

    def run(self, params: Params, n_steps: int, earlier: TrainState | None) -> Run:
        """Take ``n_steps`` steps from ``params``, where an ``earlier`` run may have ended."""
        whole = self._holding(self.objective.on_all_rows, params)
        shuffled = self.batches.per_epoch > 1
        start = self._start(params, earlier)
        first = jnp.asarray(0 if earlier is None else earlier.next_step, jnp.int32)

        def scan_step(before: _Carry, step: Array) -> tuple[_Carry, History]:
            def advance() -> _Carry:
                return self._step(before, step, step == first, params)

            after = (
                advance() if self.tol is None else lax.cond(before.done, lambda: before, advance)
            )
            kept = before.params if self.keep_params else None
            return after, History(after.loss, after.grad_norm, kept)

        # Recomputing a step for its derivative keeps `grad` from storing every step's logits.
        end, history = lax.scan(
            jax.checkpoint(scan_step, prevent_cse=False),
            start,
            first + jnp.arange(n_steps, dtype=jnp.int32),
        )
        final = whole(end.params)
        if earlier is not None:
            initial = jnp.asarray(earlier.first_objective, final.dtype)
        else:
            initial = whole(params) if shuffled or n_steps == 0 else history.loss[0]
        converged = end.done if self.tol is None else end.done | self._is_flat(whole, end.params)
        status = jnp.select(
            [
                ~jnp.isfinite(initial),
                converged,
                ~jnp.isfinite(final) | (final - initial > self.allowed_rise * jnp.abs(initial)),
            ],
            [Status.INVALID_INPUT, Status.CONVERGED, Status.DIVERGED],
            Status.MAX_STEPS,
        )
        state = TrainState(
            pack(end.state),
            pack((end.loss, end.grad_norm, end.steps, end.done)),
            first + n_steps,
            initial,
            self.automatic_rate,
        )
        return Run(end.params, status.astype(jnp.int32), final, end.steps, history, state)

    def _start(self, params: Params, earlier: TrainState | None) -> _Carry:
        unknown = jnp.full((), jnp.nan, params.coef.dtype)
        stopping = (unknown, unknown, jnp.zeros((), jnp.int32), jnp.zeros((), bool))
        state = self.rule.init(params)
        if earlier is not None:
            state, stopping = unpack(earlier.optimizer, state), unpack(earlier.stopping, stopping)
        order = jnp.zeros(self.batches.n_rows, jnp.int32) if self.batches.per_epoch > 1 else None
        return _Carry(params, state, order, *stopping)

    def _holding(self, function: Function, start: Params) -> Function:
        return lambda params: function(self._held(params, start))

    def _held(self, params: Params, start: Params) -> Params:
        return params if self.fit_intercept else params._replace(intercept=start.intercept)

    def _is_flat(self, function: Function, params: Params) -> Array:
        return _gradient_norm(params, jax.grad(function)(params), self.penalty) <= self.tol

    def _step(self, carry: _Carry, step: Array, is_first: Array, start: Params) -> _Carry:
        whole = self._holding(self.objective.on_all_rows, start)
        function, order = whole, carry.order
        if order is not None:
            order = self.batches.reshuffle(order, self.key, step, is_first)
            function = self._holding(self.objective.on_batch(self.batches, order, step), start)
        slope = self.rule.slope(function, carry.params, carry.state)
        grad_norm = _gradient_norm(carry.params, slope.gradient, self.penalty)
        params, state = self.rule.update(carry.params, carry.state, slope)
        params, done = self._held(params, start), carry.done
        if self.tol is not None:
            # One batch says little about the whole gradient, so that is checked once an epoch.
            done = (
                grad_norm <= self.tol
                if order is None
                else lax.cond(
                    self.batches.starts_epoch(step),
                    lambda: self._is_flat(whole, carry.params),
                    lambda: carry.done,
                )
            )
            params = jax.tree.map(lambda old, new: jnp.where(done, old, new), carry.params, params)
        return _Carry(params, state, order, slope.value, grad_norm, carry.steps + ~done, done)

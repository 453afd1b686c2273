"""The forward rule for a fit. JAX derives reverse mode and higher orders from it."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_derivatives import SymbolicZero, zero_from_primal

from jaxlogreg.fitting.implicit.hessian import Basis, choose_basis, hessian_at, redundant_changes
from jaxlogreg.fitting.implicit.problem import Problem
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.solver.task import Form
from jaxlogreg.model.arrays import Array, cast
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_sparse, with_values
from jaxlogreg.passes.sharding import with_automatic_axes

Inputs = dict[str, Array]
"""Fields of `Data` and `Penalty` by name. A sparse X is its stored values."""


def fit_tangent(
    fit: Fit,
    primals: tuple[Data, Penalty],
    tangents: tuple[Data, Penalty],
    form: Form,
) -> Fit:
    """Return how ``fit`` changes with its data and penalty, whose tangents may be symbolic zeros.

    For higher orders to be right, ``fit`` must come from the function that has this rule.
    """
    changes = {
        name: change
        for name, change in _by_name(*tangents).items()
        if change is not None and not isinstance(change, SymbolicZero)
    }
    params, objective = with_automatic_axes(
        partial(_tangents, form=form), fit.params, fit.converged, *primals, changes
    )
    return zero_from_primal(fit)._replace(params=params, objective=objective)


def _by_name(data: Data, penalty: Penalty) -> Inputs:
    return data._asdict() | penalty._asdict() | ({"X": data.X.data} if is_sparse(data.X) else {})


def _with_inputs(data: Data, penalty: Penalty, inputs: Inputs) -> tuple[Data, Penalty]:
    named = _by_name(data, penalty) | inputs
    X = with_values(data.X, named["X"]) if is_sparse(data.X) else named["X"]
    return (
        Data(X, named["y"], named["weight"], named["offset"]),
        Penalty(named["alpha"], named["l1_ratio"]),
    )


@partial(jax.jit, static_argnames="form")
def _tangents(
    params: Params,
    converged: Array,
    data: Data,
    penalty: Penalty,
    changes: Inputs,
    form: Form,
) -> tuple[Params, Array]:
    dtype = params.coef.dtype
    data, penalty = data.cast(dtype, params.intercept.shape), penalty.cast(dtype)
    # A failed fit gets finite stand-ins, so that the only NaN is the one of `_defined_if`.
    params = jax.tree.map(lambda leaf: jnp.where(converged, leaf, 0), params)
    y, weight, penalty = jax.tree.map(_finite, (data.y, data.weight, penalty))
    data, changes = data._replace(y=y, weight=weight), cast(changes, dtype)

    problem = Problem.around(params, data, penalty, form)
    theta, rows = problem.to_theta(params), problem.convert(data)
    optimum = lax.stop_gradient((theta, rows, penalty))
    basis = choose_basis(problem, *optimum)
    if "alpha" in changes and params.coef.size:
        problem, known = _await_penalty(problem, basis, *optimum)
        changes["alpha"] = _defined_if(known, changes["alpha"], spare_zero=True)

    def at_optimum(inputs: Inputs) -> tuple[Array, Array, Penalty]:
        moved_data, moved_penalty = _with_inputs(data, penalty, inputs)
        arguments = (theta, problem.convert(moved_data), moved_penalty)
        return problem.objective(*arguments), problem.gradient(*arguments), moved_penalty

    inputs = {name: value for name, value in _by_name(data, penalty).items() if name in changes}
    _, (objective_change, gradient_change, penalty_change) = jax.jvp(
        at_optimum, (inputs,), (changes,)
    )
    theta_change = lax.custom_linear_solve(
        hessian_at(problem, theta, rows, penalty), -gradient_change, basis.solve, symmetric=True
    )
    _, params_change = jax.jvp(problem.to_params, (theta, penalty), (theta_change, penalty_change))
    return jax.tree.map(partial(_defined_if, converged), (params_change, objective_change))


def _finite(values: Array) -> Array:
    return jnp.where(jnp.isfinite(values), values, 0)


def _await_penalty(
    problem: Problem, basis: Basis, theta: Array, rows: Data, penalty: Penalty
) -> tuple[Problem, Array]:
    """Prepare for a derivative in ``alpha`` at 0, and tell whether it will be right.

    Dependent columns then leave many optima, and the least penalty picks one at once. The
    derivative starts from that one, where the penalty has no slope towards the others. Only an L2
    penalty's choice is sought, and only with a factorised ``basis``.
    """
    unpenalised, hessian = penalty.alpha == 0, hessian_at(problem, theta, rows, penalty)
    if basis.axes is not None:
        nothing = jnp.zeros((basis.means.size,) * 2, theta.dtype)
        find = partial(redundant_changes, problem, basis, hessian)
        problem = problem._replace(redundant=lax.cond(unpenalised, find, lambda: nothing))
    per_alpha = Penalty(1, penalty.l1_ratio)
    slope = jax.grad(lambda coef: per_alpha(problem.best_shifted(coef, penalty)))(
        problem.shortest(theta)
    )
    slope = jnp.zeros_like(theta).at[:, 1:].set(slope * problem.columns.scale[None])
    return problem, basis.in_range(hessian, jnp.where(unpenalised & problem.free, slope, 0))


def _defined_if(defined: Array, change: Array, *, spare_zero: bool = False) -> Array:
    """Return ``change``, or NaN if it is not ``defined``.

    In reverse mode a cotangent of 0 stays 0, so a caller can leave a failed member out of a batch.
    With ``spare_zero``, so does a tangent of 0.
    """

    def mark(spare: bool, _identity: object, values: Array) -> Array:
        return jnp.where(defined | (spare & (values == 0)), values, jnp.nan)

    return lax.custom_linear_solve(
        lambda same: same, change, partial(mark, spare_zero), partial(mark, True)
    )

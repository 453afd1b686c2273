"""Fit traced, sharded or GPU arrays: one differentiable program that never leaves the devices."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp

from jaxlogreg.fitting.batching import call_memberwise
from jaxlogreg.fitting.implicit.rule import fit_tangent
from jaxlogreg.fitting.solver.fits import Fit, Limits, find_optimum
from jaxlogreg.fitting.solver.task import Form, Task
from jaxlogreg.model.arrays import cast, float_dtype, full_precision
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_sparse, to_bcoo
from jaxlogreg.passes.census import Census
from jaxlogreg.passes.framed import Source
from jaxlogreg.passes.sharding import RowMesh
from jaxlogreg.passes.shared import Devices, SharedSource, share_census
from jaxlogreg.passes.sources import DeviceSource


def fit_on_device(
    data: Data, penalty: Penalty, init: Params | None, limits: Limits, form: Form
) -> Fit:
    """Fit checked arguments."""
    data = data._replace(X=to_bcoo(data.X)) if is_sparse(data.X) else data
    return _fit(data, penalty, init, limits, form, RowMesh.of(data.X))


@partial(jax.custom_jvp, nondiff_argnums=(4, 5))
def _fit(
    data: Data,
    penalty: Penalty,
    init: Params | None,
    limits: Limits,
    form: Form,
    mesh: RowMesh | None,
) -> Fit:
    return call_memberwise(_program(form, mesh), data, penalty, init, limits)


@partial(_fit.defjvp, symbolic_zeros=True)
def _differentiate(
    form: Form, mesh: RowMesh | None, primals: Any, tangents: Any
) -> tuple[Fit, Fit]:
    fit = _fit(*primals, form, mesh)
    return fit, fit_tangent(fit, primals[:2], tangents[:2], form)


@cache
def _program(form: Form, mesh: RowMesh | None) -> Callable[..., Fit]:
    whole = partial(_find, form, None)
    return whole if mesh is None else mesh.run(partial(_find, form, Devices(mesh.axes)), whole)


def _find(
    form: Form,
    peers: Devices | None,
    data: Data,
    penalty: Penalty,
    init: Params | None,
    limits: Limits,
) -> Fit:
    dtype = float_dtype(data.X, data.offset)
    data, penalty = data.cast(dtype, class_shape(form.n_classes)), penalty.cast(dtype)
    if is_sparse(data.X) and not data.X.unique_indices:
        data = data._replace(X=data.X.sum_duplicates(nse=data.X.nse))
    tol = (1e-6 if dtype == jnp.float64 else 1e-4) if limits.tol is None else limits.tol
    limits = Limits(jnp.asarray(tol, dtype), jnp.asarray(limits.max_steps, jnp.int32))
    with jax.default_matmul_precision(full_precision(dtype)):
        source: Source = DeviceSource(data, on_one_device=peers is not None)
        census = Census.of(data, form.n_classes)
        if peers is not None:
            census, weights = share_census(census, peers)
            shape = (len(weights) * source.shape[0], source.shape[1])
            source = SharedSource(source, peers, weights, shape, None, shape[0])
        task = Task.prepare(source, census, form, penalty.alpha)
        return find_optimum(task, penalty, limits, cast(init, dtype))[0]

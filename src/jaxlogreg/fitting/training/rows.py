"""Check the rows that `train` is given, wherever they lie."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg.fitting.training.objectives import check_own_data
from jaxlogreg.fitting.training.sharding import is_global, join_shares, shard_sizes
from jaxlogreg.model.arrays import float64_scope
from jaxlogreg.model.data import (
    Data,
    as_array,
    check_data,
    check_matrix,
    check_params,
    require_finite,
)
from jaxlogreg.model.params import Params
from jaxlogreg.passes import processes


class Checked(NamedTuple):
    """Parameters and rows that agree. ``shard_sizes`` is None for rows in one piece."""

    params: Params
    data: Data
    shard_sizes: tuple[int, ...] | None


def check_rows(params: Params, given: Data, for_own_loss: bool) -> Checked:
    """Check arrays. Those that span processes are checked as traced ones are."""
    params, X = check_params(params, check_matrix(given.X, sparse=True), sparse=True)
    check, classes = check_own_data if for_own_loss else check_data, params.intercept.shape
    if not is_global(given):
        return Checked(params, check(X, *given[1:], classes), shard_sizes(X))
    named = zip(given._fields, given, strict=True)
    data = Data(*(None if value is None else as_array(name, value) for name, value in named))
    jax.eval_shape(partial(check, classes=classes), *data)
    return Checked(params, data, shard_sizes(X))


def check_shares(params: Params, given: Data) -> Checked:
    """Check every process's rows, and join them. A mistake in one is raised in all."""
    try:
        params, share = _check_share(params, given)
        form = [params.coef.shape, share.offset is None]
        own = {"form": form, "count": len(share.y), "weight": float(share.weight.sum())}
        own["is_narrow"] = share.X.dtype == np.float32 or not len(share.y)
    except (TypeError, ValueError) as error:
        own = {"error": f"process {processes.rank()}: {error}"}
    shares = processes.gather(own)
    if errors := [each["error"] for each in shares if "error" in each]:
        raise ValueError(errors[0])
    if any(each["form"] != shares[0]["form"] for each in shares):
        raise ValueError("the processes differ in the shape of params, or in having an offset")
    if not any(each["weight"] for each in shares):
        raise ValueError("no process has a row with any weight")
    dtype = np.float32 if all(each["is_narrow"] for each in shares) else np.float64
    share = jax.tree.map(lambda array: np.asarray(array, dtype), share)
    with float64_scope():
        data, sizes = join_shares(share, [each["count"] for each in shares])
    return Checked(jax.tree.map(np.asarray, params), data, sizes)


def _check_share(params: Params, given: Data) -> tuple[Params, Data]:
    params, X = check_params(params, given.X)
    if X.ndim != 2:
        raise ValueError(f"X must have shape (rows, features), not {X.shape}")
    require_finite(X)
    weight = np.ones(len(X)) if given.weight is None else given.weight
    classes = params.intercept.shape
    return params, check_data(X, given.y, weight, given.offset, classes, may_be_weightless=True)

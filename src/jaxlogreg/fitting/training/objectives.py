"""What `train` descends: the log loss or a caller's own loss, with the penalty."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.model.arrays import Array, cast, float_dtype, is_traced
from jaxlogreg.model.data import Data, as_array, check_data, require
from jaxlogreg.model.objective import objective
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_sparse, to_bcoo

Function = Callable[[Params], Array]


class Objective(Protocol):
    """A function of the parameters, to be minimised."""

    def on_all_rows(self, params: Params) -> Array:
        """Return its value."""

    def on_batch(self, batches: Batches, order: Array, step: Array) -> Function:
        """Return the function that estimates it from the batch of ``step``."""


class LogLoss(NamedTuple):
    """The objective of `loss`, on arguments that have been cast."""

    data: Data
    penalty: Penalty

    def on_all_rows(self, params: Params) -> Array:
        """Return its value."""
        return objective(params, self.data, self.penalty)

    def on_batch(self, batches: Batches, order: Array, step: Array) -> Function:
        """Return the function that estimates it from the batch of ``step``."""
        return self._replace(data=batches.select(self.data, order, step)).on_all_rows


class OwnLoss(NamedTuple):
    """``sign * function(params, X, y) + penalty``, with weights and offsets if there are any."""

    function: Callable[..., Array]
    sign: int
    data: Data
    penalty: Penalty

    def on_all_rows(self, params: Params) -> Array:
        """Return its value."""
        return self._signed(params, self.data) + self.penalty(params.coef)

    def on_batch(self, batches: Batches, order: Array, step: Array) -> Function:
        """Return the function that estimates it from the batch of ``step``."""
        index, size = batches.rows(order, step)

        def estimate(params: Params) -> Array:
            # The function may know nothing of weights, so it cannot be shown a padded batch.
            full, short = (
                partial(self._scaled, params, batches, each) for each in (index, index[:-1])
            )
            even = batches.n_rows % batches.per_epoch == 0
            value = full() if even else lax.cond(size == len(index), full, short)
            return value + self.penalty(params.coef)

        return estimate

    def _scaled(self, params: Params, batches: Batches, index: Array) -> Array:
        """Extend the loss of some rows to all, whether it is a sum or a mean of them.

        A second copy of the rows adds their share to a sum, and nothing to a mean or to a penalty
        that the function holds itself.
        """
        once, twice = (self._signed(params, batches.take(self.data, index, n)) for n in (1, 2))
        return once + (batches.n_rows / len(index) - 1) * (twice - once)

    def _signed(self, params: Params, data: Data) -> Array:
        value = call_own_loss(self.function, params, data)
        if not isinstance(value, jax.Array | np.ndarray | np.number | float) or np.ndim(value):
            found = f"shape {value.shape}" if hasattr(value, "shape") else type(value).__name__
            raise ValueError(f"loss must return one number, such as a sum over rows, not {found}")
        return self.sign * jnp.asarray(value, params.coef.dtype)


def call_own_loss(function: Callable[..., Array], params: Params, data: Data) -> Array:
    """Call a caller's loss, with only the keywords that the caller gave to `train`."""
    keywords = {"sample_weight": data.weight, "offset": data.offset}
    given = {name: value for name, value in keywords.items() if value is not None}
    return function(params, data.X, data.y, **given)


def check_own_data(X: Array, y: Any, weight: Any, offset: Any, classes: tuple[int, ...]) -> Data:
    """Check as `check_data` does, but let ``y`` hold any finite numbers for each row."""
    y = as_array("y", y)
    if y.shape[:1] != X.shape[:1]:
        raise ValueError(f"y has shape {y.shape}, but X of shape {X.shape} needs {X.shape[0]} rows")
    if not is_traced(y):
        require("y", np.asarray(y), np.isfinite(np.asarray(y)), "finite")
    return check_data(X, np.zeros(len(y), bool), weight, offset, classes)._replace(y=y)


def cast_targets(y: Array, dtype: np.dtype[Any]) -> Array:
    """Convert floats to ``dtype``, and the rest to signed integers, which can index and negate."""
    return y.astype(dtype if jnp.issubdtype(y.dtype, jnp.floating) else int)


def holds_tracers(function: Callable[..., Array], params: Params, data: Data) -> bool:
    """Tell whether ``function`` closes over a value that is being traced, as a swept setting is."""
    with jax.enable_x64(True):
        dtype = float_dtype(params, data.X, data.offset)

        def call(params: Params, data: Data) -> Array:
            rows = cast(data, dtype)._replace(y=cast_targets(data.y, dtype))
            return call_own_loss(function, cast(params, dtype), rows)

        X = to_bcoo(data.X) if is_sparse(data.X) else data.X
        return is_traced(jax.make_jaxpr(call)(params, data._replace(X=X)).consts)

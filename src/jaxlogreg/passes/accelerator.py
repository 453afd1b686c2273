"""Passes on a GPU for the host's loop: the rows move once, and only sums come back."""

from functools import partial

import jax
import numpy as np
from scipy import sparse

from jaxlogreg.model.arrays import PyTree, float64_scope
from jaxlogreg.model.cores import pool
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import to_bcoo
from jaxlogreg.passes.design import Frame
from jaxlogreg.passes.device import DeviceRows
from jaxlogreg.passes.eager import convert
from jaxlogreg.passes.framed import FramedOnRead
from jaxlogreg.passes.rows import BlockSize, Kernel, Tally


class AcceleratorRows:
    """A copy of NumPy or SciPy rows on a device. X keeps its type; kernels see it in float64."""

    def __init__(self, data: Data, device: jax.Device) -> None:
        """Send ``data``, which has a float64 weight for every row."""
        X = to_bcoo(data.X) if sparse.issparse(data.X) else data.X
        self._data, self._device = jax.device_put(data._replace(X=X), device), device

    def tally(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        """Apply ``kernel`` to every row, and answer in NumPy."""
        total: Tally = jax.device_get(self._start(kernel, arguments, block))
        return jax.tree.map(np.array, total)

    def anticipate(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        """Compile on another core meanwhile."""
        pool().submit(self._compile, kernel, arguments, block)

    def _compile(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> None:
        with float64_scope(), jax.default_device(self._device):  # Each belongs to one thread.
            _compiled_pass.lower(kernel, block, arguments, self._data).compile()

    def _start(self, kernel: Kernel, arguments: PyTree, block: BlockSize) -> Tally:
        with jax.default_device(self._device):
            return _compiled_pass(kernel, block, arguments, self._data)


@partial(jax.jit, static_argnums=(0, 1))
def _compiled_pass(kernel: Kernel, block: BlockSize, arguments: PyTree, data: Data) -> Tally:
    return DeviceRows(data, on_one_device=True).tally(kernel, arguments, block)


def on_accelerator(data: Data, frame: Frame, device: jax.Device) -> FramedOnRead:
    """Return the rows in a frame, on the device."""
    if sparse.issparse(data.X):  # Centring adds entries, which only the host can do.
        data = data._replace(X=convert(data.X, frame).matrix[:, 1:])
        frame = Frame(0 * frame.centre, np.ones_like(frame.scale), frame.constant)
    return FramedOnRead(AcceleratorRows(data, device), frame)

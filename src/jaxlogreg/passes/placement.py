"""Decide whether NumPy or SciPy rows go to an accelerator, and whether they fit there."""

import jax

from jaxlogreg.model.arrays import Array, default_platform
from jaxlogreg.model.sparse import is_sparse
from jaxlogreg.passes.host import LARGE_BYTES

_SHARE_OF_FREE_MEMORY = 0.6  # The rest is for the sample, and for the scratch space of a pass.
_ENTRY_BYTES = 48  # A sparse entry's value and two indices, and what a pass derives from them.


def _size_on_device(X: Array) -> int:
    """Return about how many bytes a device needs for ``X``."""
    return int(X.nnz * _ENTRY_BYTES if is_sparse(X) else X.nbytes)


def chosen_accelerator() -> jax.Device | None:
    """Return the accelerator that ``jax.default_device`` names, if it names one."""
    device = jax.config.jax_default_device
    if device is None or default_platform() == "cpu":
        return None
    return jax.local_devices(backend=device)[0] if isinstance(device, str) else device


def accelerator_for(X: Array) -> jax.Device | None:
    """Return the device for passes over ``X``, or None for the CPU."""
    return accelerator_of_size((X.data if is_sparse(X) else X).nbytes)


def accelerator_of_size(nbytes: int) -> jax.Device | None:
    """Return the device for passes over this many bytes, or None for the CPU.

    A CPU finishes a small fit sooner than a GPU could compile it, so a small X moves only if
    ``jax.default_device`` says so.
    """
    if default_platform() == "cpu":
        return None
    return chosen_accelerator() or (jax.local_devices()[0] if nbytes >= LARGE_BYTES else None)


def has_room(device: jax.Device, X: Array) -> bool:
    """Tell whether all of ``X`` can stay on the device."""
    memory = device.memory_stats() or {}
    if "bytes_limit" not in memory:
        return True
    free = memory["bytes_limit"] - memory["bytes_in_use"]
    return bool(_size_on_device(X) <= _SHARE_OF_FREE_MEMORY * free)

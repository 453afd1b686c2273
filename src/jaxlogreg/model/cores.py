"""The CPU's cores: a pool of threads, and the options for code that runs on them."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import jax

COMPILER_OPTIONS: dict[str, str | bool | int] = {"xla_cpu_prefer_vector_width": 512}
"""For code that runs on the CPU. The compiler uses the widest vectors that it has, up to these."""
if jax.__version_info__ < (0, 11):  # Its older code generator compiles sooner, to code as fast.
    COMPILER_OPTIONS["xla_cpu_use_fusion_emitters"] = False

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


def n_cores() -> int:
    """Return how many cores this thread may use: one, if it is doing a share of `on_cores`."""
    return 1 if hasattr(_thread, "in_pool") else _n_allowed()


def on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply ``function`` to each item, on as many threads as `n_cores` allows."""
    if n_cores() == 1:
        return list(map(function, items))

    def share(item: Item) -> Result:
        _thread.in_pool = True
        return function(item)

    return list(pool().map(share, items))


@cache
def cpu_device() -> jax.Device:
    """Return the JAX device that stands for the cores."""
    return jax.local_devices(backend="cpu")[0]


@cache
def _n_allowed() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def pool() -> ThreadPoolExecutor:
    """Return a thread for each core. A task must not wait for another."""
    return ThreadPoolExecutor(_n_allowed(), thread_name_prefix="jaxlogreg")


if hasattr(os, "register_at_fork"):  # A child has none of the pool's threads.
    os.register_at_fork(after_in_child=pool.cache_clear)

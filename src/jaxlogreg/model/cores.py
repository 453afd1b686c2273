"""The CPU's cores: a pool of threads, and the options for code that runs on them."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jax

COMPILER_OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
"""jax 0.10's older code generator compiles a quarter sooner, and its code is as fast."""


@cache
def n_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def pool() -> ThreadPoolExecutor:
    """Return a thread for each core. A task must not wait for another."""
    return ThreadPoolExecutor(n_cores(), thread_name_prefix="jaxlogreg")

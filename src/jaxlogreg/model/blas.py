"""Keep NumPy's BLAS off the cores that our own threads need.

After each call its idle threads spin for tens of milliseconds, which halves the speed of a pass.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController


@cache
def _libraries() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so only the main thread sets it."""
    # `ThreadpoolController.limit` describes every library first, which a small fit would feel.
    is_main = threading.current_thread() is threading.main_thread()
    before = [(each, each.get_num_threads()) for each in _libraries()] if is_main else []
    try:
        for library, _ in before:
            library.set_num_threads(1)
        yield
    finally:
        for library, n_threads in before:
            library.set_num_threads(n_threads)

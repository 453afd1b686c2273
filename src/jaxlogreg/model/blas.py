"""Keep NumPy's BLAS off the cores that our own threads need.

After each call its idle threads spin for tens of milliseconds, which halves the speed of a pass.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def single_threaded_blas() -> AbstractContextManager[object]:
    """Limit BLAS to one thread. The limit is process-wide, so only the main thread sets it."""
    if threading.current_thread() is not threading.main_thread():
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")

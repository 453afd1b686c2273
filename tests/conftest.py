import os

import jax
import pytest
from threadpoolctl import threadpool_limits

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The workers share one GPU.


@pytest.fixture
def x64():
    """Trace in float64. Tests without it run as users do, with JAX's default of float32."""
    with jax.enable_x64(True):
        yield


@pytest.fixture
def compilations():
    """A list that grows by one whenever XLA compiles."""
    seen = []

    def listen(event, _duration, **_details):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The tests already run on every core, and idle BLAS threads spin."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(autouse=True)
def _no_silent_broadcasting():
    with jax.numpy_rank_promotion("raise"):
        yield


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("needs a GPU")

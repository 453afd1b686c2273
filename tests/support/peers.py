"""Run a script as the processes of a job on loopback, or with several CPU devices."""

import os
import socket
import subprocess
import sys
from pathlib import Path

_ENVIRONMENT = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def run_together(script, *argument_lists):
    """Start one process for each list of arguments, and require that all succeed."""
    path = Path(__file__).with_name(script)
    started = [
        subprocess.Popen([sys.executable, "-W", "error", path, *arguments], env=_ENVIRONMENT)
        for arguments in argument_lists
    ]
    try:
        assert [process.wait(240) for process in started] == [0] * len(started)
    finally:
        for process in started:
            process.kill()
            process.wait()

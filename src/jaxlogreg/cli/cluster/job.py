"""Start a job, keep its sockets and its chatter in their place, and end it."""

import json
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import jax
from jax._src import distributed, xla_bridge
from jax.extend.backend import register_backend_factory
from jaxlib import _jax

from jaxlogreg.cli.cluster.alarm import Alarm
from jaxlogreg.cli.cluster.membership import Membership
from jaxlogreg.errors import UserError

_HEARTBEAT_SECONDS = 30
_JOINING_SECONDS = 300
_LONGEST_WAIT_MS = 7 * 24 * 3600 * 1000  # For process 0 to write the results.


@contextmanager
def in_job(membership: Membership, options: dict[str, str]) -> Iterator[None]:
    """Be one process of a job, all of which must have the same ``options``."""
    with _own_stdout(keep=membership.rank == 0), _one_temporary_folder() as scratch:
        client = _connect(membership)
        with Alarm(client, membership, scratch).armed():
            _require_same(client, membership.rank, options)
            yield
            sys.stdout.flush()
            client.wait_at_barrier("jaxlogreg/end", _LONGEST_WAIT_MS)
        jax.distributed.shutdown()


@contextmanager
def _one_temporary_folder() -> Iterator[Path]:
    """Gather all temporary files, so that a process which cannot unwind can remove them."""
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = folder
        try:
            yield Path(folder)
        finally:
            tempfile.tempdir = usual


@contextmanager
def _own_stdout(*, keep: bool) -> Iterator[None]:
    """Give Python the only way to standard output, on which Gloo and NCCL announce themselves."""
    sys.stdout.flush()
    original = os.dup(1)
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        os.fdopen(original, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors) as results,
        redirect_stdout(results if keep else nowhere),
    ):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(original, 1)


def _connect(membership: Membership) -> Any:
    """Wait for all the processes, and return the client of the coordinator's store."""
    own_host = _own_host(membership)
    if membership.rank == 0:
        others = membership.n_processes - 1
        print(f"waiting at {membership.address} for {others} more of the job", file=sys.stderr)
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    jax.distributed.initialize(
        membership.address,
        membership.n_processes,
        membership.rank,
        membership.gpu,
        cluster_detection_method="deactivate",
        initialization_timeout=_JOINING_SECONDS,
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
        coordinator_bind_address=membership.address,
    )
    client: Any = distributed.global_state.client
    # Left alone, Gloo listens wherever the machine's name leads. JAX has no setting for this.
    collectives = _jax.make_gloo_tcp_collectives(client, hostname=own_host)
    register_backend_factory(
        "cpu", lambda: xla_bridge.make_cpu_client(collectives), priority=0, fail_quietly=False
    )
    return client


def _own_host(membership: Membership) -> str:
    """Return this machine's address on the way to the coordinator. No packet is sent."""
    try:
        family, *_, address = socket.getaddrinfo(membership.host, membership.port)[0]
        if membership.rank == 0:  # gRPC would share a port with another job's coordinator.
            socket.create_server(address, family=family).close()
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(address)
            return probe.getsockname()[0]
    except OSError as error:
        action = "listen at" if membership.rank == 0 else "reach"
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(f"cannot {action} {membership.address}: {cause}") from None


def _require_same(client: Any, rank: int, options: dict[str, str]) -> None:
    """Refuse to mix tasks that a launcher started for different work."""
    if rank == 0:
        client.key_value_set("jaxlogreg/options", json.dumps(options))
    first = json.loads(client.blocking_key_value_get("jaxlogreg/options", 1000 * _JOINING_SECONDS))
    for name in first | options:
        if first.get(name) != options.get(name):
            raise UserError(
                f"the processes of a job need the same arguments, but {name} is {first.get(name)} "
                f"in process 0 and {options.get(name)} in process {rank}; "
                "--num-processes 1 runs each alone"
            )
    client.wait_at_barrier("jaxlogreg/agreed", 1000 * _JOINING_SECONDS)

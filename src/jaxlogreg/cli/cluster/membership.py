"""This process's place in a job, from the command line or from a launcher's variables."""

import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from jaxlogreg.errors import UserError

_LOOPBACK = "127.0.0.1"
_FIRST_PORT, _N_PORTS = 61440, 4096  # Above the ports that Linux hands to outgoing connections.


class Membership(NamedTuple):
    """A place in a job of two or more processes.

    Attributes:
        host: Where process 0 listens. An IPv6 address has no brackets.
        port: Its port.
        n_processes: The size of the job.
        rank: This process's number.
        gpu: The one visible GPU that a launcher's task takes; None leaves it all of them.
    """

    host: str
    port: int
    n_processes: int
    rank: int
    gpu: int | None = None

    @property
    def address(self) -> str:
        """The coordinator, as ``HOST:PORT``."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class _Launch(NamedTuple):
    """What a launcher tells a task. ``name`` is common to the tasks, and differs between jobs."""

    n_processes: int
    rank: int
    local_rank: int
    host: str | None
    name: str


def find_membership(
    coordinator: str | None, n_processes: int | None, rank: int | None, variables: Mapping[str, str]
) -> Membership | None:
    """Return this process's place, or None if it is on its own. Options overrule ``variables``."""
    launch = None
    if n_processes is None and rank is None:
        launch = _mpi_launch(variables) or _slurm_launch(variables)
        if launch is None and coordinator is None:
            return None
        if launch is not None:
            n_processes, rank = launch.n_processes, launch.rank
    if n_processes == 1 and not rank:
        return None
    if n_processes is None or rank is None:
        raise UserError("a job needs all of --coordinator, --num-processes and --process-id")
    if not 0 <= rank < n_processes:
        raise UserError(f"--process-id must be from 0 to {n_processes - 1}, not {rank}")
    if coordinator := coordinator or variables.get("JAX_COORDINATOR_ADDRESS"):
        host, port = _split_address(coordinator)
    elif launch is not None and launch.host is not None:
        host, port = launch.host, _FIRST_PORT + zlib.crc32(launch.name.encode()) % _N_PORTS
    else:
        raise UserError(
            f"this is one of {n_processes} processes; give them --coordinator HOST:PORT, an "
            "address of the machine of process 0, or --num-processes 1 to run each alone"
        )
    gpu = None
    if launch is not None and "JAX_LOCAL_DEVICE_IDS" not in variables:
        visible = variables.get("CUDA_VISIBLE_DEVICES")
        gpu = launch.local_rank % len(visible.split(",")) if visible else launch.local_rank
    return Membership(host, port, n_processes, rank, gpu)


def _split_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([^]]+)]|([^:]+)):([0-9]{1,5})", text)
    if match is None or not 0 < int(match[3]) < 65536:
        raise UserError(f"--coordinator needs HOST:PORT, as in 10.0.0.1:7000, not {text!r}")
    return match[1] or match[2], int(match[3])


def _number(variables: Mapping[str, str], name: str, default: str = "") -> int:
    text = variables.get(name, default)
    if not text.isdecimal():
        raise UserError(f"the variable {name} must be a whole number, not {text!r}")
    return int(text)


def _slurm_launch(variables: Mapping[str, str]) -> _Launch | None:
    """Read the variables of ``srun``.

    A batch script and a shell see the allocation's number of tasks too, though they run once: the
    first is in no step, and the second is in a step of one task or has a terminal.
    """
    nodes = variables.get("SLURM_STEP_NODELIST")
    if not nodes or "SLURM_PTY_PORT" in variables:
        return None
    count = "SLURM_STEP_NUM_TASKS" if "SLURM_STEP_NUM_TASKS" in variables else "SLURM_NTASKS"
    first = re.sub(r"\[(\d+)[^]]*]", r"\1", nodes).partition(",")[0]  # node[03-08,11],other
    return _Launch(
        _number(variables, count),
        _number(variables, "SLURM_PROCID"),
        _number(variables, "SLURM_LOCALID", "0"),
        _LOOPBACK if first == nodes else first,
        f"{variables.get('SLURM_JOB_ID')}.{variables.get('SLURM_STEP_ID')}",
    )


def _mpi_launch(variables: Mapping[str, str]) -> _Launch | None:
    """Read the variables of Open MPI's ``mpirun``. Only up to version 4 do they name its host."""
    if "OMPI_COMM_WORLD_SIZE" not in variables:
        return None
    n_processes = _number(variables, "OMPI_COMM_WORLD_SIZE")
    uri = variables.get("OMPI_MCA_orte_hnp_uri", "")
    match = re.search(r"tcp://([^,:]+)|tcp6://\[([^],]+)", uri)
    host = (match[1] or match[2]) if match else None
    if variables.get("OMPI_COMM_WORLD_LOCAL_SIZE") == str(n_processes):
        host = _LOOPBACK
    return _Launch(
        n_processes,
        _number(variables, "OMPI_COMM_WORLD_RANK"),
        _number(variables, "OMPI_COMM_WORLD_LOCAL_RANK", "0"),
        host,
        uri or variables.get("PMIX_NAMESPACE", ""),
    )

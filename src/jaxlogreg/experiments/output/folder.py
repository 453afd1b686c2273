"""The folder that a run writes into: which one, whether it is free, and what can be resumed."""

import itertools
import re
import tomllib
from pathlib import Path

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.config import ENVIRONMENT
from jaxlogreg.experiments.output.report_files import LISTING
from jaxlogreg.experiments.output.results import METRICS, MODEL, RESOLVED, TIMINGS

CHECKPOINT = "checkpoint.npz"
_RUNS = Path("runs")


def require_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise UserError(f"cannot write into {folder}, because {existing} is a file")


def has_results(folder: Path) -> bool:
    """Tell whether a run would replace a file in the folder."""
    return any((folder / name).exists() for name in (METRICS, RESOLVED, TIMINGS, MODEL, LISTING))


def is_stopped(folder: Path) -> bool:
    """Tell whether the folder holds a run that has not ended."""
    return (folder / CHECKPOINT).exists()


def require_free(folder: Path) -> None:
    """Refuse a folder that holds an earlier run, finished or not."""
    if is_stopped(folder):
        raise UserError(
            f"{folder} holds an unfinished run; add --resume to go on with it or --overwrite to "
            "start again, or choose another --out"
        )
    require_no_results(folder)


def require_no_results(folder: Path) -> None:
    """Refuse a folder that holds a finished run."""
    if has_results(folder):
        raise UserError(f"{folder} holds an earlier run; choose another --out, or add --overwrite")


def finished_checksum(folder: Path) -> str | None:
    """Return the checksum of the data and settings of the folder's finished run, if it has one."""
    try:
        resolved = tomllib.loads((folder / RESOLVED).read_text(encoding="utf-8"))
        return resolved[ENVIRONMENT]["checksum"] if (folder / METRICS).exists() else None
    except (OSError, ValueError, KeyError):
        return None


def new_folder(name: str) -> Path:
    """Make ``runs/<name>``, or the first of ``runs/<name>-2`` and so on that is unused."""
    _RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = _RUNS / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def last_stopped(name: str) -> Path | None:
    """Return the folder of `new_folder` that has the newest checkpoint, if any has one."""
    own = re.compile(rf"{re.escape(name)}(-\d+)?")
    found = [path for path in _RUNS.glob(f"*/{CHECKPOINT}") if own.fullmatch(path.parent.name)]
    return max(found, key=lambda path: path.stat().st_mtime_ns).parent if found else None

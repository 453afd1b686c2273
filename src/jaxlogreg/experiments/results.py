"""The folder of results."""

import itertools
import json
import math
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import tomli_w

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.config import ENVIRONMENT, Config
from jaxlogreg.experiments.runner import Result
from jaxlogreg.experiments.settings import nest
from jaxlogreg.files.atomic import write_atomically

FORMAT = 1
_FILES = ("config.resolved.toml", "timings.json", "metrics.json")


def require_free(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that holds an earlier run, or that cannot be made."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise UserError(f"cannot write into {folder}, because {existing} is a file")
    if not overwrite and any((folder / name).exists() for name in _FILES):
        raise UserError(f"{folder} holds an earlier run; choose another --out, or add --overwrite")


def new_folder(name: str) -> Path:
    """Make ``runs/<name>``, or the first of ``runs/<name>-2`` and so on that is unused."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def write_results(folder: Path, config: Config, results: Sequence[Result]) -> None:
    """Write each file atomically. ``metrics.json`` comes last, so it marks a finished run."""
    contents = (
        tomli_w.dumps(_resolved(config)),
        # Times stand apart, so that the same seed gives the same metrics.json, byte for byte.
        _json({"seconds": [result.seconds for result in results]}),
        _json({"format": FORMAT, "runs": [_record(result) for result in results]}),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(_FILES, contents, strict=True):
        write_atomically(folder / name, content.encode())


def _json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _record(result: Result) -> dict[str, Any]:
    return {
        "settings": result.settings.flat(),
        "status": str(result.status),
        "objective": _finite(result.objective),
        "gap": _finite(result.gap),
        "steps": result.steps,
        "train": result.train,
        "test": result.test,
    }


def _resolved(config: Config) -> dict[str, Any]:
    """Return a config that repeats the experiment, with every default written out."""
    fixed = {
        key: value
        for key, value in config.runs[0].flat().items()
        if value is not None and key not in config.sweep
    }
    device = jax.devices()[0]
    environment = {
        "device": f"{device.platform} ({device.device_kind})",
        "python": platform.python_version(),
        **{
            name: version(name)
            for name in ("jaxlogreg", "jax", "jaxlib", "optax", "numpy", "scipy")
        },
    }
    return nest(fixed) | {"sweep": config.sweep, ENVIRONMENT: environment}

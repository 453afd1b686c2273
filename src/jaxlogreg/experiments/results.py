"""The folder of results."""

import itertools
import json
import math
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import tomli_w

from jaxlogreg.errors import UserError
from jaxlogreg.experiments.config import ENVIRONMENT, Config
from jaxlogreg.experiments.outcomes import INTERVAL, Estimate, Findings, Result, Summary
from jaxlogreg.experiments.report_files import LISTING, remove_report
from jaxlogreg.experiments.settings import nest
from jaxlogreg.files.atomic import write_atomically

FORMAT = 1
_FILES = ("config.resolved.toml", "timings.json", "metrics.json")
_json = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def require_free(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that holds an earlier run, or that cannot be made."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise UserError(f"cannot write into {folder}, because {existing} is a file")
    if not overwrite and any((folder / name).exists() for name in (*_FILES, LISTING)):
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


def write_results(folder: Path, config: Config, findings: Findings) -> None:
    """Write each file atomically, and remove the report of the run that they replace.

    ``metrics.json`` comes last, so it marks a finished run.
    """
    contents = (
        tomli_w.dumps(_resolved(config)),
        # Times stand apart, so that the same seed gives the same metrics.json, byte for byte.
        _json({"seconds": [result.seconds for result in findings.results]}) + "\n",
        _metrics(config, findings),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(_FILES, contents, strict=True):
        write_atomically(folder / name, content.encode())
    remove_report(folder)


def _metrics(config: Config, findings: Findings) -> str:
    """Give each run and each summary one line: indenting them takes longer than small fits do."""

    def lines(records: Iterable[dict[str, Any]]) -> str:
        return "[\n    " + ",\n    ".join(map(_json, records)) + "\n  ]"

    results, summaries = findings
    settings = [each.flat() for each in config.runs]
    fields = {
        "format": _json(FORMAT),
        "runs": lines(_record(result, settings[result.combination]) for result in results),
        "interval": _json(INTERVAL),
        "summaries": lines(map(_summary_record, summaries)),
    }
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in fields.items()) + "\n}\n"


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _record(result: Result, settings: dict[str, Any]) -> dict[str, Any]:
    return {
        "settings": settings,
        "combination": result.combination,
        "repeat": result.repeat,
        "fold": result.fold,
        "n_train": result.n_train,
        "n_test": result.n_test,
        "status": str(result.status),
        "objective": _finite(result.objective),
        "gap": _finite(result.gap),
        "steps": result.steps,
        "train": result.train,
        "test": result.test,
    }


def _summary_record(summary: Summary) -> dict[str, Any]:
    def record(estimate: Estimate | None) -> dict[str, Any] | None:
        if estimate is None:
            return None
        mean, low, high, n = estimate
        return {"mean": mean, "low": low, "high": _finite(high), "n": n}

    return {
        "combination": summary.combination,
        "values": summary.values,
        "ignored": summary.ignored,
        "n_runs": summary.n_runs,
        "statuses": {str(status): count for status, count in summary.statuses.items()},
        "n_train": summary.n_train,
        "objective": record(summary.objective),
        "gap": record(summary.gap),
        "train": {name: record(each) for name, each in summary.train.items()},
        "test": {name: record(each) for name, each in summary.test.items()},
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

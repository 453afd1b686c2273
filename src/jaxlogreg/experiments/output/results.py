"""The files of results."""

import json
import math
import os
import platform
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from jaxlogreg.experiments.config import ENVIRONMENT, Config
from jaxlogreg.experiments.outcomes import INTERVAL, Estimate, Findings, Result, Summary
from jaxlogreg.experiments.output.report_files import remove_report
from jaxlogreg.experiments.settings import nest
from jaxlogreg.files.atomic import open_atomically
from jaxlogreg.files.model_file import write_model

FORMAT = 1
METRICS, RESOLVED, TIMINGS, MODEL = (
    "metrics.json",
    "config.resolved.toml",
    "timings.json",
    "model.json",
)
_json = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def write_results(
    folder: Path, config: Config, findings: Findings, context: dict[str, Any]
) -> None:
    """Replace an earlier run's files only once all the new ones are on the disk.

    ``metrics.json`` moves in last, so it marks a finished run. ``context`` goes into the resolved
    config, and names the device.
    """
    contents = {
        METRICS: _metrics(config, findings, context["device"]),
        RESOLVED: tomli_w.dumps(_resolved(config, context)),
        # Times stand apart, so that the same seed gives the same metrics.json, byte for byte.
        TIMINGS: _json({"seconds": [result.seconds for result in findings.results]}) + "\n",
    }
    with ExitStack() as waiting:
        for name, content in contents.items():
            stream = waiting.enter_context(open_atomically(folder / name))
            stream.write(content.encode())
            stream.flush()
            os.fsync(stream.fileno())
        if findings.model is None:
            (folder / MODEL).unlink(missing_ok=True)
        else:
            write_model(findings.model, folder / MODEL)
        remove_report(folder)


def _metrics(config: Config, findings: Findings, device: str) -> str:
    """Give each run and each summary one line: indenting them takes longer than small fits do."""

    def lines(records: Iterable[dict[str, Any]]) -> str:
        return "[\n    " + ",\n    ".join(map(_json, records)) + "\n  ]"

    results, summaries, featured, model = findings
    settings = [each.flat() for each in config.runs]
    fields = {
        "format": _json(FORMAT),
        "device": _json(device),
        "saved_run": _json(None if model is None else featured),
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


def _resolved(config: Config, context: dict[str, Any]) -> dict[str, Any]:
    """Return a config that repeats the experiment, with every default written out."""
    fixed = {key: value for key, value in config.fixed().items() if value is not None}
    environment = context | {
        "python": platform.python_version(),
        **{
            name: version(name)
            for name in ("jaxlogreg", "jax", "jaxlib", "optax", "numpy", "scipy")
        },
    }
    return nest(fixed) | {"sweep": config.sweep, ENVIRONMENT: environment}

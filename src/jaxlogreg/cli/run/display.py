"""What ``run`` says of its data and its results."""

from collections.abc import Sequence
from pathlib import Path

from jaxlogreg.cli.placement import Placement
from jaxlogreg.cli.run.table import format_table
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import INTERVAL, Findings, Summary, advice
from jaxlogreg.experiments.output.results import MODEL
from jaxlogreg.experiments.runner import Overview
from jaxlogreg.experiments.wording import key_name, span


def name_device(terminal: Terminal, config: Config, placement: Placement) -> None:
    """Say where the fits are computed."""
    is_free = config.runs[0].device == "auto" and placement.device != "cpu"
    caveat = "; a small lone fit stays on the CPU" if is_free else ""
    terminal.note(f"device: {placement}{caveat}")


def name_model(terminal: Terminal, config: Config, findings: Findings, folder: Path) -> None:
    """Say which run's model was saved, or why none was."""
    result = findings.results[findings.featured]
    if findings.model is None:
        terminal.remark(f"saved no {MODEL}, because the best run's status is {result.status}")
        return
    which = [f"{key_name(key)} {result.settings.value(key)}" for key in config.sweep]
    if result.settings.n_splits > 1:
        which.append("first split")
    details = f" ({', '.join(which)})" if which else ""
    terminal.say(f"the model is {folder / MODEL}{details}")


def describe(terminal: Terminal, overview: Overview) -> None:
    """Say what a source is, and what was done to it."""
    classes = f"{len(overview.classes)} classes"
    if len(overview.classes) == 2:
        classes = f"{overview.classes[1]!r} against {overview.classes[0]!r}"
    n_train, n_test, n_features, *_ = map(span, zip(*overview.shapes, strict=True))
    terminal.note(
        f"{overview.source.name}: {n_train} training and {n_test} test rows, "
        f"{n_features} features, {classes}"
    )
    for note in overview.notes:
        terminal.remark(note)


def tabulate(terminal: Terminal, config: Config, summaries: Sequence[Summary]) -> None:
    """Print one line for each combination, and advice on any run that ended badly."""
    terminal.say(format_table(config, summaries))
    if any(summary.n_runs > 1 for summary in summaries):
        n_splits = span(summary.n_runs for summary in summaries)
        terminal.note(f"means of {n_splits} splits; in brackets, a {INTERVAL}")
    for summary in summaries:
        for status in summary.statuses:
            if text := advice(summary.settings, status):
                terminal.note(f"note on {summary.settings.method}: {text}")

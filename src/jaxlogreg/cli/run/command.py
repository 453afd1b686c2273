"""What ``run`` and ``gradcheck`` do."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from jaxlogreg.cli.placement import Placement, joined, on_device
from jaxlogreg.cli.run.destination import Destination
from jaxlogreg.cli.run.display import describe, name_device, name_model, tabulate
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.experiments.config import Config, load_config
from jaxlogreg.experiments.data.datasets import Datasets
from jaxlogreg.experiments.outcomes import Findings
from jaxlogreg.experiments.output.report_files import PAGE, ReportError, write_report
from jaxlogreg.experiments.runner import Runner
from jaxlogreg.passes import processes


class _Context(NamedTuple):
    config: Config
    placement: Placement
    terminal: Terminal
    datasets: Datasets


@contextmanager
def _set_up(options: Namespace) -> Iterator[_Context]:
    """Join any job before reading the config, so that a mistake in one copy ends every process."""
    with joined(options):
        device = [f"device={options.device}"] if options.device else []
        config = load_config(options.config, [*options.overrides, *device])
        with (
            on_device(config.runs[0].device) as placement,
            closing(Datasets(options.memory)) as datasets,
        ):
            yield _Context(config, placement, placement.terminal(), datasets)


def _gradients_pass(runner: Runner, terminal: Terminal, *, only_if_asked: bool) -> bool:
    passed = True
    for report in runner.check_gradients(only_if_asked=only_if_asked):
        terminal.say(f"{report}\n")
        passed &= report.ok
    return passed


def gradcheck(options: Namespace) -> int:
    """Print a gradient report for each objective of a config."""
    with _set_up(options) as (config, placement, terminal, datasets):
        passed = _gradients_pass(Runner(config, datasets), terminal, only_if_asked=False)
        name_device(terminal, config, placement)
        if any(settings.model.kind == "naive_bayes" for settings in config.runs):
            terminal.remark("naive Bayes has a closed form, and no gradient to check")
        return 0 if passed else 1


def run(options: Namespace) -> int:
    """Fit every run of a config, save the results, print a table of them, and write the report."""
    with _set_up(options) as (config, placement, terminal, datasets):
        destination = Destination(options, config, placement)
        runner = Runner(config, datasets)
        identity = runner.identity()
        if processes.gather(destination.is_finished(identity))[0]:
            terminal.say(f"nothing is left to resume; results are in {destination.folder}")
            return 0
        if not _gradients_pass(runner, terminal, only_if_asked=True):
            return 1
        overviews = list(runner.overviews())
        with destination.opened(identity) as journal:
            if options.resume and journal.resume():
                terminal.remark(f"resuming from the checkpoint in {destination.folder}")
            elif options.resume:
                terminal.remark("there is no checkpoint to resume from, so the run starts anew")
            name_device(terminal, config, placement)
            for overview in overviews:
                describe(terminal, overview)
            if not runner.keeps_confusion:
                terminal.remark("so many runs of so many classes keep no confusion matrices")
            # A streamed fit has a bar of its own, for the rows of each pass.
            with nullcontext() if runner.is_streamed else terminal.progress() as bar:
                findings = runner.run(details=not options.no_report, progress=bar, journal=journal)
            if destination.folder is None:
                return 0
            try:
                destination.save(findings, identity, journal)
            finally:
                tabulate(terminal, config, findings.summaries)
            terminal.say(f"results are in {destination.folder}")
            name_model(terminal, config, findings, destination.folder)
            if options.no_report:
                return 0
            return _report(destination.folder, config, findings, terminal)


def _report(folder: Path, config: Config, findings: Findings, terminal: Terminal) -> int:
    try:
        taken = write_report(folder, config, findings)
    except ReportError as error:
        terminal.fail(f"the metrics are saved, but the report failed: {error}")
        return 3
    for path in taken:
        terminal.remark(f"did not write {path}, because a file that no run wrote is in the way")
    if folder / PAGE not in taken:
        terminal.say(f"the report is {folder / PAGE}")
    return 0

"""What ``run`` and ``gradcheck`` do."""

from argparse import Namespace
from pathlib import Path

from jaxlogreg.cli.run.display import describe, tabulate
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.experiments.config import Config, load_config
from jaxlogreg.experiments.outcomes import Findings
from jaxlogreg.experiments.report_files import PAGE, ReportError, write_report
from jaxlogreg.experiments.results import new_folder, require_free, write_results
from jaxlogreg.experiments.runner import Runner


def _gradients_pass(runner: Runner, terminal: Terminal, *, only_if_asked: bool) -> bool:
    passed = True
    for report in runner.check_gradients(only_if_asked=only_if_asked):
        terminal.say(f"{report}\n")
        passed &= report.ok
    return passed


def gradcheck(options: Namespace) -> int:
    """Print a gradient report for each objective of a config."""
    config, terminal = load_config(options.config, options.overrides), Terminal()
    runner = Runner(config)
    if any(settings.model.kind == "naive_bayes" for settings in config.runs):
        terminal.note("note: naive Bayes has a closed form, and no gradient to check")
    return 0 if _gradients_pass(runner, terminal, only_if_asked=False) else 1


def run(options: Namespace) -> int:
    """Fit every run of a config, save the results, print a table of them, and write the report."""
    config = load_config(options.config, options.overrides)
    folder, overwrite, report = options.out, options.overwrite, not options.no_report
    if folder is not None:
        require_free(folder, overwrite=overwrite)
    runner, terminal = Runner(config), Terminal()
    if not _gradients_pass(runner, terminal, only_if_asked=True):
        return 1
    for overview in runner.overviews():
        describe(terminal, overview)
    if not runner.keeps_confusion:
        terminal.note("note: so many runs of so many classes keep no confusion matrices")
    with terminal.progress() as progress:
        findings = runner.run(details=report, progress=progress)
    try:
        if folder is not None:  # Again: another run may have finished there meanwhile.
            require_free(folder, overwrite=overwrite)
        folder = folder or new_folder(config.name)
        write_results(folder, config, findings)
    finally:
        tabulate(terminal, config, findings.summaries)
    terminal.say(f"results are in {folder}")
    return _report(folder, config, findings, terminal) if report else 0


def _report(folder: Path, config: Config, findings: Findings, terminal: Terminal) -> int:
    try:
        taken = write_report(folder, config, findings)
    except ReportError as error:
        terminal.note(f"jaxlogreg: error: the metrics are saved, but the report failed: {error}")
        return 3
    for path in taken:
        terminal.note(f"note: did not write {path}, because a file that no run wrote is in the way")
    if folder / PAGE not in taken:
        terminal.say(f"the report is {folder / PAGE}")
    return 0

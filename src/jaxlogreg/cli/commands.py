"""What each command does. Results go to standard output, and notes to standard error."""

from collections.abc import Sequence
from pathlib import Path

from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.experiments.config import load_config
from jaxlogreg.experiments.results import new_folder, require_free, write_results
from jaxlogreg.experiments.runner import Runner


def _gradients_pass(runner: Runner, terminal: Terminal, *, only_if_asked: bool) -> bool:
    passed = True
    for report in runner.check_gradients(only_if_asked=only_if_asked):
        terminal.say(f"{report}\n")
        passed &= report.ok
    return passed


def gradcheck(name: str, overrides: Sequence[str]) -> int:
    """Print a gradient report for each objective of a config."""
    runner = Runner(load_config(name, overrides))
    return 0 if _gradients_pass(runner, Terminal(), only_if_asked=False) else 1


def run(name: str, overrides: Sequence[str], folder: Path | None, overwrite: bool) -> int:
    """Fit every run of a config, save the results, and print a table of them."""
    config = load_config(name, overrides)
    if folder is not None:
        require_free(folder, overwrite=overwrite)
    runner, terminal = Runner(config), Terminal()
    if not _gradients_pass(runner, terminal, only_if_asked=True):
        return 1
    results = []
    for settings in terminal.progress(config.runs):
        terminal.describe(settings, runner.dataset(settings))
        results.append(runner.run(settings))
    try:
        if folder is not None:  # Again: another run may have finished there meanwhile.
            require_free(folder, overwrite=overwrite)
        folder = folder or new_folder(config.name)
        write_results(folder, config, results)
    finally:
        terminal.tabulate(config, results)
    terminal.say(f"results are in {folder}")
    return 0

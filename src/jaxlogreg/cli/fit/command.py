"""What ``fit`` does."""

from argparse import Namespace
from contextlib import ExitStack, nullcontext
from pathlib import Path

from jaxlogreg.cli.fit.display import as_document, as_text
from jaxlogreg.cli.outputs import checked_output, require_apart_from_stdout
from jaxlogreg.cli.placement import placed
from jaxlogreg.cli.signals import unwinding_on_sigterm
from jaxlogreg.cli.table_arguments import fill
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.errors import FitError, UserError
from jaxlogreg.files.holding import hold_table
from jaxlogreg.files.model_file import write_model
from jaxlogreg.files.tables import Options, Roles, find_files
from jaxlogreg.workflows.fit.checkpoints import Checkpoints
from jaxlogreg.workflows.fit.procedure import Result, fit_store
from jaxlogreg.workflows.fit.progress import Progress
from jaxlogreg.workflows.fit.settings import Settings
from jaxlogreg.workflows.fit.storage import Store


def fit(options: Namespace) -> int:
    """Fit a model, save it, and print its scores and largest coefficients."""
    if str(options.out) == "-":
        raise UserError("--out must name a file for the model; --json prints the results")
    with (
        placed(options) as placement,
        unwinding_on_sigterm() if placement.n_processes == 1 else nullcontext(),
    ):
        terminal, files = placement.terminal(), find_files(options.data)
        require_apart_from_stdout(files)
        out = checked_output(options.out, files) if placement.writes else None
        checkpoints = Checkpoints.beside(out, options.resume, options.checkpoint_every)
        if checkpoints.path and checkpoints.path.exists() and not options.resume:
            terminal.remark(f"starting afresh; --resume would go on from {checkpoints.path}")
        try:
            result = _fit_files(files, options, checkpoints, terminal)
        except FitError as error:
            terminal.fail(str(error))
            return 1
        if out is not None:
            write_model(result.model, out)
        checkpoints.remove()
        used = placement if result.final.used_accelerator else placement._replace(device="cpu")
        if options.json:
            terminal.say_json(as_document(result, used, options.out, terminal.remarks))
        else:
            terminal.say(as_text(result, used, options.out))
    return 0


def _fit_files(
    files: list[Path], options: Namespace, checkpoints: Checkpoints, terminal: Terminal
) -> Result:
    roles, settings = fill(Roles, options), fill(Settings, options)
    with terminal.progress() as show, ExitStack() as resources:
        progress = Progress(show)
        progress.begin("reading")
        held = hold_table(files, roles, fill(Options, options), options.memory, resources)
        store = Store.of(held, progress)
        return fit_store(store, settings, roles.offset, checkpoints, terminal.remark)

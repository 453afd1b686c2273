"""What ``predict`` does."""

import sys
from argparse import Namespace
from contextlib import nullcontext

from jaxlogreg.cli.outputs import checked_output, require_apart_from_stdout
from jaxlogreg.cli.signals import unwinding_on_sigterm
from jaxlogreg.cli.table_arguments import fill
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.files.atomic import open_atomically
from jaxlogreg.files.model_file import read_model
from jaxlogreg.files.tables import Options, find_files
from jaxlogreg.wording import counted
from jaxlogreg.workflows.predict import predict_files, with_threshold


@unwinding_on_sigterm()
def predict(options: Namespace) -> int:
    """Write the predictions to standard output, or to a file that is whole or untouched."""
    terminal, source = Terminal(), options.model.expanduser()
    model = with_threshold(read_model(source), options.threshold)
    files, out = find_files(options.data), options.out
    out = None if out is None or str(out) == "-" else checked_output(out, [source, *files])
    if out is None:
        require_apart_from_stdout([source, *files])
    with nullcontext(sys.stdout.buffer) if out is None else open_atomically(out) as stream:
        n_rows = predict_files(
            model, files, fill(Options, options), options.identifier, stream, terminal.remark
        )
    if out is not None:
        terminal.note(f"wrote {counted(n_rows, 'prediction')} to {options.out}")
    return 0

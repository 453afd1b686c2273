"""The entry point. Each command has a folder, with its ``arguments`` and the ``command`` itself.

Exit codes: 1 for a fit or a check that failed, 2 for a mistake, 3 for a run with no report.
"""

import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import TextIO

from jaxlogreg import __version__
from jaxlogreg.cli.cache import keep_compiled_code
from jaxlogreg.cli.fit import arguments as fit
from jaxlogreg.cli.infer import arguments as infer
from jaxlogreg.cli.parsing import Parser
from jaxlogreg.cli.predict import arguments as predict
from jaxlogreg.cli.run import arguments as run
from jaxlogreg.cli.terminal import Terminal
from jaxlogreg.errors import UserError


def _parser() -> Parser:
    parser = Parser(prog="jaxlogreg", description="Logistic regression in JAX.")
    parser.add_argument("--version", action="version", version=f"jaxlogreg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for command in (fit, predict, infer, run):
        command.add_to(commands)
    return parser


def _execute(arguments: Sequence[str] | None) -> int:
    try:
        options = _parser().parse_args(arguments)
        if arguments is None:
            keep_compiled_code()
        # A command names its function, so that --help loads none of what the commands need.
        return pkgutil.resolve_name(options.execute)(options)
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            _discard(sys.stdout)
            raise


def _discard(stream: TextIO) -> None:
    """Drop what a stream still holds, which Python would else fail to write as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code. Given ``arguments``, change no setting."""
    try:
        return _execute(arguments)
    except BrokenPipeError:
        _discard(sys.stderr)
        return 141
    except (UserError, OSError, MemoryError) as error:
        Terminal().fail(" ".join(str(error).splitlines()) or "out of memory")
        return 2
    except KeyboardInterrupt:
        return 130

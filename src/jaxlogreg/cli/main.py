"""The entry point. Each command has a folder, with its ``arguments`` and the ``command`` itself."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence

from jaxlogreg import __version__
from jaxlogreg.cli.run import arguments as run
from jaxlogreg.errors import UserError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jaxlogreg", description="Logistic regression in JAX.")
    parser.add_argument("--version", action="version", version=f"jaxlogreg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for command in (run,):
        command.add_to(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    options = _parser().parse_args(arguments)
    try:
        # A command names its function, so that --help loads none of what the commands need.
        return pkgutil.resolve_name(options.execute)(options)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"jaxlogreg: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

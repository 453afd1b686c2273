"""Arguments and exit codes: 1 for a failed gradient check, 2 for a mistake, 3 for no report."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxlogreg import __version__
from jaxlogreg.errors import UserError
from jaxlogreg.files.bundled import bundled_configs


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jaxlogreg", description="Logistic regression in JAX.")
    parser.add_argument("--version", action="version", version=f"jaxlogreg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="fit the runs of a config, and report on them")
    gradcheck = commands.add_parser("gradcheck", help="check the gradient of a config's objective")
    for command in (run, gradcheck):
        command.add_argument(
            "config",
            metavar="CONFIG",
            help=f"a TOML file, or one of: {', '.join(bundled_configs())}",
        )
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            dest="overrides",
            help="change a setting, as in model.alpha=0.1; may be repeated",
        )
    run.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for results (default: a new one in runs/)",
    )
    run.add_argument("--overwrite", action="store_true", help="replace an earlier run in --out")
    run.add_argument("--no-report", action="store_true", help="skip report.html and its figures")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    options = _parser().parse_args(arguments)
    try:
        from jaxlogreg.cli import commands  # noqa: PLC0415  (--help needs none of its imports.)

        if options.command == "gradcheck":
            return commands.gradcheck(options.config, options.overrides)
        return commands.run(
            options.config,
            options.overrides,
            options.out,
            overwrite=options.overwrite,
            report=not options.no_report,
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"jaxlogreg: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

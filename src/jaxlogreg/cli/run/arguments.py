"""The arguments of ``run`` and ``gradcheck``. ``--help`` loads this, so it imports little."""

from pathlib import Path

from jaxlogreg.cli.parsing import Commands
from jaxlogreg.cli.resource_arguments import add_large_data, add_placement
from jaxlogreg.files.bundled import bundled_configs


def add_to(commands: Commands) -> None:
    """Declare the two commands."""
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
    add_large_data(run)
    add_large_data(gradcheck, checkpoints=False)
    for command in (run, gradcheck):
        add_placement(command)
    run.set_defaults(execute="jaxlogreg.cli.run.command:run")
    gradcheck.set_defaults(execute="jaxlogreg.cli.run.command:gradcheck")

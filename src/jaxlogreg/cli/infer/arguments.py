"""The arguments of ``infer``. ``--help`` loads this, so it imports little."""

import argparse

from jaxlogreg.cli.parsing import Commands, number
from jaxlogreg.cli.resource_arguments import add_device
from jaxlogreg.cli.table_arguments import add_data, add_roles


def _baseline(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=LEVEL")
    return text


def add_to(commands: Commands) -> None:
    """Declare the command."""
    parser = commands.add_parser(
        "infer",
        help="print odds ratios with their intervals and p-values",
        usage="%(prog)s DATA... --label COLUMN [--firth] [--json] [options]",
        description="Fit the complete rows without a penalty, and say how certain each "
        "coefficient is.",
    )
    parser.set_defaults(execute="jaxlogreg.cli.infer.command:infer")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_roles(parser, clusters_help="groups of related rows, for clustered standard errors")
    add = parser.add_argument_group("model").add_argument
    add("--firth", action="store_true", help="use Firth's correction, which survives separation")
    add(
        "--baseline",
        dest="baselines",
        type=_baseline,
        action="append",
        metavar="COLUMN=LEVEL",
        help="the level to compare the others with (default: the first); may be repeated",
    )
    add("--robust", action="store_true", help="use sandwich (HC0) standard errors")
    add(
        "--intervals",
        choices=("wald", "profile"),
        help="the kind of interval and p-value (default: wald, or profile with --firth)",
    )
    add(
        "--level",
        type=number("a number between 0 and 1, such as 0.95", lambda level: 0 < level < 1),
        metavar="P",
        help="the coverage of the intervals (default: 0.95)",
    )
    add_device(parser)
    add_data(parser)

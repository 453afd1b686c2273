"""The arguments of ``fit``. ``--help`` loads this, so it imports little."""

from pathlib import Path

from jaxlogreg.cli.parsing import Commands, count, number, proportion
from jaxlogreg.cli.resource_arguments import add_large_data, add_placement
from jaxlogreg.cli.table_arguments import add_data, add_roles


def _alpha(text: str) -> float | str:
    return text if text == "cv" else number("cv or a number of at least 0", lambda a: a >= 0)(text)


def add_to(commands: Commands) -> None:
    """Declare the command. The defaults of the model are those of `workflows.fit.settings`."""
    parser = commands.add_parser(
        "fit",
        help="fit a model to a table, score it on held-out rows, and save it",
        usage="%(prog)s DATA... --label COLUMN [--alpha A|cv] --out MODEL [options]",
        description="Score a model on held-out rows, then fit it to all rows and save it.",
    )
    parser.set_defaults(execute="jaxlogreg.cli.fit.command:fit")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="the JSON file to write"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_roles(parser, clusters_help="groups of related rows, each held out whole")
    add = parser.add_argument_group("model").add_argument
    add(
        "--alpha",
        type=_alpha,
        metavar="A|cv",
        help="the strength of the penalty, or cv to cross-validate it (default: 1)",
    )
    add(
        "--l1-ratio",
        type=proportion,
        metavar="R",
        help="0 for ridge (the default), 1 for lasso",
    )
    add(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="penalise the coefficients in the file's own units",
    )
    add(
        "--test-fraction",
        type=number("a number from 0 to below 1", lambda share: 0 <= share < 1),
        metavar="F",
        help="the share of each class to hold out (default: 0.25)",
    )
    add("--seed", type=count, metavar="N", help="decides which rows are held out (default: 0)")
    add_data(parser)
    add_large_data(parser)
    add_placement(parser)

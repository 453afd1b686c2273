"""The arguments of ``predict``. ``--help`` loads this, so it imports little."""

from pathlib import Path

from jaxlogreg.cli.parsing import Commands, proportion
from jaxlogreg.cli.table_arguments import add_data


def add_to(commands: Commands) -> None:
    """Declare the command."""
    parser = commands.add_parser(
        "predict",
        help="write a saved model's classes and probabilities for a table",
        usage="%(prog)s MODEL DATA... [--out FILE] [options]",
        description="Write a CSV with one row for each data row: prediction, then p_<class> for "
        "each class. Columns are matched by name.",
    )
    parser.set_defaults(execute="jaxlogreg.cli.predict.command:predict")
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a file that fit, run or jaxlogreg.save wrote")
    add("--out", type=Path, metavar="FILE", help="the CSV to write (default: standard output)")
    add("--id", dest="identifier", metavar="COLUMN", help="a column to copy, as the first")
    add(
        "--threshold",
        type=proportion,
        metavar="P",
        help="the least probability that predicts the positive of two classes (default: 0.5)",
    )
    add_data(parser)

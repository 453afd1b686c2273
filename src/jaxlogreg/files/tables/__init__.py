"""Users' tables: delimited text, Parquet, NumPy arrays and LIBSVM, read right or refused."""

from jaxlogreg.files.tables.opening import open_for_prediction, open_table
from jaxlogreg.files.tables.paths import Paths, find_files
from jaxlogreg.files.tables.request import Expected, Kind, Options, Roles, as_config_key, as_flag
from jaxlogreg.files.tables.sizes import estimate_bytes
from jaxlogreg.files.tables.table import Rows, Table

__all__ = [
    "Expected",
    "Kind",
    "Options",
    "Paths",
    "Roles",
    "Rows",
    "Table",
    "as_config_key",
    "as_flag",
    "estimate_bytes",
    "find_files",
    "open_for_prediction",
    "open_table",
]

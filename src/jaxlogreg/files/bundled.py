"""The data sets and configs that come with the package."""

from functools import cache
from pathlib import Path

from jaxlogreg.errors import UserError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def bundled_data() -> dict[str, Path]:
    """Return the data sets by name. Each is a CSV whose last column is the label."""
    return {path.stem: path for path in sorted((_PACKAGE / "files" / "data").glob("*.csv"))}


def bundled_configs() -> dict[str, Path]:
    """Return the configs by name: from the wheel or, in a checkout, from its top folder."""
    folder = _PACKAGE / "configs"
    if not folder.is_dir():
        folder = _PACKAGE.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def locate(name: str, folder: Path, bundled: dict[str, Path], what: str) -> Path:
    """Find a file, or else a bundled name."""
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    if name in bundled:
        return bundled[name]
    choices = [str(Path(name).parent / each.name) for each in sorted(path.parent.glob("*.*"))]
    raise UserError(
        f"there is no file {str(path)!r} and no bundled {what} of that name; "
        + suggest(name, [*bundled, *choices])
    )

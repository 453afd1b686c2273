"""The report's files in a folder of results. A list of them tells them from the user's own."""

import contextlib
import re
from pathlib import Path

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Findings
from jaxlogreg.files.atomic import write_atomically

PAGE = "report.html"
LISTING = "report.files.txt"
_FIGURES = "figures"
_REPORT_FILE = re.compile(rf"{re.escape(PAGE)}|{_FIGURES}/[^/\\]+")


class ReportError(Exception):
    """The report could not be drawn."""


def remove_report(folder: Path) -> None:
    """Remove the files that an earlier run listed, and no others."""
    listing = folder / LISTING
    if not listing.is_file():
        return
    for name in listing.read_text(encoding="utf-8", errors="replace").splitlines():
        if _REPORT_FILE.fullmatch(name) and (folder / name).is_file():
            (folder / name).unlink()
    with contextlib.suppress(OSError):  # It is absent, or holds files of the user's.
        (folder / _FIGURES).rmdir()
    listing.unlink()


def write_report(folder: Path, config: Config, findings: Findings) -> list[Path]:
    """Write the page and its figures. Return the paths left alone because something is there."""
    try:
        from jaxlogreg.experiments.report import render_report  # noqa: PLC0415  (A slow import.)

        contents = render_report(config, findings)
    except Exception as error:
        raise ReportError(f"{type(error).__name__}: {error}") from error
    free = [name for name in contents if not _is_taken(folder / name)]
    # The list comes first, so that it covers the files of a run that is interrupted.
    write_atomically(folder / LISTING, "".join(f"{name}\n" for name in free).encode())
    for name in free:
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, contents[name])
    return [folder / name for name in contents if name not in free]


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink() or path.parent.is_file()

"""An experiment's page and figures. `docs/report.md` says when each figure is shown."""

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Findings
from jaxlogreg.experiments.report.comparison import comparison_exhibits
from jaxlogreg.experiments.report.model import model_exhibits
from jaxlogreg.experiments.report.page import render_page
from jaxlogreg.experiments.report.study import Study
from jaxlogreg.experiments.report.sweep import sweep_exhibits


def render_report(config: Config, findings: Findings) -> dict[str, bytes]:
    """Return ``report.html`` and ``figures/<name>.svg``, by relative path."""
    study = Study(config, findings)
    compared = [*comparison_exhibits(study), *sweep_exhibits(study)]
    featured = list(model_exhibits(study))
    files = {f"figures/{exhibit.name}.svg": exhibit.svg for exhibit in compared + featured}
    return {"report.html": render_page(study, compared, featured).encode(), **files}

"""The table of results as text: one line for each combination."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from jaxlogreg.experiments.config import Config
from jaxlogreg.experiments.outcomes import Estimate, Summary
from jaxlogreg.experiments.wording import distinct, key_name, shortfall, statuses
from jaxlogreg.layout import align
from jaxlogreg.wording import printable


class _Column(NamedTuple):
    """Two lines of heading, and a cell for each combination."""

    heading: tuple[str, str]
    cells: list[str]
    is_text: bool = False


def format_table(config: Config, summaries: Sequence[Summary]) -> str:
    """Lay out the table. Combinations that differ only in keys which they ignore share a line."""
    rows = distinct(summaries)
    # Rich's own table takes a millisecond a line, which is longer than a small fit.
    columns = [*_label_columns(config, rows), *_score_columns(rows)]
    aligned = [align([*heading, *cells], is_text) for heading, cells, is_text in columns]
    lines = ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]
    return "\n".join([*lines[:2], "-" * cell_len(lines[1]), *lines[2:]])


def _label_columns(config: Config, rows: list[Summary]) -> list[_Column]:
    columns = [
        _Column(
            ("", key_name(key)),
            ["-" if key in row.ignored else printable(str(row.values[key])) for row in rows],
            True,
        )
        for key in config.sweep
    ] or [_Column(("", "method"), [row.settings.method for row in rows], True)]
    return [*columns, _Column(("", "status"), [statuses(row) for row in rows], True)]


def _score_columns(rows: list[Summary]) -> list[_Column]:
    """Choose the columns that tell these runs apart. Those with no value at all are left out."""
    scored = "test" if any(row.test["log_loss"] for row in rows) else "train"

    def column(
        above: str, below: str, pick: Callable[[Summary], Estimate | None], style: str
    ) -> _Column:
        interval = above == scored
        return _Column((above, below), [_estimate(pick(row), row, style, interval) for row in rows])

    def metric(part: str, name: str, title: str, style: str = ".3f") -> _Column:
        return column(part, title, lambda row: getattr(row, part)[name], style)

    columns = []
    is_split = any(row.n_runs > 1 for row in rows)
    if not is_split or any(row.settings.method not in ("solve", "naive_bayes") for row in rows):
        columns += [
            column("", "objective", lambda row: row.objective, ".4f"),
            column("gap to", "optimum", lambda row: row.gap, ".1e"),
        ]
    columns += [metric(part, "log_loss", "log loss", ".4f") for part in ("train", "test")]
    columns += [metric(part, "accuracy", "accuracy") for part in ("train", "test")]
    if any(row.settings.model.threshold != 0.5 for row in rows):
        columns += [metric(scored, name, name) for name in ("precision", "recall")]
    else:
        columns.append(metric(scored, "roc_auc", "ROC AUC"))
    columns.append(_Column(("", "time"), [f"{row.seconds:.2f}s" for row in rows]))
    return [each for each in columns if set(each.cells) != {"-"}]


def _estimate(estimate: Estimate | None, row: Summary, style: str, interval: bool) -> str:
    if estimate is None:
        return "-"
    text = _number(estimate.mean, style)
    if interval and estimate.low is not None and estimate.high is not None:
        text += f" [{_number(estimate.low, style)}, {_number(estimate.high, style)}]"
    return text + shortfall(estimate, row)


def _number(value: float, style: str) -> str:
    return format(value, style if abs(value) < 1e7 else ".2e")

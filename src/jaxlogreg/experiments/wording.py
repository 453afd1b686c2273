"""What the table on the terminal and the table of the report say alike."""

from collections.abc import Iterable, Sequence

from jaxlogreg.experiments.outcomes import Estimate, Summary


def key_name(key: str) -> str:
    """Return a key without its section. No two keys end alike."""
    return key.rpartition(".")[2]


def span(counts: Iterable[int]) -> str:
    """Write the least and the greatest of some counts, or their one value."""
    different = set(counts)
    return " to ".join(f"{count:,}" for count in sorted({min(different), max(different)}))


def statuses(summary: Summary) -> str:
    """Write how a combination's runs ended, with counts if they differ."""
    if len(summary.statuses) == 1:
        return str(next(iter(summary.statuses)))
    return ", ".join(f"{count:,} {status}" for status, count in sorted(summary.statuses.items()))


def shortfall(estimate: Estimate, summary: Summary) -> str:
    """Return words to follow a mean that leaves out some splits, where it was undefined."""
    return f" ({estimate.n:,} of {summary.n_runs:,} splits)" if estimate.n < summary.n_runs else ""


def distinct(summaries: Sequence[Summary]) -> list[Summary]:
    """Return the first of each set of combinations that differ only in keys which they ignore."""
    firsts: dict[str, Summary] = {}
    for summary in summaries:
        heeded = [value for key, value in summary.values.items() if key not in summary.ignored]
        firsts.setdefault(repr((summary.ignored, heeded)), summary)
    return list(firsts.values())

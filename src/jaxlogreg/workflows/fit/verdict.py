"""How a fit ended, in the words of the command's own options."""

from typing import NamedTuple

from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.data import Data

_PENALISE = "set --alpha above 0"
_ADVICE = {
    Status.MAX_STEPS: "it stopped short of the optimum; raise --alpha",
    Status.STALLED: "rounding stopped it short of the optimum; raise --alpha, or --drop columns "
    "that nearly repeat others",
    Status.SEPARATED: f"the classes show separation, so no finite optimum exists; {_PENALISE}",
    Status.ONE_CLASS: "the rows that have weight hold one class only",
    Status.INVALID_INPUT: "the objective overflows; look for huge values, weights or offsets",
}


class Verdict(NamedTuple):
    """A status, with the cause and the remedy if it is bad, or any doubt if it is good."""

    status: Status
    advice: str | None


def judge(fit: Fit) -> Verdict:
    """Take the solver's word."""
    return Verdict(fit.status, _ADVICE.get(fit.status))


def judge_unpenalised(fit: Fit, data: Data, n_classes: int, names: list[str]) -> Verdict:
    """Name the columns that separate the classes, or that depend on others."""
    from jaxlogreg.inference.existence import aliasing, separation  # noqa: PLC0415  (Slow to load.)

    status, advice = separation.settle_status(data, n_classes, fit, True, names, _PENALISE)
    if advice:
        return Verdict(status, advice)
    if fit.converged:
        return Verdict(status, aliasing.dependence_message(data, True, names))
    return judge(fit)

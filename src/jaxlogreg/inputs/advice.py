"""What to tell a user about a fit that ended badly."""

from jaxlogreg.fitting.status import Status

ADVICE = {
    Status.MAX_STEPS: "it stopped short of the optimum; allow more steps",
    Status.DIVERGED: "it diverged; lower the learning rate, or standardise the columns",
    Status.SEPARATED: "the classes show separation, so no finite optimum exists; set alpha above 0",
    Status.ONE_CLASS: "the training rows hold one class only",
    Status.STALLED: "rounding stopped it short of the optimum; remove nearly dependent columns, "
    "or raise alpha",
    Status.INVALID_INPUT: "the objective is not finite; standardise the columns",
}

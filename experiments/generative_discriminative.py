"""Naive Bayes against logistic regression, by training size (Ng and Jordan, 2002).

Shared-variance naive Bayes and logistic regression draw the same kind of boundary, and differ only
in how they choose it. Each split trains both on the same random rows, which hold both classes, and
tests them on all the others.
"""

from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, ORANGE, UNBUNDLED_DATA, Numbers, main, panels, table
from rich.console import Console
from rich.progress import track

import jaxlogreg as jlr

ALPHA = 1e-6  # Small samples are separable, and without a penalty they have no optimum.
SIZES = (6, 10, 16, 25, 40, 64, 100, 200, 400)
SETS = (
    "pima",
    "adult_continuous",
    "boston",
    "breast_cancer_original",
    "house_votes",
    "wdbc",
    "ionosphere",
    "sonar",
    "spambase",
    "optdigits 2 and 3",
)
MODELS = {"naive Bayes": ORANGE, "logistic": BLUE}

# Samples are padded to these shapes, with rows of no weight and columns of zeros, so that all
# sizes and sets share a few compiled programs.
_ROW_COUNTS, _COLUMN_COUNTS = (64, 400), (16, 34, 64)
_LEAST_TEST_SHARE = 0.25

Errors = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the complete rows of a set; ``"optdigits 2 and 3"`` keeps two of its classes."""
    source, *classes = name.replace(" and ", " ").split()
    path = UNBUNDLED_DATA / f"{source}.csv"
    data = jlr.load_dataset(path if path.exists() else source, complete_rows=True)
    negative, positive = (data.classes.index(each) for each in classes or data.classes)
    rows = (data.y == negative) | (data.y == positive)
    return data.X[rows], (data.y[rows] == positive).astype(int)


def draw_samples(rng: np.random.Generator, y: np.ndarray, size: int, count: int) -> np.ndarray:
    """Return ``count`` sets of ``size`` row numbers, each with both classes."""
    samples = []
    while len(samples) < count:
        rows = rng.choice(len(y), size, replace=False)
        if 0 < y[rows].sum() < size:
            samples.append(rows)
    return np.array(samples)


def _logistic(X: jax.Array, y: jax.Array, weight: jax.Array) -> jlr.Fit:
    return jlr.solve(X, y, alpha=ALPHA, sample_weight=weight)


@jax.jit
@jax.vmap
def _naive_bayes(X: jax.Array, y: jax.Array, weight: jax.Array) -> jlr.Params:
    model = jlr.fit_naive_bayes(X, y, shared_variance=True, sample_weight=weight)
    return jlr.naive_bayes_to_logistic(model)


def error_rates(X: np.ndarray, y: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Fit both models to every sample. Return their test errors, shape ``(2, samples)``."""
    (count, size), n_features = samples.shape, X.shape[1]
    n_rows = min([n for n in _ROW_COUNTS if n >= size], default=size)
    n_columns = min([n for n in _COLUMN_COUNTS if n >= n_features], default=n_features)
    rows = X[samples]
    mean, deviation = rows.mean(axis=1), rows.std(axis=1)
    scale = 1 / np.where(np.ptp(rows, axis=1) > 0, deviation, np.inf)
    features, (labels, weight) = np.zeros((count, n_rows, n_columns)), np.zeros((2, count, n_rows))
    features[:, :size, :n_features] = (rows - mean[:, None]) * scale[:, None]
    labels[:, :size], weight[:, :size] = y[samples], 1

    with jax.enable_x64(True):
        fits = jax.vmap(_logistic)(features, labels, weight)
        models = jax.device_get([_naive_bayes(features, labels, weight), fits.params])
    if not np.all(fits.converged):
        raise RuntimeError(f"some fits ended with the statuses {np.unique(fits.status)}")

    errors = []
    for model in models:
        coef = model.coef[:, :n_features] * scale  # Back to the units of X.
        wrong = (coef @ X.T >= (np.sum(coef * mean, axis=1) - model.intercept)[:, None]) != y
        np.put_along_axis(wrong, samples, False, axis=1)
        errors.append(wrong.sum(axis=1) / (len(y) - size))
    return np.array(errors)


def _estimate(values: np.ndarray) -> Numbers:
    """Return each size's mean over the splits, and the half-width of its 95% interval."""
    margin = 1.96 * values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])
    return {"mean": values.mean(axis=-1), "margin": margin}


def study(
    sets: Sequence[str] = SETS,
    sizes: Sequence[int] = SIZES,
    splits: int = 1000,
    seed: int = 0,
    errors: Errors = error_rates,
) -> Numbers:
    """Measure the test error of both models against the number of training rows."""
    numbers, console = {}, Console(stderr=True)
    for name in track(sets, "fitting", console=console, disable=not console.is_terminal):
        X, y = load(name)
        rng = np.random.default_rng(seed)
        fitted = [size for size in sizes if size <= (1 - _LEAST_TEST_SHARE) * len(y)]
        bayes, logistic = np.stack(
            [errors(X, y, draw_samples(rng, y, size, splits)) for size in fitted], axis=1
        )
        numbers[name] = {
            "shape": X.shape,
            "sizes": fitted,
            "naive Bayes": _estimate(bayes),
            "logistic": _estimate(logistic),
            "difference": _estimate(logistic - bayes),
        }
    return numbers


def leads(result: Numbers) -> Iterator[tuple[str, int]]:
    """Yield each model that takes the lead, by more than the paired interval, and at which size."""
    leader, difference = None, result["difference"]
    for size, mean, margin in zip(result["sizes"], *difference.values(), strict=True):
        better = "naive Bayes" if mean > 0 else "logistic"
        if abs(mean) > margin and better != leader:
            leader = better
            yield leader, size


def draw(numbers: Numbers) -> Figure:
    """Draw a pair of learning curves for each set."""
    n_columns = min(len(numbers), 5)
    figure, axes = panels(-(-len(numbers) // n_columns), n_columns, size=(3.0, 2.9))
    for panel, (name, result) in zip(axes, numbers.items(), strict=False):
        for model, colour in MODELS.items():
            mean, margin = result[model].values()
            panel.plot(result["sizes"], mean, color=colour, label=model, marker=".", linewidth=1.2)
            panel.fill_between(
                result["sizes"], mean - margin, mean + margin, color=colour, alpha=0.25, lw=0
            )
        panel.set_title("{}\n{:,} x {}".format(name, *result["shape"]))
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
    axes[0].legend()
    figure.supxlabel("training rows", fontsize=10)
    figure.supylabel("test error, with its 95% interval", fontsize=10)
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the ends of the curves, and the changes of lead."""
    rows = []
    for name, result in numbers.items():
        ends = [
            "{:.3f} / {:.3f} at {}".format(
                *(result[model]["mean"][end] for model in MODELS), result["sizes"][end]
            )
            for end in (0, -1)
        ]
        ahead = ", ".join(f"{model} from {size}" for model, size in leads(result))
        rows.append([name, *ends, ahead or "neither"])
    return table(["set", "naive Bayes / logistic, first", "and last", "ahead"], rows)


if __name__ == "__main__":
    main(__file__, study, draw, describe)

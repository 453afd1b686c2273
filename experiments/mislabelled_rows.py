"""Find mislabelled rows by their influence: the derivative of a loss in their weights.

A seeded share of the training labels of ``spambase`` is flipped. A row is suspect if more of its
weight would raise the loss on a few trusted rows; one gradient gives that for every row at once.
The rivals rank the rows by their own loss, and at random.

Run it with ``python experiments/mislabelled_rows.py``.
"""

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure
from publish import BLUE, GREY, ORANGE, Numbers, main, panels, table

import jaxlogreg as jlr

ALPHA = 1.0
RANKINGS = {"influence": BLUE, "own loss": ORANGE, "random": GREY}
NOISES = {"either way": "Labels flipped at random", "spam only": "Spam passed off as real mail"}
N_MARKS = 11


@jax.jit
def influence(X: jax.Array, y: jax.Array, X_trusted: jax.Array, y_trusted: jax.Array) -> jax.Array:
    """Return the derivative of the trusted rows' loss in each training row's weight."""

    def trusted_loss(weight: jax.Array) -> jax.Array:
        fit = jlr.solve(X, y, alpha=ALPHA, sample_weight=weight)
        return jlr.loss(fit.params, X_trusted, y_trusted)

    return jax.grad(trusted_loss)(jnp.ones(len(y)))


def one_trial(
    X: np.ndarray, y: np.ndarray, sizes: list[int], share: float, noise: str, seed: int
) -> Numbers:
    """Flip labels, rank the rows, and correct the first few of each ranking."""
    rng = np.random.default_rng(seed)
    train, trusted, test = np.split(rng.permutation(len(y)), np.cumsum(sizes))
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0).clip(min=1e-12)
    rows, truth, labels = X[train], y[train], y[train].copy()
    candidates = np.flatnonzero(truth == 1) if noise == "spam only" else np.arange(len(train))
    n_flipped = round(share * len(train))
    labels[rng.choice(candidates, n_flipped, replace=False)] ^= 1

    logits = jlr.logits(jlr.solve(rows, labels, alpha=ALPHA).params, rows)
    suspicion = {
        "influence": np.asarray(influence(rows, labels, X[trusted], y[trusted])),
        "own loss": np.logaddexp(0, np.where(labels == 1, -logits, logits)),
        "random": rng.random(len(train)),
    }
    results = {}
    for name, scores in suspicion.items():
        found, test_loss, order = [], [], np.argsort(-scores)
        for count in np.linspace(0, 2 * n_flipped, N_MARKS).astype(int):
            corrected = labels.copy()
            corrected[order[:count]] = truth[order[:count]]
            params = jlr.solve(rows, corrected, alpha=ALPHA).params
            found.append(np.sum(corrected != labels) / n_flipped)
            test_loss.append(jlr.loss(params, X[test], y[test]) / len(test))
        results[name] = {"found": np.array(found), "test_loss": np.array(test_loss)}
    return results


def study(
    n_train: int = 2000, n_trusted: int = 500, share: float = 0.15, n_trials: int = 10
) -> Numbers:
    """Rank the rows in three ways under two kinds of wrong label, and average over trials."""
    data = jlr.load_dataset("spambase")
    X, sizes = np.log1p(data.X), [n_train, n_trusted]  # The raw counts have very long tails.
    noises = {}
    for noise in NOISES:
        trials = [one_trial(X, data.y, sizes, share, noise, seed) for seed in range(n_trials)]
        noises[noise] = jax.tree.map(lambda *each: np.mean(each, axis=0), *trials)
    return {"share": share, "checked": np.linspace(0, 2 * share, N_MARKS), "noises": noises}


def draw(numbers: Numbers) -> Figure:
    """Plot the wrong labels found, and the test loss after correcting them."""
    figure, axes = panels(2, 2, size=(5.0, 3.3), sharex=True, sharey="row")
    checked = 100 * numbers["checked"]
    for (noise, title), found, loss in zip(NOISES.items(), axes[:2], axes[2:], strict=True):
        for name, colour in RANKINGS.items():
            result = numbers["noises"][noise][name]
            found.plot(checked, 100 * result["found"], color=colour, label=name)
            loss.plot(checked, result["test_loss"], color=colour)
        found.set_title(f"{title} ({numbers['share']:.0%} of rows)")
        loss.set_xlabel("rows checked, most suspect first (%)")
    axes[0].set_ylabel("wrong labels found (%)")
    axes[2].set_ylabel("mean test loss after correction")
    axes[0].legend(title="ranked by")
    return figure


def describe(numbers: Numbers) -> str:
    """Tabulate the result of checking as many rows as were flipped."""
    middle = N_MARKS // 2
    rows = [
        (noise, name, f"{result['found'][middle]:.0%}", *result["test_loss"][[0, middle]])
        for noise, results in numbers["noises"].items()
        for name, result in results.items()
    ]
    header = ["labels flipped", "ranked by", "found", "test loss before", "after"]
    return f"Checking {numbers['share']:.0%} of the rows:\n{table(header, rows)}"


if __name__ == "__main__":
    main(__file__, study, draw, describe)

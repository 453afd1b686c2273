"""Random tables for the encoder, and a comparison of two encoders."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from jaxlogreg.inputs.columns import Category, Columns


def random_columns(seed, n_rows):
    """Return timestamps, ties, heavy tails, gaps and rare levels; and whole weights, some 0."""
    rng = np.random.default_rng(seed)
    numbers = np.c_[
        1.7e9 + rng.normal(size=n_rows) * 100,
        rng.integers(3, size=n_rows),
        rng.standard_cauchy(n_rows) * 1e-9,
        rng.normal(size=n_rows) * (rng.uniform(size=n_rows) < 0.5),
    ]
    numbers[rng.uniform(size=numbers.shape) < rng.choice([0, 0.01, 0.6], 4)] = np.nan
    categories = [
        Category("grade", list(map(str, range(12))), np.minimum(rng.zipf(3, n_rows), 13) - 2),
        Category("sex", ["f", "m"], rng.integers(2, size=n_rows)),
    ]
    names = ["time", "count", "tiny", "half"]
    order = tuple(rng.permutation([*names, "grade", "sex"]).tolist())
    return Columns(names, numbers, categories, order=order), rng.integers(3, size=n_rows)


def assert_same_encoder(found, expected):
    assert (found.features, found.factors) == (expected.features, expected.factors)
    assert_array_equal(found.fills, expected.fills)
    assert_allclose(found.scaling, expected.scaling, rtol=1e-10)

"""Polynomial basis expansion: the columns, and their names."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array, float_dtype
from jaxlogreg.model.data import as_array, check_count

MOST_COLUMNS = 10_000_000
MOST_DEGREE = 1000
"""Much above this, every number from 2 up overflows float64."""

_CHUNK_CELLS = 1 << 16
_BYTES_PER_NAME = 100
_PLAIN_NAME = re.compile(r"(?!\d)\w[\w.]*")


def count_terms(n_features: int, degree: int, interactions: bool = True) -> int:
    """Return the number of columns in an expansion, without listing them."""
    return math.comb(n_features + degree, degree) - 1 if interactions else n_features * degree


def _memory_bytes() -> int:
    """Return the machine's physical memory, or a guess where the system does not tell."""
    if not hasattr(os, "sysconf"):
        return 64 << 30
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_expansion(n_features: int, degree: int, interactions: bool, column_bytes: int) -> int:
    """Return the number of columns, each of ``column_bytes``, or refuse an expansion too large."""
    # Beyond these degrees, even the count takes long to compute.
    counted = min(degree, MOST_DEGREE if interactions and n_features > MOST_DEGREE else 10**12)
    n_terms = count_terms(n_features, counted, interactions)
    n_bytes, most_bytes = n_terms * column_bytes, _memory_bytes() // 2
    if n_bytes > most_bytes:
        limit = f"{most_bytes / 1e9:.3g} GB, half of this machine's memory"
    elif n_terms > MOST_COLUMNS:
        limit = f"{MOST_COLUMNS:,} columns"
    elif degree > MOST_DEGREE:
        limit = f"degree {MOST_DEGREE:,}"
    else:
        return n_terms
    count = f"{n_terms:,}" if n_terms < 10**18 else f"{Decimal(n_terms):.3g}"
    gigabytes = Decimal(n_bytes) / 10**9
    size = f"{gigabytes:,.0f}" if 1000 <= gigabytes < 10**9 else f"{gigabytes:.3g}"
    raise ValueError(
        f"the expansion to degree {degree:,} has {'over ' * (counted < degree)}{count} columns "
        f"({size} GB), and the limit is {limit}; lower the degree"
        + " or leave out interactions"
        * (interactions and n_features > 1)
    )


class _Step(NamedTuple):
    """The terms of one degree, each a column of X times a term of the degree before.

    Term ``i`` is column ``first[i]`` times term ``lower[i]``, and ``i`` equals
    ``lower[i] + offset[first[i]]``.
    """

    first: Array
    lower: Array
    offset: Array


def _steps(n_features: int, degree: int, interactions: bool) -> list[_Step]:
    """List the terms of each degree from 2 up."""
    columns = np.arange(n_features)
    if not interactions:
        return [_Step(columns, columns, np.zeros_like(columns))] * (degree - 1)
    steps, first = [], columns
    for _ in range(degree - 1):
        # Terms are sorted by their first column, so a column's partners end the degree before.
        partners = len(first) - np.searchsorted(first, columns)
        offset = np.cumsum(partners) - len(first)
        first = np.repeat(columns, partners)
        steps.append(_Step(first, np.arange(len(first)) - offset[first], offset))
    return steps


def _doublings(n_features: int, steps: list[_Step]) -> list[tuple[Array, Array]]:
    """Regroup the steps into a few rounds, which compile quickly at any degree.

    A round doubles the degree. Each new term is the product of two earlier columns of the result:
    its tail, which has the highest degree so far, and its head.
    """
    starts = np.cumsum([0, n_features, *(len(step.first) for step in steps)])
    rounds, known = [], 1
    while known <= len(steps):
        heads, tails = [], []
        head, tail = None, np.arange(starts[known - 1], starts[known])
        for index, (first, lower, _) in enumerate(steps[known - 1 : 2 * known - 1]):
            head = first if head is None else head[lower] + steps[index - 1].offset[first]
            tail = tail[lower]
            heads.append(starts[index] + head)
            tails.append(tail)
        rounds.append((np.concatenate(heads), np.concatenate(tails)))
        known *= 2
    return rounds


def _multiply_out(xp: Any, terms: Array, rounds: list[tuple[Array, Array]]) -> Array:
    for factors in rounds:
        heads, tails = (xp.take(terms, index, axis=-1, mode="clip") for index in factors)
        terms = xp.concatenate([terms, heads * tails], axis=-1)
    return terms


_compiled = jax.jit(partial(_multiply_out, jnp))


def expand_polynomial(X: ArrayLike, degree: int, *, interactions: bool = True) -> Array:
    """Return every product of 1 to ``degree`` columns, lowest degree first, with no constant.

    It works under ``jit`` and ``grad``. NumPy input is answered in float64.

    Args:
        X: Shape ``(rows, features)``, or one row.
        degree: The most factors in a product.
        interactions: If false, only powers of single columns: ``[X, X**2, ...]``.

    Raises:
        ValueError: The result would pass half of the machine's memory, 10,000,000 columns or
            degree 1,000. The message gives its size.

    >>> expand_polynomial([[2, 3]], 2)
    array([[2., 3., 4., 6., 9.]])
    """
    X, degree = as_array("X", X), check_count("degree", degree, least=1)
    if X.ndim not in (1, 2):
        raise ValueError(f"X must have shape (rows, features), not {X.shape}")
    dtype = float_dtype(X) if isinstance(X, jax.Array) else np.dtype(np.float64)
    n_rows, n_features = math.prod(X.shape[:-1]), X.shape[-1]
    n_terms = check_expansion(n_features, degree, bool(interactions), n_rows * dtype.itemsize)
    rounds = _doublings(n_features, _steps(n_features, degree, interactions))
    if isinstance(X, jax.Array):
        return _compiled(X.astype(dtype), rounds)
    rows, expanded = np.atleast_2d(X), np.empty((n_rows, n_terms))
    chunk = 1 + _CHUNK_CELLS // max(n_terms, 1)
    with np.errstate(all="ignore"):  # Overflow gives infinity, as in JAX.
        for start in range(0, n_rows, chunk):
            part = slice(start, start + chunk)
            expanded[part] = _multiply_out(np, rows[part].astype(dtype), rounds)
    return expanded.reshape(*X.shape[:-1], n_terms)


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def polynomial_names(
    names: Iterable[object] | int, degree: int, *, interactions: bool = True
) -> list[str]:
    """Return the names of the columns of `expand_polynomial`.

    Above degree 1, a name that is not a plain word goes between backticks, and its own backticks
    are doubled, so no two terms share a name.

    Args:
        names: The names of X's columns, or their number, which stands for ``x0``, ``x1``, ...
        degree: As in `expand_polynomial`.
        interactions: As in `expand_polynomial`.

    >>> polynomial_names(["a", "b c"], 2)
    ['a', '`b c`', 'a^2', 'a*`b c`', '`b c`^2']
    """
    degree = check_count("degree", degree, least=1)
    if isinstance(names, int | np.integer):
        n_features = check_count("names", names, least=0)
        check_expansion(n_features, degree, bool(interactions), _BYTES_PER_NAME)
        words = [f"x{column}" for column in range(n_features)]
    elif isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a list of names or a number of columns, not {names!r}")
    else:
        words = [str(name) for name in names]
        check_expansion(len(words), degree, bool(interactions), _BYTES_PER_NAME)
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise ValueError(f"names must differ, but {repeated[0]!r} is repeated")
    if degree == 1:
        return words

    words = [_quoted(word) for word in words]
    # A term is its first column, that column's power, and the text of the other factors.
    terms, found = [(column, 1, "") for column in range(len(words))], list(words)
    for first, lower, _ in _steps(len(words), degree, interactions):
        before, texts, terms = terms, found[-len(terms) :], []
        for column, partner in zip(first.tolist(), lower.tolist(), strict=True):
            lead, power, rest = before[partner]
            power, rest = (power + 1, rest) if lead == column else (1, "*" + texts[partner])
            terms.append((column, power, rest))
            found.append(words[column] + (f"^{power}" if power > 1 else "") + rest)
    return found

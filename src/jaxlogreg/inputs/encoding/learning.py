"""`learn_encoder`: one encoder from rows in memory, in batches, or shared among processes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.inputs.columns import MOST_LEVELS, Array, Columns
from jaxlogreg.inputs.encoding.blocks import column_blocks
from jaxlogreg.inputs.encoding.census import Census
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.factors import Factor
from jaxlogreg.inputs.encoding.matching import match_columns
from jaxlogreg.inputs.encoding.medians import MedianSearch
from jaxlogreg.inputs.encoding.scaling import Scaling, Spread
from jaxlogreg.wording import counted, listed, per_column, quoted

Batch: TypeAlias = Columns | tuple[Columns, Array | None]

_MOST_PASSES = 64


class _Schema(NamedTuple):
    columns: list[str]
    numeric: list[str]
    text: list[str]
    dates: list[str]
    is_sparse: bool

    @classmethod
    def of(cls, columns: Columns) -> "_Schema":
        text = {category.name for category in columns.categories}
        names = [*columns.names, *(category.name for category in columns.categories)]
        if len(present := set(names)) < len(names):
            ((twice, _),) = Counter(names).most_common(1)
            raise UserError(f"two columns are named {twice!r}; rename one")
        names = list(dict.fromkeys([*(name for name in columns.order if name in present), *names]))
        numeric, words = [n for n in names if n not in text], [n for n in names if n in text]
        dates = [name for name in columns.dates if name in present]
        return cls(names, numeric, words, dates, columns.is_sparse)


def learn_encoder(
    source: Columns | Iterable[Batch],
    weight: Array | None = None,
    *,
    penalised: bool = True,
    intercept: bool = True,
    baselines: Mapping[str, str] | None = None,
    fill: bool = True,
    standardize: bool = True,
    distributed: bool = False,
) -> Encoder:
    """Learn levels, medians and the standardisation. The result does not depend on the batching.

    Args:
        source: The rows, or a re-iterable of ``Columns`` or of ``(Columns, weight)``. It is read
            once, and for the medians of a large table once or twice more.
        weight: For rows in memory: how many copies of each there are, or a mask of the training
            rows. A row of weight 0 teaches nothing.
        penalised: If so, each level of three or more gets an indicator, so that the penalty treats
            all alike. Otherwise, and for two levels, the first level is the baseline.
        intercept: Whether the model has one. If not, nothing is centred and levels replace it.
        baselines: For some columns, the level that gets no indicator.
        fill: Whether a missing number becomes the median, with an indicator if training had any.
        standardize: Whether to learn `Encoder.scaling`.
        distributed: Whether each process of the job gives its own share, which may be empty.
    """
    batches = [(source, weight)] if isinstance(source, Columns) else source
    processes = import_module("jaxlogreg.passes.processes") if distributed else None
    first_pass = _weighted(batches)
    head = next(first_pass, None)
    schema = _agree(head and _Schema.of(head[0]), processes)
    n_numeric = len(schema.numeric)

    def matched(items: Iterable[tuple[Columns, Array]]) -> Iterator[tuple[Columns, Array]]:
        for columns, share in items:
            yield match_columns(columns, schema.numeric, schema.text, tuple(schema.dates)), share

    census, search = Census(n_numeric, len(schema.text)), None
    if fill and n_numeric and not schema.is_sparse:
        search = MedianSearch(n_numeric, processes.n_processes() if processes else 1)
    for columns, share in matched(chain([head] if head else [], first_pass)):
        census.add(columns, share, search, standardize)
    own_weight = census.weight
    if processes:
        census.pool(processes)
    if not census.weight > 0:
        raise UserError("there are no rows to learn from")
    census.require_finite(schema.numeric)
    if search:
        gather = processes.gather_arrays if processes else lambda own: [own]
        for _ in range(_MOST_PASSES):
            search.end_pass(census.spread.weight, gather)
            if search.is_done:
                break
            _search_again(search, matched(_weighted(batches)), own_weight)
        if not search.is_done:
            raise ValueError("the batches changed between passes")

    factors = _choose_factors(schema, census, penalised, intercept, baselines or {})
    n_missing = {} if search is None else _by_name(schema.numeric, census.n_missing)
    has_values = _by_name(schema.numeric, census.spread.weight > 0) if n_missing else {}
    flagged = tuple(name for name in n_missing if name in has_values)
    encoder = Encoder(
        tuple(schema.columns),
        factors,
        tuple(schema.dates),
        fills=search and search.medians,
        flagged=flagged,
        notes=tuple(_notes(factors, schema.dates, n_missing, flagged)),
    )
    if not standardize:
        return encoder
    return replace(encoder, scaling=_scaling(encoder, census, intercept and not schema.is_sparse))


def _weighted(batches: Iterable[Batch]) -> Iterator[tuple[Columns, Array | None]]:
    for batch in batches:
        columns, weight = (batch, None) if isinstance(batch, Columns) else batch
        if weight is not None:
            weight = np.asarray(weight)
            weight = weight if weight.dtype == bool else weight.astype(float, copy=False)
            if weight.shape != (columns.n_rows,) or not np.all(np.isfinite(weight) & (weight >= 0)):
                raise ValueError("weight must hold a finite number of at least 0 for each row")
        yield columns, weight


def _agree(own: _Schema | None, processes: Any) -> _Schema:
    """Return the columns of the first process that has a batch, which all others must have too."""
    schemas = [_Schema(*each) for each in (processes.gather(own) if processes else [own]) if each]
    if not schemas:
        raise UserError("there are no rows to learn from")
    if any(schema != schemas[0] for schema in schemas):
        raise UserError("the processes have different columns")
    return schemas[0]


def _search_again(
    search: MedianSearch, batches: Iterable[tuple[Columns, Array]], expected: float
) -> None:
    total = 0.0
    for columns, weight in batches:
        total += columns.n_rows if weight is None else float(weight.sum())
        for block, share in column_blocks(columns.numbers, weight):
            search.add(block, share)
    if not np.isclose(total, expected, rtol=1e-12, atol=0):
        raise ValueError("the batches can be read only once, or changed between passes")


def _by_name(names: list[str], counts: Array) -> dict[str, int]:
    return {names[column]: int(counts[column]) for column in np.flatnonzero(counts)}


def _choose_factors(
    schema: _Schema, census: Census, penalised: bool, intercept: bool, baselines: Mapping[str, str]
) -> tuple[Factor, ...]:
    for name in baselines.keys() - set(schema.text):
        hint = suggest(name, schema.text) if schema.text else "there is none"
        raise UserError(f"a baseline needs a categorical column, which {name!r} is not; {hint}")
    factors, has_full_set = [], False
    for number, name in enumerate(schema.text):
        weights = census.level_weights(number)
        if len(weights.keys() - {None}) > MOST_LEVELS:
            raise UserError(
                f"column {name!r} has {len(weights):,} levels, and the limit is {MOST_LEVELS:,}; "
                "leave it out, or group its rare levels"
            )
        factor = Factor(name, tuple(weights))
        # Without an intercept, a baseline would be fixed at 0. One full set of levels replaces it.
        is_spanned = intercept or (not penalised and has_full_set)
        if name in baselines:
            baseline = int(factor.match([str(baselines[name])])[0])
            if baseline < 0:
                hint = suggest(str(baselines[name]), filter(None, weights))
                raise UserError(f"column {name!r} has no level {baselines[name]!r}; {hint}")
        elif is_spanned and (not penalised or len(weights) <= 2):
            baseline = 0
        else:
            factors.append(factor)
            has_full_set = True
            continue
        commonest = int(np.argmax(np.round(np.array([*weights.values()]) / census.weight, 12)))
        factors.append(replace(factor, baseline=baseline, fallback=commonest))
    return tuple(factors)


def _scaling(encoder: Encoder, census: Census, centred: bool) -> Scaling:
    spread = census.spread
    if encoder.fills is not None:
        weight = np.where(census.n_missing > 0, np.maximum(census.weight - spread.weight, 0), 0)
        spread = spread.merge(Spread(weight, encoder.fills, *np.zeros((2, len(weight)))))
    centre, scale = np.zeros(encoder.n_features), np.ones(encoder.n_features)
    centre[encoder.layout.numbers], scale[encoder.layout.numbers] = spread.scaling(centred)
    return Scaling(centre, scale)


def _notes(
    factors: tuple[Factor, ...],
    dates: list[str],
    n_missing: dict[str, int],
    flagged: tuple[str, ...],
) -> Iterator[str]:
    def describe(factor: Factor) -> str:
        details = counted(len(factor.levels), "level")
        if None in factor.levels:
            details += ", one blank"
        if factor.baseline is not None:
            details += f", against {quoted(factor.levels[factor.baseline])}"
        return f"{quoted(factor.name)} ({details})"

    if varied := [factor for factor in factors if factor.width]:
        yield f"made indicators of {listed(map(describe, varied))}"
    if constant := [quoted(factor.name) for factor in factors if not factor.width]:
        yield f"ignored {counted(len(constant), 'column')} with only one level: {listed(constant)}"
    if dates:
        named = listed(map(quoted, dates))
        yield f"turned {counted(len(dates), 'column')} of dates into days since 1970: {named}"
    if flagged:
        counts = per_column({name: n_missing[name] for name in flagged})
        yield f"filled missing values with the training median, and added indicators: {counts}"
    if empty := [quoted(name) for name in sorted(n_missing.keys() - set(flagged))]:
        yield f"ignored {counted(len(empty), 'column')} with no training values: {listed(empty)}"

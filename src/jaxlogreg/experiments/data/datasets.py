"""From a run's settings to its training and test rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

from jaxlogreg.errors import UserError
from jaxlogreg.evaluation.splits import Split
from jaxlogreg.experiments.data.features import Features
from jaxlogreg.experiments.data.parts import Part, Selection
from jaxlogreg.experiments.data.sources import Share, Source
from jaxlogreg.experiments.settings import Settings
from jaxlogreg.files.holding import allowance
from jaxlogreg.inputs.columns import require_room
from jaxlogreg.inputs.encoding.encoder import Encoder
from jaxlogreg.inputs.encoding.learning import learn_encoder
from jaxlogreg.model.polynomial import count_terms
from jaxlogreg.passes import processes

_KEPT_CELLS = 16 << 20
_CELL_BYTES = 16  # Of a dense matrix of features, and of the copy from which it is made.
_KEPT_ENCODER_FEATURES = 1 << 20
MOST_DENSE_CELLS = 1 << 22
"""A matrix that is mostly zeros stays dense up to this size, so that its runs can share a batch."""


class Recipe(NamedTuple):
    """Everything that decides a `Dataset`, so runs with equal recipes can share one."""

    source: Source
    split: Split
    standardize: bool
    degree: int
    interactions: bool

    @classmethod
    def of(cls, settings: Settings, repeat: int = 0, fold: int = 0) -> "Recipe":
        """Return the recipe of one run."""
        data, features = settings.data, settings.features
        test_fraction = 0.0 if data.folds else data.test_fraction
        seed = settings.seed_of(repeat) if test_fraction or data.folds or data.train_size else 0
        return cls(
            Source.of(settings),
            Split(seed, test_fraction, data.folds, fold, data.train_size),
            features.standardize,
            features.degree,
            features.interactions or features.degree == 1,
        )


class Shape(NamedTuple):
    """The size of a `Dataset`.

    Its rows are *plain* if they are a dense matrix in this one process, and *streamed* if their
    features are made anew in each pass.
    """

    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    is_plain: bool = True
    is_streamed: bool = False


class Dataset(NamedTuple):
    """Rows that are ready to fit."""

    share: Share
    features: Features
    shape: Shape
    train: Part
    test: Part

    @property
    def notes(self) -> list[str]:
        """What the data is, and what was done to it."""
        streaming = f"streaming {self.share.source.name}, which needs more memory than is allowed"
        notes = [*self.share.notes, *self.features.encoder.notes]
        return [*notes, streaming] if self.shape.is_streamed else notes


class Datasets:
    """Makes datasets from recipes, and keeps a bounded amount so that neighbours share work."""

    def __init__(self, memory: int | None = None) -> None:
        """Start with nothing read. A source that needs more than ``memory`` bytes is streamed."""
        self._given_memory, self._resources = memory, ExitStack()
        self._shares: dict[Source, Share] = {}
        self._encoders: dict[tuple[Source, Split], Encoder] = {}
        self._latest: dict[Recipe, Dataset] = {}
        self._n_cells = self._n_features = 0

    @cached_property
    def _memory(self) -> int:
        return allowance(self._given_memory)

    def close(self) -> None:
        """Remove the temporary files of streamed sources."""
        self._resources.close()

    def share(self, source: Source) -> Share:
        """Return a source's rows as they were read."""
        if source not in self._shares:
            if self._n_cells > _KEPT_CELLS:
                self._shares = {key: old for key, old in self._shares.items() if old.rows is None}
                self._n_cells = 0
            share = self._shares[source] = Share(source, self._memory, self._resources)
            if share.rows is not None:
                columns = share.rows.columns
                n_cells = columns.numbers.size + columns.n_rows * (len(columns.categories) + 1)
                self._n_cells += int(processes.add_up(n_cells))  # All must forget together.
        return self._shares[source]

    def shape(self, recipe: Recipe) -> Shape:
        """Return the size of a dataset without making it, and refuse one that is too large."""
        share = self.share(recipe.source)
        with _naming(recipe.source):
            train, test = self._split(recipe)
            return self._shape(recipe, train, test, share.plain_width)

    def prepare(self, recipe: Recipe) -> Dataset:
        """Split, encode, standardise and expand. Nothing is learned from the test rows."""
        if recipe not in self._latest:
            self._latest.clear()
            share = self.share(recipe.source)
            with _naming(recipe.source):
                train, test = self._split(recipe)
                encoder, shape = self._encoder(recipe, train), self._shape(recipe, train, test)
                is_sparse = _is_sparse(share, encoder, recipe, shape)
                if shape.is_streamed and not is_sparse:
                    train.longest = test.longest = MOST_DENSE_CELLS // max(shape.n_features, 1) + 1
                features = Features(
                    encoder, recipe.standardize, recipe.degree, recipe.interactions, is_sparse
                ).completed(train)
            parts = (Part(each, features.matrix, shape.is_streamed) for each in (train, test))
            self._latest[recipe] = Dataset(share, features, shape, *parts)
        return self._latest[recipe]

    def _split(self, recipe: Recipe) -> tuple[Selection, Selection]:
        share = self.share(recipe.source)
        train, test = recipe.split.rows(share.y)
        return Selection(share, train), Selection(share, test)

    def _encoder(self, recipe: Recipe, train: Selection) -> Encoder:
        key = (recipe.source, recipe.split)
        if key not in self._encoders:
            if self._n_features > _KEPT_ENCODER_FEATURES:
                self._encoders, self._n_features = {}, 0
            encoder = learn_encoder(train, distributed=processes.n_processes() > 1)
            self._encoders[key] = encoder
            self._n_features += encoder.n_features + 100
        return self._encoders[key]

    def _shape(
        self, recipe: Recipe, train: Selection, test: Selection, width: int | None = None
    ) -> Shape:
        share = train.share
        encoder = self._encoder(recipe, train) if width is None else None
        width = encoder.n_features if encoder else width or 0
        if recipe.degree > 1:
            width = count_terms(width, recipe.degree, interactions=recipe.interactions)
            n_held = min(train.n_rows + test.n_rows, share.longest_batch)
            require_room(n_held, width, "lower features.degree, or choose fewer data.columns")
        shape = Shape(train.n_rows, test.n_rows, width, len(share.classes))
        is_sparse = encoder is not None and _is_sparse(share, encoder, recipe, shape)
        n_bytes = 0 if is_sparse else _CELL_BYTES * share.longest_batch * width
        is_streamed = share.rows is None or n_bytes > self._memory
        is_plain = share.is_whole and not (is_sparse or is_streamed)
        return shape._replace(is_plain=is_plain, is_streamed=is_streamed)


def _is_sparse(share: Share, encoder: Encoder, recipe: Recipe, shape: Shape) -> bool:
    is_large = (shape.n_train + shape.n_test) * shape.n_features > MOST_DENSE_CELLS
    return is_large and recipe.degree == 1 and (encoder.prefers_sparse or share.is_sparse)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{source.name}: {error}") from None

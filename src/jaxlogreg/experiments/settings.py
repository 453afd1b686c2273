"""The typed settings of one combination, with their defaults. `docs/configs.md` describes each."""

import codecs
import inspect
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, Literal

import optax
from pydantic import BaseModel, ConfigDict, Field, field_validator

from jaxlogreg.errors import suggest
from jaxlogreg.files.generated import GENERATED

MOST_STEPS = 10_000_000
MOST_DEGREE = 100
MOST_GENERATED_ROWS = 10_000_000

_SEEDS = 2**63
_LOOP_KEYS = frozenset({"train.steps", "train.learning_rate", "train.batch_size", "train.tol"})
_LOGISTIC_KEYS = _LOOP_KEYS | {"train.method", "model.alpha", "model.l1_ratio"}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class DataSettings(_Section):
    """Which rows to use."""

    source: str | Annotated[list[str], Field(min_length=1)]
    label: str | None = None
    positive: str | None = None
    rows: Annotated[int, Field(ge=10, le=MOST_GENERATED_ROWS)] | None = None
    test_fraction: Annotated[float, Field(ge=0, lt=1)] = 0.25
    folds: Annotated[int, Field(ge=2)] | None = None
    train_size: Annotated[int, Field(ge=2)] | None = None
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    drop: list[str] = []
    categorical: list[str] = []
    numeric: list[str] = []
    encoding: str | None = None
    delimiter: str | None = None
    header_line: Annotated[int, Field(ge=0)] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    letter_case: Literal["merge", "keep"] | None = None
    ragged: Literal["skip", "pad"] | None = None
    repeated_headers: Literal["skip", "rename"] | None = None
    missing: list[str] = []

    @property
    def paths(self) -> tuple[str, ...]:
        """Each name, file, folder or pattern of the source."""
        return (self.source,) if isinstance(self.source, str) else tuple(self.source)

    @property
    def is_generated(self) -> bool:
        """Whether the rows come from the seed."""
        return self.paths[0] in GENERATED

    @field_validator("positive", mode="before")
    @classmethod
    def _as_written(cls, label: Any) -> Any:
        return f"{label:.15g}" if type(label) in (int, float) else label

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(codecs.lookup(name).name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try 'utf-8' or 'cp1252'") from None
        return name


class FeatureSettings(_Section):
    """How columns become features."""

    standardize: bool = True
    degree: Annotated[int, Field(ge=1, le=MOST_DEGREE)] = 1
    interactions: bool = True


class ModelSettings(_Section):
    """The model, its objective and its decision rule."""

    kind: Literal["logistic", "naive_bayes"] = "logistic"
    alpha: Annotated[float, Field(ge=0)] = 1.0
    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0.0
    shared_variance: bool = False
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.5


@cache
def optax_optimizers() -> dict[str, Any]:
    """Return optax's optimizers by name: the functions that need a learning rate and no more."""
    found = {}
    for name, function in vars(optax).items():
        if inspect.isfunction(function) and not name.startswith(("_", "scale_")):
            parameters = list(inspect.signature(function).parameters.values())
            optional = all(each.default is not each.empty for each in parameters[1:])
            if parameters and parameters[0].name == "learning_rate" and optional:
                found[name] = function
    del found["sm3"]  # It cannot update a scalar, which the intercept of two classes is.
    return found


class TrainSettings(_Section):
    """How to minimise the objective. ``solve`` uses none of the other settings."""

    method: str = "solve"
    steps: Annotated[int, Field(ge=1, le=MOST_STEPS)] = 500
    learning_rate: Annotated[float, Field(gt=0)] | None = None
    batch_size: Annotated[int, Field(ge=1)] | None = None
    tol: Annotated[float, Field(ge=0)] | None = None

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str) -> str:
        methods = ["solve", "gd", *optax_optimizers()]
        if name not in methods:
            raise ValueError(f"there is no method {name!r}; {suggest(name, methods)}")
        return name


class Settings(_Section):
    """Everything that determines one combination's runs."""

    seed: Annotated[int, Field(ge=0, lt=_SEEDS)] = 0
    repeats: Annotated[int, Field(ge=1)] = 1
    check_gradients: bool = False
    device: Literal["auto", "cpu", "gpu"] = "auto"
    data: DataSettings
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()

    @property
    def method(self) -> str:
        """How the model is fitted: ``"naive_bayes"``, or else ``train.method``."""
        return self.train.method if self.model.kind == "logistic" else self.model.kind

    @property
    def n_splits(self) -> int:
        """The number of runs: one for each fold of each repeat."""
        return self.repeats * (self.data.folds or 1)

    def seed_of(self, repeat: int) -> int:
        """Return the seed of a repeat's split and minibatches."""
        return (self.seed + repeat) % _SEEDS

    def ignored(self) -> frozenset[str]:
        """Return the keys that have no effect, given the other settings."""
        if self.model.kind == "naive_bayes":
            keys = _LOGISTIC_KEYS
        else:
            keys = frozenset({"model.shared_variance"})
            if self.method == "solve":
                keys |= _LOOP_KEYS
        if self.features.degree == 1:
            keys |= {"features.interactions"}
        if self.data.folds:
            keys |= {"data.test_fraction"}
        return keys

    def value(self, key: str) -> Any:
        """Return the value of a dotted key."""
        return attrgetter(key)(self)

    def flat(self) -> dict[str, Any]:
        """Return the values by dotted key, as ``[sweep]`` and ``--set`` name them."""
        return flatten(self.model_dump())


def flatten(tables: dict[str, Any]) -> dict[str, Any]:
    """Turn nested tables into one whose keys are dotted."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def nest(flat: dict[str, Any]) -> dict[str, Any]:
    """Undo `flatten`, for valid keys."""
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[name] = value
    return tables


KEYS = list(Settings(data=DataSettings(source="")).flat())
"""Every dotted key."""

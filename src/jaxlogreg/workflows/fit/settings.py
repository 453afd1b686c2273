"""How a model is to be fitted."""

from typing import Literal, NamedTuple


class Settings(NamedTuple):
    """The choices that decide the model and its scores. The defaults are those of a config."""

    alpha: float | Literal["cv"] = 1.0
    l1_ratio: float = 0.0
    standardize: bool = True
    test_fraction: float = 0.25
    seed: int = 0

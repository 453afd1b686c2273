"""Read a TOML config, with overrides, into the settings of each of its combinations."""

import glob
import itertools
import math
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.experiments.settings import KEYS, Settings, flatten, nest
from jaxlogreg.files.bundled import bundled_configs, bundled_data, locate
from jaxlogreg.files.generated import GENERATED
from jaxlogreg.files.text import find_encoding, open_text

MOST_RUNS = 100_000
ENVIRONMENT = "environment"
"""The table in which a resolved config records its versions. Reading ignores it."""
_PLACES = ("data.source", "device")
_TEXT_KEYS = ("data.source", "data.label", "data.positive", "data.encoding", "data.delimiter")


class Config(NamedTuple):
    """An experiment: its name, its combinations, and the values of each key that varies.

    Each entry of ``runs`` is run once on each of its splits.
    """

    name: str
    runs: list[Settings]
    sweep: dict[str, list[Any]]

    def fixed(self) -> dict[str, Any]:
        """Return the value of each key that is not swept."""
        return {key: value for key, value in self.runs[0].flat().items() if key not in self.sweep}

    def identity(self) -> dict[str, str]:
        """Describe by key what decides the results, apart from the rows and where they are."""
        values = self.fixed() | self.sweep | {"sweep": list(self.sweep)}
        if "data.source" in self.sweep:
            values["sweep"] = (values["sweep"], len(self.sweep["data.source"]))
        return {key: repr(each) for key, each in values.items() if key not in _PLACES}


def load_config(name_or_path: str, overrides: Sequence[str] = ()) -> Config:
    """Read a config. Each override is ``key=value``, and takes its key out of the sweep."""
    path = locate(name_or_path, Path(), bundled_configs(), "config")
    try:
        with open_text(path, find_encoding(path)) as stream:
            document = tomllib.loads(stream.read())
        document.pop(ENVIRONMENT, None)
        sweep = _read_sweep(document.pop("sweep", {}))
        fixed = _with_known_keys(flatten(document))
        for table in (fixed, sweep):
            if "data.source" in table:
                table["data.source"] = _locate_sources(table["data.source"], path.parent)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: {error}{_hint_on_syntax(path, str(error))}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    for key, value in map(_read_override, overrides):
        sweep.pop(key, None)
        fixed[key] = _locate_sources(value, Path()) if key == "data.source" else value
    _require_few(math.prod(map(len, sweep.values())), path)
    runs = [
        _validate(fixed | dict(zip(sweep, values, strict=True)), path)
        for values in itertools.product(*sweep.values())
    ]
    _require_few(sum(settings.n_splits for settings in runs), path)
    return Config(path.stem, runs, sweep)


def _require_few(n_runs: int, path: Path) -> None:
    if n_runs > MOST_RUNS:
        raise UserError(f"{path}: the sweep has {n_runs:,} runs; the limit is {MOST_RUNS:,}")


@cache
def _named_sources() -> dict[str, Path]:
    """Return the sources that need no path. A generated one has no file either."""
    return bundled_data() | {name: Path(name) for name in GENERATED}


def _locate_sources(value: Any, folder: Path) -> Any:
    """Make each path absolute, so that the settings mean the same from any folder."""
    if isinstance(value, list):
        return [_locate_sources(each, folder) for each in value]
    if not isinstance(value, str) or value in _named_sources():
        return value
    path = folder / Path(value).expanduser()
    if path.is_dir():
        return str(path.resolve())
    if re.search(r"[*?[]", value) and not path.is_file():
        return str(Path(glob.escape(str(folder.resolve())), Path(value).expanduser()))
    return str(locate(value, folder, _named_sources(), "data set").resolve())


def _with_known_keys(table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key not in KEYS:
            name = key.rpartition(".")[2]
            misplaced = [known for known in KEYS if known.rpartition(".")[2] == name]
            if key.count(".") > 1:  # Such as sweeps."model.alpha".
                misplaced = [f"sweep.{known}" for known in misplaced]
            hint = f"did you mean {misplaced[0]!r}?" if misplaced else suggest(key, KEYS)
            raise UserError(f"there is no setting {key!r}; {hint}")
    return table


def _read_sweep(table: Any) -> dict[str, list[Any]]:
    if not isinstance(table, dict):
        raise UserError("sweep must be a table, written [sweep]")
    sweep = _with_known_keys(flatten(table))
    if "device" in sweep:
        raise UserError("sweep: all the runs of a config use one device")
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise UserError(f"sweep: {key} must be a list of one or more values, not {values!r}")
    return sweep


def _hint_on_syntax(path: Path, message: str) -> str:
    if path.suffix.lower() != ".toml":
        return "; a config is a TOML file, and a table goes to the command fit"
    if "hex value" in message or "\\" in message:
        return "; write a path with backslashes in single quotes"
    return ""


def _read_override(text: str) -> tuple[str, Any]:
    key, equals, written = (part.strip() for part in text.partition("="))
    if not equals:
        raise UserError(f"--set needs KEY=VALUE, as in model.alpha=0.1, not {text!r}")
    _with_known_keys({key: written})
    is_list = key == "data.source" and written.startswith(('["', "['"))
    if key in _TEXT_KEYS and written[:1] not in "\"'" and not is_list:
        return key, written
    try:
        return key, tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:  # Not quite TOML, as in model.alpha=.5 or train.method=adam.
        return key, float(written) if re.fullmatch(r"\.\d+|\d+\.", written) else written


def _validate(flat: dict[str, Any], path: Path) -> Settings:
    try:
        settings = Settings.model_validate({"data": {}} | nest(flat))
    except ValidationError as failure:
        error = failure.errors()[0]
        key = ".".join(map(str, error["loc"][:2]))
        if error["type"] == "missing":
            message = f"{key} is required"
        elif error["type"] == "value_error":
            message = f"{key}{': ' if key else ''}{error['ctx']['error']}"
        else:
            message = f"{error['msg'].replace('Input', key, 1)}, not {error['input']!r}"
            if isinstance(error["input"], list):
                message += f"; to try several values, put {key!r} under [sweep]"
        raise UserError(f"{path}: {message}") from None
    data = settings.data
    if len(data.paths) > 1 and any(each in GENERATED for each in data.paths):
        raise UserError(f"{path}: data.source: a generated set cannot be one of several")
    if data.rows is not None and not data.is_generated:
        raise UserError(f"{path}: data.rows is for generated data; did you mean data.train_size?")
    if data.label is None and not all(each in _named_sources() for each in data.paths):
        raise UserError(f"{path}: data.label is required, to name the column to predict")
    return settings

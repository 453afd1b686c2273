"""A parser that tells a mistake in one line, and the kinds of value that options take."""

import argparse
import csv
import math
import re
from collections.abc import Callable
from typing import NoReturn, TypeAlias

from jaxlogreg.wording import printable

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors point to ``--help``, and do not repeat it."""

    def error(self, message: str) -> NoReturn:
        """Print the mistake, and exit with code 2."""
        self.exit(2, f"jaxlogreg: error: {printable(message)} (see {self.prog} --help)\n")


def number(wanted: str, accepts: Callable[[float], bool]) -> Callable[[str], float]:
    """Return a reader of finite numbers that ``accepts`` and that ``wanted`` describes."""

    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and accepts(value)):
            raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")
        return value

    return read


def proportion(text: str) -> float:
    """Read a number from 0 to 1."""
    return number("a number from 0 to 1", lambda value: 0 <= value <= 1)(text)


def count(text: str) -> int:
    """Read a whole number of at least 0."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 0")
    return int(text)


def size(text: str) -> int:
    """Read a number of bytes.

    >>> size("1.5G"), size("2 KiB"), size("0")
    (1610612736, 2048, 0)
    """
    if not (found := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([KMGT]?)I?B?", text.upper())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500M or 4G")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))


def names(text: str) -> list[str]:
    """Read names with commas between them.

    >>> names('age, "weight, kg"')
    ['age', 'weight, kg']
    """
    return [
        name.strip()
        for row in csv.reader(text.splitlines(True), skipinitialspace=True)
        for name in row
    ]

"""Axes: where values go, and how they are labelled.

A logarithmic scale is drawn as exponents on a linear axis. That gives zero a place, survives the
values of a diverged run, and needs neither minor ticks nor mathtext, which are slow.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from jaxlogreg.figures.text import number, width_of
from jaxlogreg.model.arrays import Array

LARGEST = 1e300
"""Larger values are drawn here, since matplotlib's own arithmetic would overflow."""


class Scale(NamedTuple):
    """An axis. Its limits and ticks are positions, which `place` finds for values.

    Attributes:
        limits: The two ends.
        ticks: Where the labels go.
        labels: The values there.
        floor: The position of zero on a logarithmic scale; None on a linear one.
    """

    limits: tuple[float, float]
    ticks: Sequence[float]
    labels: Sequence[str]
    floor: float | None = None

    def place(self, values: Array) -> Array:
        """Return the positions of values."""
        values = np.clip(np.asarray(values, float), -LARGEST, LARGEST)
        if self.floor is None:
            return values
        with np.errstate(divide="ignore"):
            return np.maximum(np.log10(np.maximum(values, 0)), self.floor)

    def apply(self, axis: Axis) -> None:
        """Give an axis these limits and labels."""
        axis.set_ticks(self.ticks, self.labels)
        limit = axis.axes.set_xlim if axis is axis.axes.xaxis else axis.axes.set_ylim
        limit(self.limits)

    def uncrowded(self, inches: float) -> "Scale":
        """Drop ticks evenly, until their labels fit side by side on an axis of some length."""
        places = np.asarray(self.ticks) / (self.limits[1] - self.limits[0]) * inches
        widths = np.array([width_of(label) + 0.08 for label in self.labels])

        def fits(stride: int) -> bool:
            kept = widths[::stride]
            return bool(np.all(np.diff(places[::stride]) >= (kept[1:] + kept[:-1]) / 2))

        stride = next(filter(fits, itertools.count(1)))
        return self._replace(ticks=self.ticks[::stride], labels=self.labels[::stride])

    @property
    def margin(self) -> float:
        """The inches that a vertical axis needs for its ticks and its name."""
        return 0.5 + max(map(width_of, self.labels), default=0)


def linear(low: float, high: float, *, ticks: int = 6, pad: float = 0.04) -> Scale:
    """Return a scale with at most ``ticks`` round labels, and ``pad`` of its span at each end."""
    low, high = (float(np.clip(end, -LARGEST, LARGEST)) for end in (low, high))
    size = max(abs(low), abs(high), 1e-200)
    if high - low <= 1e-12 * size:
        reach = 0.05 * size if size > 1e-200 else 0.05
        low, high = low - reach, high + reach
    low, high = low - pad * (high - low), high + pad * (high - low)
    found = np.asarray(MaxNLocator(ticks, steps=[1, 2, 5, 10]).tick_values(low, high))
    step = found[1] - found[0]
    places = [float(tick) for tick in found if low <= tick <= high]
    decimals = -math.floor(math.log10(step) + 1e-9)
    if decimals <= 5 and size < 1e7:
        labels = [f"{tick:z,.{max(decimals, 0)}f}" for tick in places]
    else:
        digits = max(math.floor(math.log10(size)) + decimals + 1, 1)
        labels = [number(tick if abs(tick) > step / 4 else 0, digits) for tick in places]
    return Scale((low, high), places, labels)


def logarithmic(low: float, high: float, *, ticks: int = 6, zero: bool = False) -> Scale:
    """Return a scale for values from ``low`` > 0 to ``high``, with a place before them for 0."""
    last = math.log10(min(high, LARGEST))
    first = min(math.log10(low), last - 0.8)  # Wide enough for two labels.
    span = last - first
    start, stop = first - 0.05 * span, last + 0.05 * span
    decades = range(math.floor(max(start, -307)), math.ceil(min(stop, 307)))
    stride = math.ceil((stop - start) / ticks)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        found = [
            (position, multiple * 10.0**decade)
            for decade in decades
            for multiple in multiples
            if decade % stride == 0 and start <= (position := decade + math.log10(multiple)) <= stop
        ]
        if len(found) <= ticks and stride == 1:
            break
    floor = start
    if zero:
        floor = first - span / (ticks - 1)
        start = floor - 0.05 * span
        found = [(floor, 0), *found]
    return Scale((start, stop), [at for at, _ in found], [number(v) for _, v in found], floor)


def suited(values: Array, *, ticks: int = 6) -> Scale:
    """Return a scale for a setting's values: logarithmic if that spaces them more evenly."""
    values = np.unique(np.minimum(values, LARGEST))
    positive = values[values > 0]
    scale = linear(values[0], values[-1], ticks=ticks)
    if values[0] >= 0 and len(positive) >= 2 and positive[-1] >= 8 * positive[0]:
        other = logarithmic(positive[0], positive[-1], ticks=ticks, zero=values[0] == 0)
        scale = min(scale, other, key=lambda each: _unevenness(each, values))
    places = scale.place(values)
    # Label the values themselves, where they are few and far enough apart.
    if len(values) <= ticks + 1 and np.all(np.diff(places) > np.ptp(scale.limits) / (ticks + 3)):
        return scale._replace(ticks=list(places), labels=[number(value, 12) for value in values])
    return scale


def _unevenness(scale: Scale, values: Array) -> float:
    places = scale.place(values)
    return float(np.sum((np.diff(places) / np.ptp(places)) ** 2))


def categories(names: Sequence[str], *, downward: bool = False) -> Scale:
    """Return a scale with a name at each of 0, 1, and so on."""
    ends = (-0.5, len(names) - 0.5)
    return Scale((ends[1], ends[0]) if downward else ends, range(len(names)), names)


def spread(count: int, most: int) -> Array:
    """Return up to ``most`` evenly spaced indices below ``count``, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)

"""Compute the geometry of bar charts. Sizes are in percent, so that a chart fits any width."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

_MAX_LABELS = 5
_MAX_GRID_LINES = 4
# A bar fills this share of its slot, up to a maximum width.
_BAR_SHARE = 0.72
_MAX_BAR_WIDTH = 9.0


class ChartColumn(NamedTuple):
    label: str
    #: Stacked from the bottom.
    values: Sequence[float]
    #: The tooltip.
    title: str
    link: str | None


class Bar(NamedTuple):
    column: ChartColumn
    centre: float
    #: The top and height of each value.
    pieces: list[tuple[float, float]]
    labelled: bool


class Chart(NamedTuple):
    bars: list[Bar]
    #: The width reserved for each bar, and the width of the bar as drawn.
    slot: float
    width: float
    #: Each line's distance from the top, and its value in words.
    grid: list[tuple[float, str]]


def chart(columns: Sequence[ChartColumn], format_value: Callable[[float], str]) -> Chart:
    """Lay out a stacked bar chart. `format_value` labels the grid lines."""
    highest = max((sum(column.values) for column in columns), default=0) or 1
    step = _round_up(highest / _MAX_GRID_LINES)
    lines = math.ceil(highest / step)
    scale = 100 / (step * lines)
    slot = 100 / max(len(columns), 1)
    label_every = math.ceil(len(columns) / _MAX_LABELS)
    bars = []
    for n, column in enumerate(columns):
        heights = [max(value, 0) * scale for value in column.values]
        pieces = [(100 - end, h) for end, h in zip(accumulate(heights), heights, strict=True)]
        bars.append(Bar(column, slot * (n + 0.5), pieces, n % label_every == label_every // 2))
    grid = [(100 - n * step * scale, format_value(n * step)) for n in range(lines + 1)]
    return Chart(bars, slot, min(slot * _BAR_SHARE, _MAX_BAR_WIDTH), grid)


def _round_up(value: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= value)

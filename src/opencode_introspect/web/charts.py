"""The geometry of charts, in percent, so that they fit any width."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

_MOST_LABELS = 5
_MOST_GRID_LINES = 4
_BAR_SHARE, _WIDEST_BAR = 0.72, 9.0


class ChartColumn(NamedTuple):
    label: str
    #: Stacked from the bottom.
    values: Sequence[float]
    #: The figures in words.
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
    #: The room that a bar has, and how much of it is drawn.
    slot: float
    width: float
    #: Each line's distance from the top, and its value in words.
    grid: list[tuple[float, str]]


def chart(columns: Sequence[ChartColumn], in_words: Callable[[float], str]) -> Chart:
    highest = max((sum(column.values) for column in columns), default=0) or 1
    step = _round_up(highest / _MOST_GRID_LINES)
    lines = math.ceil(highest / step)
    scale, slot = 100 / (step * lines), 100 / max(len(columns), 1)
    stride = math.ceil(len(columns) / _MOST_LABELS)
    bars = []
    for n, column in enumerate(columns):
        heights = [max(value, 0) * scale for value in column.values]
        pieces = [(100 - end, h) for end, h in zip(accumulate(heights), heights, strict=True)]
        bars.append(Bar(column, slot * (n + 0.5), pieces, n % stride == stride // 2))
    grid = [(100 - n * step * scale, in_words(n * step)) for n in range(lines + 1)]
    return Chart(bars, slot, min(slot * _BAR_SHARE, _WIDEST_BAR), grid)


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= value)

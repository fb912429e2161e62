"""Tables for a terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.render.terminal import Style, clip, one_line, width_of

_GAP = "  "


class Column(NamedTuple):
    heading: str
    right: bool = False
    look: str = ""
    #: It is left out, highest number first, while the table is too wide. 0 always stays.
    optional: int = 0
    widest: int = 200


def table(style: Style, columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines of a table without boxes. On a terminal the last column is cut to fit."""
    cells = [
        [clip(one_line(cell), column.widest) for column, cell in zip(columns, row, strict=True)]
        for row in rows
    ]
    lines = [[column.heading for column in columns], *cells]
    widths = {n: max(width_of(line[n]) for line in lines) for n in range(len(columns))}
    last = len(columns) - 1

    def room() -> int:
        return style.width - sum(width + len(_GAP) for n, width in widths.items() if n != last)

    for n in sorted(widths, key=lambda n: -columns[n].optional):
        if style.terminal and columns[n].optional and room() < min(widths[last], 24):
            del widths[n]
    if style.terminal:
        widths[last] = max(min(widths[last], room()), 10)

    def set_line(line: Sequence[str], heading: bool) -> str:
        pieces = []
        for n, width in widths.items():
            text = clip(line[n], width)
            padding = " " * (width - width_of(text))
            text = style(text, "dim" if heading else columns[n].look)
            pieces.append(padding + text if columns[n].right else text + padding)
        return _GAP.join(pieces).rstrip()

    return [set_line(line, heading=n == 0) for n, line in enumerate(lines)]

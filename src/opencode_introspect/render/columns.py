"""Format tables for a terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.render.terminal import Style, clip, one_line, width_of

_GAP = "  "
_MIN_LAST_WIDTH = 10


class Column(NamedTuple):
    heading: str
    #: Align to the right.
    right: bool = False
    #: Colour names, as `Style` takes them.
    look: str = ""
    #: If the table is too wide, the column with the highest number is dropped first. 0 means never.
    optional: int = 0
    #: Longer cells are cut to this width.
    widest: int = 200
    #: For the last column: optional columns are dropped to give it this much room.
    wanted: int = 24
    #: Leave the column out if none of its cells has a text.
    hide_if_empty: bool = False


def table(style: Style, columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table. On a terminal, the last column is cut to fit."""
    cells = [
        [clip(one_line(cell), column.widest) for column, cell in zip(columns, row, strict=True)]
        for row in rows
    ]
    lines = [[column.heading for column in columns], *cells]
    widths = {
        n: max(width_of(line[n]) for line in lines)
        for n, column in enumerate(columns)
        if not column.hide_if_empty or any(row[n] for row in cells)
    }
    last = len(columns) - 1

    def room_for_last() -> int:
        return style.width - sum(width + len(_GAP) for n, width in widths.items() if n != last)

    for n in sorted(widths, key=lambda n: -columns[n].optional):
        if (
            style.terminal
            and columns[n].optional
            and room_for_last() < min(widths[last], columns[last].wanted)
        ):
            del widths[n]
    if style.terminal:
        widths[last] = max(min(widths[last], room_for_last()), _MIN_LAST_WIDTH)

    def format_line(line: Sequence[str], heading: bool) -> str:
        pieces = []
        for n, width in widths.items():
            text = clip(line[n], width)
            padding = " " * (width - width_of(text))
            text = style(text, "dim" if heading else columns[n].look)
            pieces.append(padding + text if columns[n].right else text + padding)
        return _GAP.join(pieces).rstrip()

    return [format_line(line, heading=n == 0) for n, line in enumerate(lines)]

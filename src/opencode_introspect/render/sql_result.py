"""Format the result of an SQL query."""

from typing import Any

from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.sql.results import Table

_MAX_WIDTH = 200
_MAX_WIDTH_ON_TERMINAL = 50


def rows_as_dicts(result: Table) -> list[dict[str, Any]]:
    """Convert rows to dicts. A repeated column name, as in a join, gets a number: `id_2`."""
    names: list[str] = []
    for column in result.columns:
        name, number = column, 1
        while name in names:
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return [dict(zip(names, map(_blob_as_hex, row), strict=True)) for row in result.rows]


def table_lines(style: Style, result: Table) -> tuple[list[str], bool]:
    """Return the lines of a table, and whether any value in it was cut."""
    last = len(result.columns) - 1
    columns = [
        Column(
            one_line(name),
            right=all(isinstance(row[n], int | float | None) for row in result.rows),
            widest=_MAX_WIDTH_ON_TERMINAL if style.terminal and n < last else _MAX_WIDTH,
        )
        for n, name in enumerate(result.columns)
    ]
    cells = [[_cell(value) for value in row] for row in result.rows]
    lines = table(style, columns, cells)
    for row, line in zip(cells, lines[1:], strict=True):
        if any(len(cell) > _MAX_WIDTH or one_line(cell) not in line for cell in row):
            return lines, True
    return lines, False


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = str(_blob_as_hex(value))
    return text if len(text) <= 4 * _MAX_WIDTH else text[: 4 * _MAX_WIDTH] + "…"


def _blob_as_hex(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else value

"""The answer to an SQL query."""

from typing import Any

from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.sql.results import Table

_WIDEST_ON_A_TERMINAL, _WIDEST_IN_A_PIPE = 50, 200


def records(answer: Table) -> list[dict[str, Any]]:
    """Rows as objects. A name that comes again, as in a join, gets a number."""
    names: list[str] = []
    for column in answer.columns:
        name, n = column, 1
        while name in names:
            name = f"{column}_{(n := n + 1)}"
        names.append(name)
    return [
        {n: v.hex() if isinstance(v, bytes) else v for n, v in zip(names, row, strict=True)}
        for row in answer.rows
    ]


def table_lines(style: Style, answer: Table) -> tuple[list[str], bool]:
    """The lines, and whether a value in them was cut short."""
    last = len(answer.columns) - 1
    columns = [
        Column(
            one_line(name),
            right=all(isinstance(row[n], int | float | None) for row in answer.rows),
            widest=_WIDEST_ON_A_TERMINAL if style.terminal and n < last else _WIDEST_IN_A_PIPE,
        )
        for n, name in enumerate(answer.columns)
    ]
    cells = [[_cell(value) for value in row] for row in answer.rows]
    lines = table(style, columns, cells)
    return lines, any("…" in line for line in lines)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    text = "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
    return text if len(text) <= 4 * _WIDEST_IN_A_PIPE else text[: 4 * _WIDEST_IN_A_PIPE] + "…"

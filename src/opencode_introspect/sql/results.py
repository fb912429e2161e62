"""What `sql` returns."""

from typing import Any, NamedTuple


class Table(NamedTuple):
    """The answer to an SQL query."""

    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]

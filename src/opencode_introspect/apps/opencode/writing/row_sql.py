"""Read and write single rows, with values that can be saved as JSON in the undo journal.

Text that is not valid UTF-8 is kept with surrogate escapes, and a blob becomes `{BYTES: hex}`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources.rows import BYTES
from opencode_introspect.apps.opencode.sources.tables import quoted
from opencode_introspect.support.json_values import Json


def insert_sql(table: str, columns: Sequence[str]) -> str:
    """Return an INSERT that skips an existing row.

    It must not replace the row, because that would delete the rows that depend on it.
    """
    is_text = table != kinds.BLOB
    placeholders = ", ".join(
        "CAST(? AS TEXT)" if name == "data" and is_text else "?" for name in columns
    )
    names = ", ".join(map(quoted, columns))
    return f"INSERT INTO {table} ({names}) VALUES ({placeholders}) ON CONFLICT DO NOTHING"


def _bindings(row: Json) -> tuple[list[str], list[Any]]:
    """Return a placeholder and a value to bind for each column of a row."""
    placeholders, values = [], []
    for value in row.values():
        placeholders.append("CAST(? AS TEXT)" if isinstance(value, str) else "?")
        if isinstance(value, str):
            value = value.encode(errors="surrogateescape")
        values.append(bytes.fromhex(value[BYTES]) if isinstance(value, dict) else value)
    return placeholders, values


def _equalities(row: Json, separator: str) -> tuple[str, list[Any]]:
    """Return `column = ?` for each column, joined by `separator`, and the values to bind."""
    placeholders, values = _bindings(row)
    pairs = (
        f"{quoted(name)} = {placeholder}"
        for name, placeholder in zip(row, placeholders, strict=True)
    )
    return separator.join(pairs), values


class RowAccess:
    """Runs SQL on single rows. Each `key` gives the column values that select the rows."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._execute = connection.execute

    def get(self, table: str, key: Json, columns: Iterable[str]) -> Json | None:
        """Return some columns of the first matching row, or None if there is none."""
        names = list(columns)
        cells = (
            f"typeof({name}), iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})"
            for name in map(quoted, names)
        )
        where, values = _equalities(key, " AND ")
        sql = f"SELECT {', '.join(cells)} FROM {quoted(table)} WHERE {where} LIMIT 1"
        rows = self._execute(sql, values).fetchall()
        if not rows:
            return None
        types, contents = rows[0][::2], rows[0][1::2]
        return dict(zip(names, map(_json_value, types, contents), strict=True))

    def exists(self, table: str, key: Json) -> bool:
        return self.get(table, key, key) is not None

    def insert(self, table: str, row: Json) -> None:
        placeholders, values = _bindings(row)
        names = ", ".join(map(quoted, row))
        sql = f"INSERT INTO {table} ({names}) VALUES ({', '.join(placeholders)})"
        self._execute(f"{sql} ON CONFLICT DO NOTHING", values)

    def update(self, table: str, key: Json, row: Json) -> None:
        changes, values = _equalities(row, ", ")
        where, keys = _equalities(key, " AND ")
        self._execute(f"UPDATE {table} SET {changes} WHERE {where}", [*values, *keys])

    def delete(self, table: str, key: Json) -> None:
        where, values = _equalities(key, " AND ")
        self._execute(f"DELETE FROM {table} WHERE {where}", values)


def _json_value(kind: object, value: Any) -> Any:
    if kind == "text":
        return value.decode(errors="surrogateescape")
    return {BYTES: value.hex()} if kind == "blob" else value

"""SQL for single rows, whose values pass through JSON unharmed even if they are not UTF-8."""

from collections.abc import Iterable, Sequence
from typing import Any

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources.rows import BYTES
from opencode_introspect.apps.opencode.sources.tables import quoted
from opencode_introspect.apps.opencode.values import Json


def insert_sql(table: str, columns: Sequence[str]) -> str:
    """It never replaces a row: that would delete the rows that depend on it."""
    is_text = table != kinds.BLOB
    places = ", ".join("CAST(? AS TEXT)" if c == "data" and is_text else "?" for c in columns)
    names = ", ".join(map(quoted, columns))
    return f"INSERT INTO {table} ({names}) VALUES ({places}) ON CONFLICT DO NOTHING"


def _bound(row: Json) -> tuple[list[str], list[Any]]:
    places, values = [], []
    for value in row.values():
        places.append("CAST(? AS TEXT)" if isinstance(value, str) else "?")
        if isinstance(value, str):
            value = value.encode(errors="surrogateescape")
        values.append(bytes.fromhex(value[BYTES]) if isinstance(value, dict) else value)
    return places, values


def _equal(row: Json, separator: str) -> tuple[str, list[Any]]:
    places, values = _bound(row)
    pairs = (f"{quoted(name)} = {place}" for name, place in zip(row, places, strict=True))
    return separator.join(pairs), values


class Cells:
    """Each `key` is the columns that pick the rows."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._execute = connection.execute

    def get(self, table: str, key: Json, columns: Iterable[str]) -> Json | None:
        names = list(columns)
        cells = (
            f"typeof({c}), iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})"
            for c in map(quoted, names)
        )
        where, values = _equal(key, " AND ")
        sql = f"SELECT {', '.join(cells)} FROM {quoted(table)} WHERE {where} LIMIT 1"
        for row in self._execute(sql, values).fetchall():
            return dict(zip(names, map(_plain, row[::2], row[1::2]), strict=True))
        return None

    def exists(self, table: str, key: Json) -> bool:
        return self.get(table, key, key) is not None

    def insert(self, table: str, row: Json) -> None:
        places, values = _bound(row)
        names = ", ".join(map(quoted, row))
        sql = f"INSERT INTO {table} ({names}) VALUES ({', '.join(places)}) ON CONFLICT DO NOTHING"
        self._execute(sql, values)

    def update(self, table: str, key: Json, row: Json) -> None:
        (changes, values), (where, keys) = _equal(row, ", "), _equal(key, " AND ")
        self._execute(f"UPDATE {table} SET {changes} WHERE {where}", [*values, *keys])

    def delete(self, table: str, key: Json) -> None:
        where, values = _equal(key, " AND ")
        self._execute(f"DELETE FROM {table} WHERE {where}", values)


def _plain(kind: object, value: Any) -> Any:
    if kind == "text":
        return value.decode(errors="surrogateescape")
    return {BYTES: value.hex()} if kind == "blob" else value

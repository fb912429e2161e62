"""A row that is changed in memory, and the edit that writes the change."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds, repair_mark
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, parsed


class RowEdit(NamedTuple):
    """New values for some columns of a row."""

    table: str
    key: Json
    values: Json
    #: The digest of the `data` that the edit was made from. None if the row has no such column.
    expected_digest: str | None = None


class Row:
    """A message or a part, with its `data` parsed."""

    def __init__(self, table: str, key: Json, body: bytes | None) -> None:
        self.table = table
        self.key = key
        self.data: Json = parsed(body or b"") or {}
        self._digest = repair_mark.body_digest(body or b"")
        # A remedy may replace all of `data`, so this is read now.
        self._original = repair_mark.original_digest(self.data) or self._digest

    @property
    def id(self) -> str:
        return str(self.key.get("id") or self.key["message_id"])

    def edit(self, **columns: object) -> RowEdit:
        """Return the edit that stores `data` as it is now, and any other `columns`."""
        values = {"data": jsonio.dumps(self.data).decode(), **columns}
        if self.table == kinds.SESSION_PART:
            values |= {"type": self.data["type"], "call_id": self.data.get("id")}
        return RowEdit(self.table, self.key, values, self._digest)

    def mark(self, refused_in: str) -> None:
        """Add the mark of a repair. `refused_in` is the id of the message with the refusal."""
        self.data = repair_mark.marked(self.data, original=self._original, refused_in=refused_in)


def read_rows(rows: Rows, table: str, key: tuple[str, ...], column: str, value: str) -> list[Row]:
    """Read the rows that have `value` in `column`, ordered by the columns of their `key`."""
    if table not in rows.columns:
        return []
    names = ", ".join(key)
    sql = f"SELECT CAST(data AS BLOB), {names} FROM {table} WHERE {column} = ? ORDER BY {names}"
    return [
        Row(table, dict(zip(key, values, strict=True)), body)
        for body, *values in rows.execute(sql, (value,))
    ]


def read_message(rows: Rows, message_id: str) -> Row | None:
    """Read a message of 1.x. Return None if it is missing or damaged."""
    found = read_rows(rows, kinds.MESSAGE, ("id",), "id", message_id)
    return next((row for row in found if row.data), None)

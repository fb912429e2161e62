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


def read_message(rows: Rows, message_id: str) -> Row | None:
    """Read a message of 1.x. Return None if it is missing or damaged."""
    found = rows.execute("SELECT CAST(data AS BLOB) FROM message WHERE id = ?", (message_id,))
    row = Row(kinds.MESSAGE, {"id": message_id}, found[0][0] if found else None)
    return row if row.data else None

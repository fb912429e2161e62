"""Describe what a valid row of each table looks like, and reject a row with any invalid column.

A page does not say which table it belongs to. So a row is recognised by its *shape*: the number,
types and values of its columns. Its *body* is the column that holds its JSON or its file content.
"""

import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.salvage.column_orders import (
    COLUMN_ORDERS,
    EVENT,
    KV,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.sources import tables
from opencode_introspect.sqlite_pages import rows
from opencode_introspect.sqlite_pages.cells import Cell
from opencode_introspect.sqlite_pages.trees import SchemaTable
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, parsed

# What the first column starts with. In all other tables it is a message's id.
_KEY_PREFIXES: dict[str, tuple[bytes, ...]] = {
    kinds.SESSION: (b"ses_",),
    kinds.SESSION_V2: (b"ses_",),
    kinds.TODO: (b"ses_",),
    kinds.BLOB_REF: (b"ses_",),
    kinds.PROJECT: (b"",),
    kinds.BLOB: (b"",),
    kinds.PART: (b"prt_",),
    kinds.SESSION_MESSAGE: (b"msg_", b"evt_"),
    EVENT: (b"evt_",),
    KV: (tables.IMPORT_MARKER_KEY.encode(),),
}
_BODY_COLUMNS = {table.name: table.body for table in tables.CHILDREN}
_BODY_COLUMNS |= {EVENT: "data", kinds.BLOB: "data"}

_KNOWN_COLUMNS = {name for orders in COLUMN_ORDERS.values() for order in orders for name in order}
_REQUIRED_TEXT = """id session_id message_id aggregate_id project_id slug directory version type
    prompt payload delivery content status priority hash mime worktree sandboxes key
    value""".split()
_REQUIRED_INTEGERS = """time_created time_updated seq created ordinal position bytes admitted_seq
    enqueued_seq resume_attempts""".split()
_OPTIONAL_INTEGERS = """promoted_seq width height summary_additions summary_deletions
    summary_files""".split()
# Every row has all columns up to the last of these. An old row may lack the columns after it.
_ORIGINAL_COLUMNS = ("data", "time_created", "time_updated", "hash", "sandboxes")
# The prefixes of the columns whose default is 0 instead of NULL.
_ZERO_BY_DEFAULT = ("cost", "tokens_", "resume_attempts", "time_active", "created")

_IDENTIFIER = r"(?a)[\w.-]+"
_SESSION_ID = r"(?a)ses_[\w-]+"
_TEXT_PATTERNS = {
    "id": _IDENTIFIER,
    "project_id": _IDENTIFIER,
    "type": _IDENTIFIER,
    "status": _IDENTIFIER,
    "delivery": _IDENTIFIER,
    "parent_id": _SESSION_ID,
    "fork_session_id": _SESSION_ID,
    "message_id": r"(?a)msg_[\w-]+",
    "hash": "[0-9a-f]{64}",
}
# Text gets overwritten by the start of another cell, which always contains a control character.
_PLAIN_TEXT = r"[^\x00-\x08\x0e-\x1a\x1c-\x1f]*"
_MIN_TIME, _MAX_TIME = 1_500_000_000_000, 4_000_000_000_000  # From 2017 to 2096.


class SalvagedRow(NamedTuple):
    """A complete, valid row."""

    table: str
    #: All columns except the body.
    columns: Json
    body: bytes
    #: The body, parsed.
    data: Json


class Shape:
    """One order of one table's columns, with the rules for their values."""

    def __init__(self, table: str, defaults: Json) -> None:
        """`defaults` has the columns in order, each with its default value."""
        self.table = table
        self.names = list(defaults)
        self.key_prefixes = _KEY_PREFIXES.get(table, (b"msg_",))
        self.body_name = _BODY_COLUMNS.get(table)
        owner_names = ("id",) if table in SESSION_TABLES else ("session_id", "aggregate_id")
        #: The index of the column that holds the session's id, or None if there is none.
        self.owner_column = next(
            (self.names.index(name) for name in owner_names if name in defaults), None
        )
        self._defaults = defaults
        self._types = [_allowed_types(name) for name in self.names]
        self._min_columns = 1 + max(
            index for index, name in enumerate(self.names) if name in _ORIGINAL_COLUMNS
        )
        self._text_matchers = [
            re.compile(_TEXT_PATTERNS.get(name, _PLAIN_TEXT)).fullmatch for name in self.names
        ]
        self._json_names = [name for name in kinds.JSON_COLUMNS if name in defaults]

    def allows_types(self, column_types: str) -> bool:
        """Return whether a record with these column types can have this shape."""
        if not self._min_columns <= len(column_types) <= len(self.names):
            return False
        pairs = zip(column_types, self._types, strict=False)
        return all(letter in allowed for letter, allowed in pairs)

    def columns_on_page(self, cell: Cell) -> Json | None:
        """Return the columns in a cell's own page, except the body, or None if any is invalid."""
        return self._columns(rows.values_of(cell.header, cell.bytes_on_page))

    def _columns(self, values: Sequence[Any]) -> Json | None:
        """Decode and name the values, except the body. Return None if any is invalid."""
        columns = {}
        for name, matches, value in zip(self.names, self._text_matchers, values, strict=False):
            if name == self.body_name:
                continue
            if type(value) is bytes:
                try:
                    value = value.decode()
                except UnicodeDecodeError:
                    return None
                if not matches(value):
                    return None
            elif value:
                is_bad_time = name.startswith("time_") and not _MIN_TIME <= value < _MAX_TIME
                if is_bad_time or not isfinite(value):
                    return None
            columns[name] = value
        return columns

    def row(self, values: Sequence[Any], *, uncertain_end: bool) -> SalvagedRow | None:
        """Build a row from all its values. Return None if any is invalid.

        With `uncertain_end`, the body must be the last column, as only it would reveal damage.
        """
        if uncertain_end and self.names[len(values) - 1] != self.body_name:
            return None
        columns = self._columns(values)
        if columns is None or not self._has_valid_json(columns):
            return None
        for name in self.names[len(values) :]:
            columns[name] = self._defaults[name]
        if columns.get("cost") is not None:
            columns["cost"] = float(columns["cost"])  # SQLite stores 2.0 as the integer 2.
        if self.body_name is None:
            return SalvagedRow(self.table, columns, body=b"", data={})

        body = values[self.names.index(self.body_name)]
        if self.table == kinds.BLOB:
            from hashlib import sha256

            if sha256(body).hexdigest() != columns["hash"]:
                return None
            return SalvagedRow(self.table, columns, body, data={})
        data = parsed(body)
        if data is None or (self.table == kinds.PART and "type" not in data):
            return None
        return SalvagedRow(self.table, columns, body, data)

    def _has_valid_json(self, columns: Json) -> bool:
        try:
            for name in self._json_names:
                if columns.get(name):
                    jsonio.loads(columns[name].encode())
        except (ValueError, RecursionError):
            return False
        return True


def known_shapes(schema: Iterable[SchemaTable]) -> list[Shape]:
    """Return the shapes to try: first those in the file's own schema, then the built-in ones."""
    shapes = []
    distinct = {table.sql: table for table in schema if table.name in COLUMN_ORDERS}
    for table in distinct.values():
        defaults = table.column_defaults()
        if _essential_columns(table.name) <= defaults.keys():
            shapes.append(Shape(table.name, defaults))
    for table_name, orders in COLUMN_ORDERS.items():
        for order in orders:
            defaults = {name: 0 if name.startswith(_ZERO_BY_DEFAULT) else None for name in order}
            shapes.append(Shape(table_name, defaults))
    return shapes


def _essential_columns(table: str) -> set[str]:
    """Return the columns that a table must have, for its rows to be of any use."""
    return {*_REQUIRED_TEXT, "data", "time_created"}.intersection(COLUMN_ORDERS[table][0])


def _allowed_types(column: str) -> str:
    """Return the types that a column can have: n(ull), i(nteger), f(loat), t(ext) or b(lob)."""
    if column not in _KNOWN_COLUMNS:
        return "nift"
    if column == "data":
        return "tb"
    if column == "cost":
        return "if"
    if column in _REQUIRED_TEXT:
        return "t"
    if column in _REQUIRED_INTEGERS:
        return "i"
    if column in _OPTIONAL_INTEGERS or column.startswith(("time_", "tokens_")):
        return "in"
    return "tn"


def last_written(columns: Json) -> int:
    """Return when a row was last written, in Unix milliseconds, or 0 if it does not say."""
    return int(columns.get("time_updated") or 0)

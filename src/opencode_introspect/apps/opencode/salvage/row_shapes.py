"""Tell OpenCode's rows by their shape, and refuse any that is not sound in every column."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.salvage.column_orders import EVENT, KV, LAYOUTS, SESSIONS
from opencode_introspect.apps.opencode.sources import tables
from opencode_introspect.apps.opencode.values import Json, parsed
from opencode_introspect.support import jsonio

#: Finds the id with which a row starts, `ANCHOR_LEAD` bytes into it. Ids in JSON follow a quote.
ANCHOR = re.compile(rb'_(?<=[^"](?:prt|msg|evt|ses)_)\w')
ANCHOR_LEAD = 3
#: An id has 30 characters, and a few more in a fork of 2.x.
ID_SIZES = range(26, 37)
#: The owner of the rows that all sessions share.
SHARED = b""

_STARTS: dict[str, tuple[bytes, ...]] = {
    **dict.fromkeys((*SESSIONS, kinds.TODO, kinds.BLOB_REF), (b"ses_",)),
    **dict.fromkeys((kinds.PROJECT, kinds.BLOB), (b"",)),
    kinds.PART: (b"prt_",),
    kinds.SESSION_MESSAGE: (b"msg_", b"evt_"),
    EVENT: (b"evt_",),
    KV: (tables.IMPORT_MARKER_KEY.encode(),),
}
_BODIES = {table.name: table.body for table in tables.CHILDREN} | {
    EVENT: "data",
    kinds.BLOB: "data",
}

# The types that a column may have, as letters: null, integer, float, text, blob.
_REQUIRED_TEXT = """id session_id message_id aggregate_id project_id slug directory version type
    data prompt payload delivery content status priority hash mime worktree sandboxes key value"""
_REQUIRED_INTEGERS = """time_created time_updated seq created ordinal position bytes admitted_seq
    enqueued_seq resume_attempts"""
_INTEGERS = "promoted_seq width height summary_additions summary_deletions summary_files"
_NAMES = {name for layouts in LAYOUTS.values() for names in layouts for name in names}
_TYPES = {name: "in" if name.startswith(("time_", "tokens_")) else "tn" for name in _NAMES}
_TYPES |= dict.fromkeys(_INTEGERS.split(), "in") | {"cost": "if"}
_TYPES |= dict.fromkeys(_REQUIRED_TEXT.split(), "t") | dict.fromkeys(
    _REQUIRED_INTEGERS.split(), "i"
)
_TYPES["data"] = "tb"
# A row has all the columns up to the last of these. Later ones were added to the table.
_ORIGINAL = ("data", "time_created", "time_updated", "hash", "sandboxes")

_SESSION_ID = re.compile(rb"ses_[\w-]+").fullmatch
_ID = r"(?a)[\w.-]+"
_PATTERNS = dict.fromkeys(("id", "project_id", "type", "status", "delivery"), _ID)
_PATTERNS |= dict.fromkeys(("parent_id", "fork_session_id"), r"(?a)ses_[\w-]+")
_PATTERNS |= {"message_id": r"(?a)msg_[\w-]+", "hash": "[0-9a-f]{64}"}
# The start of another cell, which is what overwrites text, always has a control character.
_PLAIN_TEXT = r"[^\x00-\x08\x0e-\x1a\x1c-\x1f]*"
_TIMES = range(1_500_000_000_000, 4_000_000_000_000)  # From 2017 to 2096.


class SalvagedRow(NamedTuple):
    table: str
    columns: Json
    body: bytes
    #: The body, parsed.
    data: Json


class Shape:
    """One order of a table's columns."""

    def __init__(self, table: str, defaults: Json) -> None:
        self.table, self.defaults, self.names = table, defaults, list(defaults)
        self.starts = _STARTS.get(table, (b"msg_",))
        self.body = _BODIES.get(table)
        owners = ("id",) if table in SESSIONS else ("session_id", "aggregate_id")
        self.owner = next((self.names.index(name) for name in owners if name in defaults), None)
        self.fewest = 1 + max(n for n, name in enumerate(self.names) if name in _ORIGINAL)
        self._matchers = [re.compile(_PATTERNS.get(n, _PLAIN_TEXT)).fullmatch for n in self.names]
        self._json = [name for name in kinds.JSON_COLUMNS if name in defaults]

    def fits(self, signature: str) -> bool:
        types = (_TYPES.get(name, "nift") for name in self.names)
        return self.fewest <= len(signature) <= len(self.names) and all(
            letter in allowed for letter, allowed in zip(signature, types, strict=False)
        )

    def columns(self, values: Sequence[Any]) -> Json | None:
        """The columns but for the body, or None if any is unsound. Some may be missing."""
        columns = {}
        for name, matches, value in zip(self.names, self._matchers, values, strict=False):
            if name == self.body:
                continue
            if type(value) is bytes:
                try:
                    value = value.decode()
                except UnicodeDecodeError:
                    return None
                if not matches(value):
                    return None
            elif value and (not isfinite(value) or (name[:5] == "time_" and value not in _TIMES)):
                return None
            columns[name] = value
        return columns

    def row(self, values: Sequence[Any], *, frayed: bool) -> SalvagedRow | None:
        """With `frayed`, the last bytes are in doubt, so only a body that ends the row will do."""
        if (columns := self.columns(values)) is None:
            return None
        if (frayed and self.names[len(values) - 1] != self.body) or not self._parse(columns):
            return None
        if len(values) < len(self.names):
            columns |= {name: self.defaults[name] for name in self.names[len(values) :]}
        if columns.get("cost") is not None:
            columns["cost"] = float(columns["cost"])  # SQLite stores a whole one as an integer.
        body = values[self.names.index(self.body)] if self.body else b""
        if self.table == kinds.BLOB:
            from hashlib import sha256

            is_sound = sha256(body).hexdigest() == columns["hash"]
            return SalvagedRow(self.table, columns, body, {}) if is_sound else None
        data = parsed(body) if self.body else {}
        if data is None or (self.table == kinds.PART and "type" not in data):
            return None
        return SalvagedRow(self.table, columns, body, data)

    def _parse(self, columns: Json) -> bool:
        try:
            for name in self._json:
                if columns.get(name):
                    jsonio.loads(columns[name].encode())
        except (ValueError, RecursionError):
            return False
        return True


class Recogniser:
    def __init__(self, schema: Iterable[tuple[str, Json]]) -> None:
        """`schema` has what survives: tables' names, each with its columns and their defaults."""
        own = [(t, d) for t, d in schema if t in LAYOUTS and _has_essentials(t, d)]
        usual = [(t, _usual_defaults(names)) for t, every in LAYOUTS.items() for names in every]
        self._shapes = [Shape(table, defaults) for table, defaults in own + usual]
        self._fitting = lru_cache(maxsize=4096)(self._all_fitting)

    def _all_fitting(self, signature: str) -> list[Shape]:
        return [shape for shape in self._shapes if shape.fits(signature)]

    def shape(
        self, signature: str, bounds: Sequence[int], head: bytes
    ) -> tuple[Shape, bytes] | None:
        """The shape of a row that starts with `head`, and the id of the session that owns it."""
        for shape in self._fitting(signature):
            if head.startswith(shape.starts):
                if shape.owner is None:
                    return shape, SHARED
                if _SESSION_ID(owner := head[bounds[shape.owner] : bounds[shape.owner + 1]]):
                    return shape, owner
        return None


def _has_essentials(table: str, columns: Json) -> bool:
    first = LAYOUTS[table][0]
    required = {name for name in first if _TYPES[name] in ("t", "tb") or name == "time_created"}
    return required <= columns.keys()


def _usual_defaults(names: list[str]) -> Json:
    counters = ("cost", "tokens_", "resume_attempts", "time_active", "created")
    return {name: 0 if name.startswith(counters) else None for name in names}

"""Of all the versions found of each of a session's rows, keep the newest.

Place proves nothing, as a WAL can be older than its database. Rows go by `time_updated`, and
events by `seq`.
"""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.version_choice import richness
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.column_orders import EVENT, KV, QUEUES, SESSIONS
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.apps.opencode.salvage.starts import completed
from opencode_introspect.apps.opencode.values import Json, label
from opencode_introspect.model.records import HEAD
from opencode_introspect.sqlite_pages.reachability import Hold

#: A record's group, kind and key.
Slot = tuple[str, str, str]

_KEYS = {kinds.SESSION_PART: "ordinal", kinds.TODO: "position", KV: "key"}
_KEYS |= dict.fromkeys((kinds.BLOB, kinds.BLOB_REF), "hash")
_OWN_GROUP = (kinds.MESSAGE, kinds.SESSION_MESSAGE, *QUEUES)
# A session changes in these without a new `time_updated`.
_UNTIMED = ("title", "time_archived", "revert")
#: Bodies beyond this, in one session, are read again when they are needed.
_MOST_KEPT_BYTES = 32_000_000
_LONGEST_IN_A_PAGE = 3950


def last_written(columns: Json) -> int:
    """When a row was last written, in Unix milliseconds, or 0 if it does not say."""
    return int(columns.get("time_updated") or 0)


class Version(NamedTuple):
    #: The later version has the greater one.
    age: tuple[float, ...]
    hold: Hold
    #: Where it lies, for whoever found it.
    address: int
    columns: Json
    richness: int
    #: None if it was too much to keep.
    row: SalvagedRow | None

    @property
    def updated(self) -> int:
        return last_written(self.columns)


class Torn(NamedTuple):
    """A version of a row that cannot be read whole."""

    hold: Hold
    updated: int = 0
    created: int = 0
    #: What is proven of its body, made valid, and the columns that go with it.
    start: bytes = b""
    columns: Json | None = None


def slot_of(table: str, columns: Json) -> Slot:
    key = str(columns[_KEYS.get(table, "id")])
    if table in _OWN_GROUP:
        return HEAD if columns.get("type") == kinds.MOVED else key, table, key
    return columns.get("message_id", HEAD), table, key


class Versions:
    def __init__(self) -> None:
        self._rows: dict[Slot, Version] = {}
        self._logged: dict[Slot, Version] = {}
        self._first_logged: dict[Slot, int] = {}
        self._session_rows: list[Version] = []
        self._kept_bytes = 0
        #: The firmest hold on any version of each row.
        self.holds: dict[Slot, Hold] = {}
        #: The rows of which some version was found destroyed, or with an end that is unproven.
        self.torn: dict[Slot, Torn] = {}

    def add(self, row: SalvagedRow, hold: Hold, address: int) -> None:
        size, kept = len(row.body), self._rows
        if row.table == EVENT:
            age: tuple[float, ...] = (row.columns["seq"],)
            if (replayed := events.replay(row)) is None:
                return
            row, kept = replayed, self._logged
        slot, rich = slot_of(row.table, row.columns), richness(row.data)
        if kept is self._logged:
            if created := int(row.columns.get("time_created", 0)):
                self._first_logged[slot] = min(created, self._first_logged.get(slot, created))
        else:
            written = last_written(row.columns)
            age = (written, hold == Hold.LIVE, rich, row.columns.get("cost") or size, hold)
            self.holds[slot] = max(hold, self.holds.get(slot, hold))
            if row.table in SESSIONS:
                self._session_rows.append(Version(age, hold, address, row.columns, rich, row))
        if slot not in kept or age > kept[slot].age:
            self._kept_bytes += size
            whole = row if self._kept_bytes < _MOST_KEPT_BYTES or not size else None
            kept[slot] = Version(age, hold, address, row.columns, rich, whole)

    def add_torn(self, table: str, columns: Json, head: bytes, hold: Hold, start: bytes) -> None:
        """Note a row whose start is sound, and whose body is not. `start` is some of its body."""
        if table == EVENT:
            table, columns, start = kinds.PART, events.torn_part(head) or {}, b""
        elif "time_updated" not in columns:
            return
        if columns and table in (kinds.PART, kinds.MESSAGE, kinds.SESSION_MESSAGE):
            slot, created = slot_of(table, columns), columns.get("time_created", 0)
            seen = Torn(hold, last_written(columns), created, completed(start) or b"", columns)
            self.torn[slot] = max(seen, self.torn.get(slot, seen), key=lambda torn: torn[:4])

    def newest(self) -> dict[Slot, Version]:
        newest = dict(self._rows)
        last_update = {
            slot[2]: v.age for slot, v in self._logged.items() if slot[1] != kinds.REMOVAL
        }
        for slot, logged in self._logged.items():
            row = newest.get(slot)
            if slot[1] == kinds.REMOVAL:
                if logged.age > last_update.get(slot[2], ()):
                    newest[slot] = logged
            elif slot[1] == kinds.SESSION:
                newest[slot] = self._session(row, logged)
            elif row is None or _is_later(logged, row):
                created = row.columns["time_created"] if row else self._first_logged[slot]
                newest[slot] = logged._replace(columns=logged.columns | {"time_created": created})
        return newest

    def _session(self, row: Version | None, logged: Version) -> Version:
        """A row has running totals that its events lack, so one that is as new wins."""
        if row and (
            row.updated > logged.updated
            or (row.updated == logged.updated and row.hold == Hold.LIVE)
        ):
            return row
        same = [
            version
            for version in self._session_rows
            if version.row and version.row.table == kinds.SESSION
            if all(version.columns.get(n) == logged.columns[n] for n in ("time_updated", *_UNTIMED))
        ]
        return max(same, key=lambda version: version.age, default=logged)

    def parent_id(self) -> str | None:
        every = (
            *self._session_rows,
            *(v for s, v in self._logged.items() if s[1] == kinds.SESSION),
        )
        return next((label(version.columns.get("parent_id")) for version in every), None)

    def witness(self, table: str) -> Version | None:
        """The session's newest row, if the database held it at a moment that can still be seen."""
        rows = [v for v in self._session_rows if v.row and v.row.table == table]
        newest = max(rows, key=lambda version: (version.updated, version.hold), default=None)
        return newest if newest and newest.hold else None


def _is_later(logged: Version, row: Version) -> bool:
    """An event is made just before the row that it writes, and after any earlier version."""
    if logged.richness != row.richness:
        return logged.richness > row.richness and not (
            row.hold == Hold.LIVE and row.updated > logged.updated
        )
    if logged.row and row.row and logged.row.data == row.row.data:
        return False
    # A prompt is rewritten only for its summary. A long one has no time at its end to prove it.
    is_long = row.row is None or len(row.row.body) > _LONGEST_IN_A_PAGE
    if is_long and not row.hold and logged.row and logged.row.data.get("role") == "user":
        return True
    if "message_id" in logged.columns:
        return logged.updated > row.updated
    # A message's event has no time. The last of the log is the last version, if the log is sound.
    return logged.updated > row.updated or logged.hold > row.hold

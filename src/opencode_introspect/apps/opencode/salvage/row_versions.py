"""Collect the versions found of one session's rows, and pick the newest version of each row.

A version's position in the files says nothing, because a WAL can be older than its database. So
rows are ordered by `time_updated`, and events by `seq`.
"""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.version_choice import completeness
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION_TABLES,
    EVENT,
    KV,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow, last_written
from opencode_introspect.apps.opencode.salvage.truncated_json import close_json
from opencode_introspect.model.records import HEAD
from opencode_introspect.sqlite_pages.reachability import Liveness
from opencode_introspect.support.json_values import Json, label

# The column that identifies a row, where it is not "id".
_KEY_COLUMNS = {
    kinds.SESSION_PART: "ordinal",
    kinds.TODO: "position",
    kinds.BLOB: "hash",
    kinds.BLOB_REF: "hash",
    KV: "key",
}
# Each row of these tables starts a group of its own.
_MESSAGE_TABLES = (kinds.MESSAGE, kinds.SESSION_MESSAGE, *kinds.QUEUES)
# These identify one state of a session. The last three can change without a new `time_updated`.
_SESSION_STATE_COLUMNS = ("time_updated", "title", "time_archived", "revert")
# After this many bytes in one session, bodies are dropped, and read again when they are needed.
_MAX_KEPT_BYTES = 32_000_000
# A longer body needs overflow pages.
_MAX_BODY_BYTES_IN_PAGE = 3950


class RecordId(NamedTuple):
    """What identifies a record within its session."""

    group: str
    kind: str
    key: str


class Version(NamedTuple):
    """One complete version of a row."""

    #: A later version has a greater one.
    sort_key: tuple[float, ...]
    liveness: Liveness
    #: The address of the cell that it came from.
    address: int
    columns: Json
    #: How complete its content is. See `version_choice.richness`.
    completeness: int
    #: None if it was dropped to save memory.
    row: SalvagedRow | None

    @property
    def updated(self) -> int:
        return last_written(self.columns)


class PartialRow(NamedTuple):
    """A version of a row whose end is lost, or cannot be trusted."""

    liveness: Liveness
    updated: int = 0
    created: int = 0
    #: The start of its body as valid JSON, or nothing.
    start: bytes = b""
    columns: Json | None = None


def _record_id(table: str, columns: Json) -> RecordId:
    key = str(columns[_KEY_COLUMNS.get(table, "id")])
    if table not in _MESSAGE_TABLES:
        group = columns.get("message_id", HEAD)
    elif columns.get("type") == kinds.MOVED:
        group = HEAD
    else:
        group = key
    return RecordId(group, table, key)


class RowVersions:
    """The versions found of one session's rows, in its tables and in the event log."""

    def __init__(self) -> None:
        # The newest version of each row, from each of the two sources.
        self._from_tables: dict[RecordId, Version] = {}
        self._from_events: dict[RecordId, Version] = {}
        self._first_event_times: dict[RecordId, int] = {}
        # Every version of the session's own row, by table.
        self._session_rows: list[tuple[str, Version]] = []
        self._kept_bytes = 0
        #: For each row, the greatest liveness of any of its versions.
        self.liveness: dict[RecordId, Liveness] = {}
        #: For each row that has partial versions, the best of them.
        self.partial_rows: dict[RecordId, PartialRow] = {}

    def add(self, row: SalvagedRow, liveness: Liveness, address: int) -> None:
        """Add a complete row or event."""
        size = len(row.body)
        sort_key: tuple[float, ...]
        if row.table == EVENT:
            replayed = events.replay(row)
            if replayed is None:
                return
            newest = self._from_events
            sort_key = (row.columns["seq"],)
            row = replayed
            record_id = _record_id(row.table, row.columns)
            row_richness = completeness(row.data)
            if created := int(row.columns.get("time_created", 0)):
                earliest = self._first_event_times.get(record_id, created)
                self._first_event_times[record_id] = min(created, earliest)
        else:
            newest = self._from_tables
            record_id = _record_id(row.table, row.columns)
            row_richness = completeness(row.data)
            # Several versions can have the same time. Cost and size only grow, so they break ties.
            progress = row.columns.get("cost") or size
            is_live = liveness == Liveness.LIVE
            sort_key = (last_written(row.columns), is_live, row_richness, progress, liveness)
            self.liveness[record_id] = max(liveness, self.liveness.get(record_id, liveness))

        version = Version(
            sort_key=sort_key,
            liveness=liveness,
            address=address,
            columns=row.columns,
            completeness=row_richness,
            row=row,
        )
        if newest is self._from_tables and row.table in SESSION_TABLES:
            self._session_rows.append((row.table, version))
        if record_id not in newest or sort_key > newest[record_id].sort_key:
            self._kept_bytes += size
            if size and self._kept_bytes >= _MAX_KEPT_BYTES:
                version = version._replace(row=None)
            newest[record_id] = version

    def add_partial(
        self, table: str, columns: Json, bytes_on_page: bytes, liveness: Liveness, body_start: bytes
    ) -> None:
        """Add a row or event of which only the start is valid.

        `bytes_on_page` is what its own page holds.
        `body_start` is the part of its body to keep, if any.
        """
        if table == EVENT:  # It shows only that a part existed.
            table = kinds.PART
            columns = events.part_ids(bytes_on_page) or {}
            body_start = b""
        elif "time_updated" not in columns:
            return
        if not columns or table not in CONVERSATION_TABLES:
            return
        record_id = _record_id(table, columns)
        partial = PartialRow(
            liveness=liveness,
            updated=last_written(columns),
            created=columns.get("time_created", 0),
            start=close_json(body_start) or b"",
            columns=columns,
        )
        known = self.partial_rows.get(record_id, partial)
        self.partial_rows[record_id] = max(partial, known, key=_partial_sort_key)

    def newest(self) -> dict[RecordId, Version]:
        """Return the newest version of each row, whether it comes from a table or an event."""
        newest = dict(self._from_tables)
        last_updates = {
            record_id.key: event.sort_key
            for record_id, event in self._from_events.items()
            if record_id.kind != kinds.REMOVAL
        }
        for record_id, event in self._from_events.items():
            row = newest.get(record_id)
            if record_id.kind == kinds.REMOVAL:
                if event.sort_key > last_updates.get(record_id.key, ()):
                    newest[record_id] = event
            elif record_id.kind == kinds.SESSION:
                newest[record_id] = self._newest_session(row, event)
            elif row is None or _event_is_newer(event, row):
                # An event has the time of its update, which is not the row's time of creation.
                created = row.columns["time_created"] if row else self._first_event_times[record_id]
                columns = event.columns | {"time_created": created}
                newest[record_id] = event._replace(columns=columns)
        return newest

    def _newest_session(self, row: Version | None, event: Version) -> Version:
        """Choose between a session's row and its last event.

        Only rows have the totals of cost and tokens, so a row that is equally new wins.
        """
        if row and row.updated > event.updated:
            return row
        if row and row.updated == event.updated and row.liveness == Liveness.LIVE:
            return row
        state = [event.columns[name] for name in _SESSION_STATE_COLUMNS]
        rows_in_that_state = [
            version
            for version in self._session_versions(kinds.SESSION)
            if [version.columns.get(name) for name in _SESSION_STATE_COLUMNS] == state
        ]
        return max(rows_in_that_state, key=lambda version: version.sort_key, default=event)

    def parent_id(self) -> str | None:
        """Return the id of the session's parent, if any version of its row was found."""
        versions = [version for _, version in self._session_rows]
        for record_id, event in self._from_events.items():
            if record_id.kind == kinds.SESSION:
                versions.append(event)
        return label(versions[0].columns.get("parent_id")) if versions else None

    def reachable_session_row(self, table: str) -> Version | None:
        """Return the newest version of the session's row in `table`, unless it is unreachable."""
        versions = self._session_versions(table)
        if not versions:
            return None
        newest = max(versions, key=lambda version: (version.updated, version.liveness))
        return None if newest.liveness == Liveness.UNREACHABLE else newest

    def _session_versions(self, table: str) -> list[Version]:
        return [version for name, version in self._session_rows if name == table]


def _partial_sort_key(partial: PartialRow) -> tuple[Liveness, int, int, bytes]:
    return partial.liveness, partial.updated, partial.created, partial.start


def _event_is_newer(event: Version, row: Version) -> bool:
    """Return whether a message's or part's last event should win over its newest row.

    OpenCode logs an event just before it writes the row, and after all earlier versions.
    """
    if event.completeness != row.completeness:
        row_is_current = row.liveness == Liveness.LIVE and row.updated > event.updated
        return event.completeness > row.completeness and not row_is_current
    if event.row and row.row and event.row.data == row.row.data:
        return False
    # A long, deleted prompt has no time at its end, so that end may be from another row. Its event
    # is safe to prefer, because a prompt is only ever rewritten to add its summary.
    is_long = row.row is None or len(row.row.body) > _MAX_BODY_BYTES_IN_PAGE
    is_prompt = event.row is not None and event.row.data.get("role") == "user"
    if is_long and is_prompt and row.liveness == Liveness.UNREACHABLE:
        return True
    is_part = "message_id" in event.columns
    if is_part:
        return event.updated > row.updated
    # A message's event has no time of its own. But if the log is in a better state than the table,
    # its last event is the last version.
    return event.updated > row.updated or event.liveness > row.liveness

"""Judge whether a deleted row's overflow pages were reused by a later row.

SQLite's pages have no checksum, and do not say which row they belong to. So the start of one row
can lead to the end of another, and the result is often valid JSON. Such a row is *spliced*.

There are two kinds of evidence. The end of a row usually contains a time, which can be compared
with the times at its start. If it has none, `WriteHistory` tells whether any later write happened.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.ids import ID_PERIOD, made_at
from opencode_introspect.apps.opencode.salvage.column_orders import EVENT
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow, last_written
from opencode_introspect.sqlite_pages.reachability import Liveness
from opencode_introspect.support.json_values import Json, obj

_TIME_IN_JSON = re.compile(rb'"(?:time|start|end|created|ran|completed|compacted)":(\d{13})[,}]')
# How much of a body's end is searched. More could reach back beyond the last overflow page.
_TAIL_BYTES = 3500
# The times inside a row and its `time_updated` can come from separate readings of the clock.
_TOLERANCE_MILLIS = 1000


def has_dated_end(row: SalvagedRow) -> bool:
    """Return whether the end of a row's body has a time that is not before the row's creation.

    An earlier time proves nothing, because a fork's copy of an old row has one too.
    """
    end_time = _last_time_in(row.body)
    created = row.columns.get("time_created") or 0
    return end_time is not None and end_time >= created - _TOLERANCE_MILLIS


def is_spliced(row: SalvagedRow, *, strict: bool) -> bool:
    """Return whether the end of a row's body contradicts its start.

    With `strict`, even an end that is one millisecond too late counts.
    """
    if row.table == kinds.SESSION_MESSAGE and row.columns["type"] == "assistant":
        start_says_finished = "completed" in obj(row.data.get("time"))
        end_says_finished = any(key in row.data for key in ("finish", "error", "cost"))
        if start_says_finished != end_says_finished:
            return True
    end_time = _last_time_in(row.body)
    if end_time is None:
        return False
    if row.table == EVENT:  # An event's time is in its id.
        logged = made_at(row.columns["id"], not_before=end_time - ID_PERIOD // 2)
        return logged is not None and logged < end_time
    written: int = row.columns.get("time_updated") or row.columns["time_created"]
    tolerance = 0 if strict else _TOLERANCE_MILLIS
    return end_time > written + tolerance


def _last_time_in(body: bytes) -> int | None:
    times = _TIME_IN_JSON.findall(body[-_TAIL_BYTES:])
    return int(times[-1]) if times else None


class RowStart(NamedTuple):
    """What a row's own page shows of it, without its overflow pages."""

    table: str
    columns: Json
    bytes_on_page: bytes
    liveness: Liveness

    @property
    def is_prompt(self) -> bool:
        return self.columns.get("type") == "user" or b'"role":"user"' in self.bytes_on_page


class _SessionActivity(NamedTuple):
    #: Unix milliseconds, or 0.
    last_write: int
    last_prompt: int
    #: The tables in which some row of the session is reachable.
    reachable_tables: set[str]


class WriteHistory:
    """Knows when each session was last written. It reads a session only when it has to."""

    def __init__(
        self, session_ids: list[bytes], read_rows: Callable[[bytes], Iterator[RowStart]]
    ) -> None:
        """Give the newest session first: most questions are then answered after reading few."""
        self._session_ids = session_ids
        self._read_rows = read_rows
        self._activities: dict[bytes, _SessionActivity] = {}

    def may_have_reused(self, session_id: bytes, written: int) -> bool:
        """Return whether a row's pages can have been freed and reused after the time `written`.

        Any later write in another session can do that. In the row's own session only a later prompt
        can, because undone turns are deleted when the next prompt is sent.
        """
        for other in self._session_ids:
            if other != session_id and self._activity(other).last_write > written:
                return True
        return self._activity(session_id).last_prompt > written

    def has_no_reachable_rows(self, table: str) -> bool:
        """Return whether a table was emptied, dropped or lost."""
        activities = map(self._activity, self._session_ids)
        return not any(table in activity.reachable_tables for activity in activities)

    def _activity(self, session_id: bytes) -> _SessionActivity:
        if session_id not in self._activities:
            last_write = last_prompt = 0
            tables = set()
            for row in self._read_rows(session_id):
                last_write = max(last_write, last_written(row.columns))
                if row.is_prompt:
                    last_prompt = max(last_prompt, int(row.columns.get("time_created") or 0))
                if row.liveness != Liveness.UNREACHABLE:
                    tables.add(row.table)
            self._activities[session_id] = _SessionActivity(last_write, last_prompt, tables)
        return self._activities[session_id]

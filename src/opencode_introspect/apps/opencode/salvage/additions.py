"""Work out which of the rows found the archive lacks, and make records of them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.gaps import START_OF
from opencode_introspect.apps.opencode.reading.version_choice import WHOLE
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.already_archived import AlreadyArchived
from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION,
    EVENT,
    KV,
    QUEUES,
    SESSIONS,
)
from opencode_introspect.apps.opencode.salvage.newest_rows import Slot, Torn, Version, Versions
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.apps.opencode.sources.tables import IMPORT_MARKER_KEY
from opencode_introspect.apps.opencode.values import Json, obj
from opencode_introspect.model.records import HEAD, SALVAGED, Record
from opencode_introspect.sqlite_pages.reachability import Hold

# A list of todos is written in one go, and each row reads the clock.
_ONE_WRITE_MILLIS = 20


class SalvageContext(NamedTuple):
    """What is true of the whole file."""

    #: The newest version of each project, blob and import marker.
    shared: dict[Slot, Version]
    #: Reads a row again, by its address.
    reread: Callable[[int], SalvagedRow | None]
    #: No page of a table of messages or parts is lost.
    is_intact: bool
    now: int


class Additions:
    """What one session gains."""

    def __init__(self, found: Versions, held: AlreadyArchived, context: SalvageContext) -> None:
        self._found, self._held, self._context = found, held, context
        self._newest = newest = found.newest()
        # Whole tables that held the session tell what had been deleted from it on purpose.
        seen = {table: found.witness(table) for table in SESSIONS if context.is_intact}
        self._witnesses = {table: witness for table, witness in seen.items() if witness}
        self._hold = max((w.hold for w in self._witnesses.values()), default=Hold.LOOSE)
        self._removed = {key for _, kind, key in newest if kind == kinds.REMOVAL}

        self._wanted = {slot: v for slot, v in self._current() if held.lacks(slot, v)}
        if held.richness or any(slot[1] in (*CONVERSATION, *SESSIONS) for slot in self._wanted):
            known = self._wanted.keys() | held.richness.keys()
            extras = (*self._shared(known), *self._losses(known))
            self._wanted |= {slot: version for slot, version in extras if slot not in known}
        else:
            self._wanted = {}  # Notes and todos alone make no session.

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def _current(self) -> Iterator[tuple[Slot, Version]]:
        """The newest versions, but for those that are known to be outdated."""
        todos = (version for slot, version in self._newest.items() if slot[1] == kinds.TODO)
        last_list = max((todo.updated for todo in todos), default=0) - _ONE_WRITE_MILLIS
        for slot, version in self._newest.items():
            if slot[1] == kinds.PART:
                outdated = version.hold != Hold.LIVE and self._is_placeholder(slot, version)
            elif slot[1] == kinds.TODO:  # These and queues delete rows as a matter of course.
                outdated = version.hold < self._hold or version.updated < last_list
            else:
                outdated = slot[1] in QUEUES and version.hold < max(self._hold, Hold.FIRM)
            if not outdated:
                yield slot, version

    def _is_placeholder(self, slot: Slot, part: Version) -> bool:
        """A part as it was written before the model had sent any of it, and the model went on."""
        if not (part.row and _is_blank(part.row.data)):
            return False
        message = self._newest.get((slot[0], kinds.MESSAGE, slot[0]))
        data = message.row.data if message and message.row else {}
        return not (data.get("error") or (message and message.hold and "finish" not in data))

    def _shared(self, known: set[Slot]) -> Iterator[tuple[Slot, Version]]:
        """The rows outside the session that it refers to."""
        references = {}
        for (group, kind, key), version in self._newest.items():
            if kind in SESSIONS:
                project = (HEAD, kinds.PROJECT, str(version.columns["project_id"]))
                references[project] = project
            if kind == kinds.SESSION_V2 and (HEAD, kinds.SESSION, key) in known:
                references[HEAD, kinds.IMPORT, IMPORT_MARKER_KEY] = (HEAD, KV, IMPORT_MARKER_KEY)
            elif kind == kinds.BLOB_REF:
                references[group, kinds.BLOB, key] = (HEAD, kinds.BLOB, key)
        shared = self._context.shared
        return ((slot, shared[place]) for slot, place in references.items() if place in shared)

    def _losses(self, known: set[Slot]) -> Iterator[tuple[Slot, Version]]:
        """A note for each row that was seen, and of which no useful version is left.

        The note holds the row's proven start, if there is one.
        """
        parts = {slot: Torn(v.hold) for slot, v in self._newest.items() if slot[1] == kinds.PART}
        for slot, torn in (parts | self._found.torn).items():
            if torn.hold >= self._hold and (slot not in known or self._adds_to_draft(slot, torn)):
                columns: Json = {"time_created": torn.created}
                if torn.start:
                    columns |= {START_OF: slot[1], **obj(torn.columns)}
                note = SalvagedRow(kinds.LOSS, columns, torn.start, {})
                yield (slot[0], kinds.LOSS, slot[2]), Version((), torn.hold, 0, columns, 0, note)

    def _adds_to_draft(self, slot: Slot, torn: Torn) -> bool:
        """Whether a row's start is later than the unfinished version that is left of it."""
        draft = self._newest.get(slot)
        if not torn.start or (draft and draft.updated >= torn.updated):
            return False
        return max(self._held.richness.get(slot, 0), draft.richness if draft else 0) < WHOLE

    def records(self) -> Iterator[Record]:
        """A group at a time, so that a session need not fit in memory."""
        for slot in sorted(self._wanted):
            version = self._wanted[slot]
            row = version.row or self._context.reread(version.address)
            if row and row.table == EVENT:
                row = events.replay(row)
            if row:
                columns = self._session_row(version) if slot[1] in SESSIONS else version.columns
                deleted = slot[1] in CONVERSATION and self._was_deleted(slot, version)
                body = events.body_of(row)
                yield Record(*slot, columns, body, SALVAGED, self._context.now * deleted)

    def _was_deleted(self, slot: Slot, version: Version) -> bool:
        """Whether a message or part left its session while the session stayed."""
        if slot[0] in self._removed or slot[2] in self._removed:
            return True
        witness = self._witnesses.get(kinds.SESSION)
        if slot[1] == kinds.SESSION_MESSAGE:
            witness = self._witnesses.get(kinds.SESSION_V2, witness)
        return bool(
            witness
            and self._found.holds.get(slot, Hold.LOOSE) < witness.hold
            and version.columns["time_created"] <= witness.updated
        )

    def _session_row(self, session: Version) -> Json:
        """A prompt clears the mark of an undo. In an old row, that would hide all that follows."""
        later = (
            version
            for (_, kind, _), version in self._newest.items()
            if kind == kinds.MESSAGE or version.columns.get("type") == "user"
            if version.columns["time_created"] > session.updated
        )
        is_cleared = session.columns.get("revert") and any(later)
        return session.columns | {"revert": None} if is_cleared else session.columns


def _is_blank(part: Json) -> bool:
    if part.get("text") == "":
        return "start" in obj(part.get("time")) and "end" not in part["time"]
    state = obj(part.get("state"))
    return state.get("status") == "pending" and not (state.get("input") or state.get("raw"))

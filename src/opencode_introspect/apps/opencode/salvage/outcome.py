"""Say what salvage did for a session, and whether the session is whole now."""

from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.apps.opencode.reading.sessions import UNTITLED
from opencode_introspect.apps.opencode.values import label, objects, parsed
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import SALVAGED, Copy, Record, Stored
from opencode_introspect.recovery.results import SalvagedSession

_LONGEST_PART_KEPT = 2000
# Gaps do not depend on what a long part says, and a session can be larger than memory.
_ANY_PART = b'{"type":"text"}'
_FILES = (kinds.SPILL, kinds.BLOB)


class Outcome:
    def __init__(self, session_id: str, copies: tuple[Copy, ...], held: Iterable[Record]) -> None:
        if all(copy.source != SALVAGED for copy in copies):
            copies += (Copy(SALVAGED, live=False, imported=True, vanished=0),)
        self._stored = Stored(session_id, copies, list(map(_outline, held)))
        self._messages: set[str] = set()
        self._parts = 0
        #: The messages that gained anything.
        self._groups: set[str] = set()
        self._gained = False

    def add(self, record: Record) -> None:
        self._stored.records.append(_outline(record))
        self._gained |= record.kind in kinds.SESSIONS
        if record.kind in (kinds.PART, kinds.SESSION_PART):
            self._parts += 1
            self._groups.add(record.group)
        elif record.kind in (kinds.MESSAGE, kinds.SESSION_MESSAGE):
            self._messages.add(record.key)
            if record.kind == kinds.SESSION_MESSAGE:  # Its parts are inside it.
                data = parsed(record.body) or {}
                self._parts += len(objects(data.get("content"))) or "text" in data

    def describe(self) -> SalvagedSession | None:
        """None if the session gained only notes."""
        if not (self._gained or self._messages or self._parts):
            return None
        merged = merge(self._stored)
        standing = (entry for entry in merged.entries if not entry.reverted)
        partial = not merged.row or any(e.gap or not (e.v1 or e.v2) for e in standing)
        title = label(merged.row.get("title")) or UNTITLED
        counts = len(self._messages), self._parts
        gained = self._messages | self._groups
        touched = [entry for entry in merged.entries if entry.id in gained]
        undone = bool(touched) and all(e.reverted or e.reverted_from for e in touched)
        is_listed = any(s.usable and s.copy.live for s in merged.standings)
        restorable = not is_listed or (bool(touched) and not undone)
        return SalvagedSession(
            merged.id, short_id(merged.id), title, *counts, partial, undone, restorable
        )


def _outline(record: Record) -> Record:
    is_bulk = record.kind in (kinds.PART, kinds.SESSION_MESSAGE, *_FILES)
    if is_bulk and len(record.body) > _LONGEST_PART_KEPT:
        return record._replace(body=_ANY_PART)
    return record

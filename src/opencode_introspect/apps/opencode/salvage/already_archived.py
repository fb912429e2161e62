"""What the archive holds of a session in sound form."""

from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.copy_ranking import REDACTED
from opencode_introspect.apps.opencode.reading.version_choice import WHOLE, richness
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION,
    EVENT,
    QUEUES,
    SESSIONS,
)
from opencode_introspect.apps.opencode.salvage.newest_rows import Slot, Version
from opencode_introspect.apps.opencode.values import number, parsed
from opencode_introspect.model.records import Record

_WITH_JSON = CONVERSATION | {kinds.SESSION_PART, *QUEUES}


class AlreadyArchived:
    def __init__(self, records: Iterable[Record]) -> None:
        #: For each record, how much its best version has.
        self.richness: dict[Slot, int] = {}
        #: The kind and key of each that is finished. No version found could add to it.
        self._settled: set[tuple[str, bytes]] = set()
        self._session_updated: dict[str, float] = {}
        for record in records:
            slot, kind, rich = record[:3], record.kind, WHOLE
            if kind in _WITH_JSON:
                if not (data := parsed(record.body)):
                    continue
                if (rich := richness(data)) == WHOLE and kind in CONVERSATION:
                    self._settled.add((kind, record.key.encode(errors="replace")))
            elif kind in SESSIONS:
                self._add_session(record)
            if rich > self.richness.get(slot, -1):
                self.richness[slot] = rich

    def _add_session(self, record: Record) -> None:
        row = sessions.row_of(record)
        if row and not str(row.get("title")).startswith(REDACTED):
            known = self._session_updated.get(record.kind, 0)
            self._session_updated[record.kind] = max(number(row.get("time_updated")), known)

    def has_settled(self, table: str, key: bytes, head: bytes) -> bool:
        """Whether to pass over a row that starts with `head`, and whose first column is `key`."""
        if table == EVENT:
            key = events.subject(head) or b""
            table = kinds.PART if key.startswith(b"prt_") else kinds.MESSAGE
        return (table, key) in self._settled

    def lacks(self, slot: Slot, version: Version) -> bool:
        if slot[1] in SESSIONS:
            return version.updated > self._session_updated.get(slot[1], -1)
        return version.richness > self.richness.get(slot, -1)

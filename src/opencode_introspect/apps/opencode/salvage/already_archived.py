"""Summarise what the archive already has of a session, so that salvage adds only what is better."""

from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.copy_ranking import REDACTED
from opencode_introspect.apps.opencode.reading.version_choice import COMPLETE, completeness
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION_TABLES,
    EVENT,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.salvage.row_versions import RecordId, Version
from opencode_introspect.model.records import Record
from opencode_introspect.sqlite_pages.cells import Cell
from opencode_introspect.support.json_outline import outline
from opencode_introspect.support.json_values import number

_KINDS_WITH_JSON = CONVERSATION_TABLES | {kinds.SESSION_PART, *kinds.QUEUES}


class AlreadyArchived:
    """One session's archived records. A record with damaged JSON counts as missing."""

    def __init__(self, records: Iterable[Record]) -> None:
        #: For each record, the richness of its best version.
        self.completeness: dict[RecordId, int] = {}
        # The kind and key of each message or part that no other version could improve.
        self._complete: set[tuple[str, bytes]] = set()
        # For each table, the latest `time_updated` of the session's own row.
        self._session_updated: dict[str, float] = {}
        for record in records:
            self._add(record)

    def _add(self, record: Record) -> None:
        record_richness = COMPLETE
        if record.kind in _KINDS_WITH_JSON:
            data = outline(record.body)
            if not data:
                return
            record_richness = completeness(data)
            if record_richness == COMPLETE and record.kind in CONVERSATION_TABLES:
                self._complete.add((record.kind, record.key.encode(errors="replace")))
        elif record.kind in SESSION_TABLES:
            self._add_session_row(record)
        record_id = RecordId(record.group, record.kind, record.key)
        if record_richness > self.completeness.get(record_id, -1):
            self.completeness[record_id] = record_richness

    def _add_session_row(self, record: Record) -> None:
        row = sessions.row_of(record)
        if row and not str(row.get("title")).startswith(REDACTED):
            latest = self._session_updated.get(record.kind, 0)
            self._session_updated[record.kind] = max(number(row.get("time_updated")), latest)

    @property
    def is_empty(self) -> bool:
        return not self.completeness

    def has_complete(self, table: str, cell: Cell) -> bool:
        """Return whether the archive has a complete version of the message or part in a cell."""
        if table != EVENT:
            return (table, cell.first_value) in self._complete
        key = events.updated_id(cell.bytes_on_page) or b""
        kind = kinds.PART if key.startswith(b"prt_") else kinds.MESSAGE
        return (kind, key) in self._complete

    def lacks(self, record_id: RecordId, version: Version) -> bool:
        """Return whether a version is better than every archived version of its record."""
        if record_id.kind in SESSION_TABLES:
            return version.updated > self._session_updated.get(record_id.kind, -1)
        return version.completeness > self.completeness.get(record_id, -1)

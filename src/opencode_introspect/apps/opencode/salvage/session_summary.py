"""Summarise for the report what salvage added to a session, and whether anything is missing."""

from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.apps.opencode.reading.sessions import UNTITLED
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import SALVAGED, Copy, Record, Stored
from opencode_introspect.recovery.results import SalvagedSession
from opencode_introspect.support.json_values import label, objects, parsed

SALVAGED_COPY = Copy(SALVAGED, live=False, imported=True, vanished=0)

_MAX_KEPT_BODY_BYTES = 2000
_PLACEHOLDER_BODY = b'{"type":"text"}'
_BULKY_KINDS = (kinds.PART, kinds.SESSION_MESSAGE, kinds.SPILL, kinds.BLOB)


class SessionSummary:
    """Counts the records that salvage adds to one session."""

    def __init__(
        self, session_id: str, copies: tuple[Copy, ...], archived: Iterable[Record]
    ) -> None:
        if all(copy.source != SALVAGED for copy in copies):
            copies += (SALVAGED_COPY,)
        self._stored = Stored(session_id, copies, [_shrink(record) for record in archived])
        self._added_messages: set[str] = set()
        self._added_parts = 0
        self._messages_with_added_parts: set[str] = set()
        self._added_session_row = False

    def add(self, record: Record) -> None:
        self._stored.records.append(_shrink(record))
        if record.kind in kinds.SESSIONS:
            self._added_session_row = True
        elif record.kind in (kinds.PART, kinds.SESSION_PART):
            self._added_parts += 1
            self._messages_with_added_parts.add(record.group)
        elif record.kind == kinds.MESSAGE:
            self._added_messages.add(record.key)
        elif record.kind == kinds.SESSION_MESSAGE:
            self._added_messages.add(record.key)
            self._added_parts += _count_inline_parts(record)

    def result(self) -> SalvagedSession | None:
        """Return the session's line of the report, or None if it gained no history."""
        if not (self._added_session_row or self._added_messages or self._added_parts):
            return None
        merged = merge(self._stored)
        has_gaps = any(
            message.gap or not (message.v1 or message.v2)
            for message in merged.messages
            if not message.reverted
        )
        changed_ids = self._added_messages | self._messages_with_added_parts
        changed = [message for message in merged.messages if message.id in changed_ids]
        kept = [message for message in changed if not (message.reverted or message.reverted_from)]
        is_in_opencode = any(
            ranked_copy.visible_to_opencode and ranked_copy.copy.live
            for ranked_copy in merged.copies
        )
        return SalvagedSession(
            id=merged.id,
            short_id=short_id(merged.id),
            title=label(merged.row.get("title")) or UNTITLED,
            messages=len(self._added_messages),
            parts=self._added_parts,
            partial=has_gaps or not merged.row,
            undone=bool(changed) and not kept,
            restorable=bool(kept) or not is_in_opencode,
        )


def _count_inline_parts(message: Record) -> int:
    """Count the parts inside a message of OpenCode 2. A prompt's text counts as one."""
    data = parsed(message.body) or {}
    if content := objects(data.get("content")):
        return len(content)
    return 1 if "text" in data else 0


def _shrink(record: Record) -> Record:
    """Replace a long body with a placeholder.

    Gaps do not depend on what a long part says, and a session can be larger than memory.
    """
    if record.kind in _BULKY_KINDS and len(record.body) > _MAX_KEPT_BODY_BYTES:
        return record._replace(body=_PLACEHOLDER_BODY)
    return record

"""Find what the 1.x tables of a 2.x database hold that 2.x does not show.

2.x imports those tables once and leaves them in place, and 1.x can still write to them.
"""

from collections.abc import Mapping
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import deleted_in_v2
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support.json_values import number


class V1Leftovers(NamedTuple):
    #: Sessions that the import never saw.
    not_imported: frozenset[str] = frozenset()
    #: Sessions that 2.x imported, and that the user then deleted in 2.x.
    deleted: frozenset[str] = frozenset()
    #: For each session that 1.x continued after the import, the prompts that 2.x lacks.
    continued: Mapping[str, list[str]] = {}


def find_v1_leftovers(rows: Rows) -> V1Leftovers:
    """Compare the 1.x tables with those of 2.x. The result is empty if no import has run."""
    if rows.import_record is None or not {kinds.MESSAGE, kinds.PART} <= rows.columns.keys():
        return V1Leftovers()
    marker = rows.import_record.columns
    only_v1 = rows.execute(
        """SELECT id, time_created, id IN (SELECT aggregate_id FROM event_sequence) FROM session
        WHERE id NOT IN (SELECT id FROM session_v2)"""
    )
    deleted = frozenset(
        session_id
        for session_id, created, has_counter in only_v1
        if deleted_in_v2({"id": session_id, "time_created": created}, marker, has_counter)
    )
    # A prompt or a subtask always survives a conversion. Other messages may be folded or dropped.
    prompts = rows.execute(
        """SELECT m.session_id, m.id FROM session_v2 s CROSS JOIN message m ON m.session_id = s.id
        WHERE m.time_created > ? AND m.id NOT IN (SELECT id FROM session_message)
        AND iif(json_valid(m.data), m.data ->> 'role', '') = 'user'
        AND (SELECT max(type IN ('text', 'subtask')) AND NOT max(type = 'compaction') FROM (
            SELECT data ->> 'type' AS type FROM part WHERE message_id = m.id AND json_valid(data)))
        """,
        (number(marker.get("time_updated")) or float("inf"),),
    )
    continued: dict[str, list[str]] = {}
    for session_id, message_id in prompts:
        continued.setdefault(session_id, []).append(message_id)
    return V1Leftovers(frozenset(row[0] for row in only_v1) - deleted, deleted, continued)

"""Answer questions about a session's past from its archived head.

The head keeps every version of the session's row that a sync has seen, in every source.
"""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import copy_ranking, sessions
from opencode_introspect.model.records import Record, Stored
from opencode_introspect.model.session import Session
from opencode_introspect.support.json_values import Json, number


def describe(head: Stored) -> Session:
    """Return the `Session` that the row of the best copy describes."""
    return sessions.describe(head.id, copy_ranking.rank_copies(head)[0].row, still_in_source=False)


def project_id(head: Stored) -> str:
    return str(copy_ranking.rank_copies(head)[0].row.get("project_id"))


def real_row(head: Stored) -> Json:
    """Return the row of the best copy that is neither a stand-in nor sanitized, or {}."""
    rows = (ranked.row for ranked in copy_ranking.rank_copies(head) if not ranked.is_sanitized)
    return next((row for row in rows if row and not copy_ranking.has_stand_in_row(row)), {})


def is_from_a_database(head: Stored, source: str) -> bool:
    """Return whether a source has the session as a database row, and not as a file."""
    tables = (kinds.SESSION, kinds.SESSION_V2)
    return any(record.source == source and record.kind in tables for record in head.records)


def is_of_v2(head: Stored) -> bool:
    """Return whether OpenCode 2.x wrote the session's best copy."""
    return copy_ranking.rank_copies(head)[0].is_v2


def directories(head: Stored) -> set[str]:
    """Return every folder that the session has ever been stored under."""
    rows = (sessions.row_of(record) for record in head.records if record.kind in kinds.SESSIONS)
    return {str(row.get("directory")) for row in rows if row}


def last_updated(head: list[Record]) -> float:
    """Return the latest update time in any archived version of the session's row."""
    rows = (record.columns for record in head if record.kind in kinds.SESSIONS)
    return max((number(row.get("time_updated")) for row in rows), default=0)


def times_set_back(head: Stored, source: str) -> frozenset[int]:
    """Return the times at which a sync saw the session's row go back to an earlier state."""
    for ranked in copy_ranking.rank_copies(head):
        if ranked.copy.source == source:
            return ranked.rollback_times
    return frozenset()


def row_left_at(head: Stored, source: str, table: str) -> int | None:
    """Return when the session's row vanished from a table.

    The result is 0 if the last sync still saw it there, and None if it never was there.
    """
    rows = [record for record in head.records if record.source == source and record.kind == table]
    return rows[-1].vanished if rows else None


def was_deleted_in_v2(head: Stored, source: str) -> bool:
    """Return whether the user had deleted the session in 2.x, so only its 1.x rows were left."""
    if not any(record.source == source and record.kind == kinds.IMPORT for record in head.records):
        return False
    # Rank the source's copy as if it were still there, to see whether OpenCode would list it.
    copies_in_source = tuple(
        copy._replace(vanished=0, imported=False) for copy in head.copies if copy.source == source
    )
    return not copy_ranking.rank_copies(head._replace(copies=copies_in_source))[0].still_in_source

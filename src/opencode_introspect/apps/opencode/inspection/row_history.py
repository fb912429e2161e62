"""What a session's archived head says of its past in one database."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import copy_ranking, sessions
from opencode_introspect.apps.opencode.values import Json, number
from opencode_introspect.model.records import Record, Stored
from opencode_introspect.model.session import Session


def described(head: Stored) -> Session:
    return sessions.describe(head.id, copy_ranking.ranked(head)[0].row, held=False)


def project_id(head: Stored) -> str:
    return str(copy_ranking.ranked(head)[0].row.get("project_id"))


def real_row(head: Stored) -> Json:
    """The best copy's row that no repair made up, or {}."""
    rows = (standing.row for standing in copy_ranking.ranked(head) if not standing.is_sanitized)
    return next((row for row in rows if row and not copy_ranking.has_stand_in_row(row)), {})


def is_from_a_database(head: Stored, source: str) -> bool:
    tables = (kinds.SESSION, kinds.SESSION_V2)
    return any(record.source == source and record.kind in tables for record in head.records)


def is_of_v2(head: Stored) -> bool:
    return copy_ranking.ranked(head)[0].is_v2


def directories(head: Stored) -> set[str]:
    """Every folder that it was ever seen filed under."""
    rows = (sessions.row_of(record) for record in head.records if record.kind in kinds.SESSIONS)
    return {str(row.get("directory")) for row in rows if row}


def last_updated(head: list[Record]) -> float:
    """In any version of its row that was ever seen."""
    rows = (record.columns for record in head if record.kind in kinds.SESSIONS)
    return max((number(row.get("time_updated")) for row in rows), default=0)


def setbacks(head: Stored, source: str) -> frozenset[int]:
    """When a sync saw the session's row in a source lose something."""
    found = (s.setbacks for s in copy_ranking.ranked(head) if s.copy.source == source)
    return next(found, frozenset())


def row_left_at(head: Stored, source: str, table: str) -> int | None:
    """When the session's row left a table: 0 if it was last seen there, None if it never was."""
    rows = [r for r in head.records if r.source == source and r.kind == table]
    return rows[-1].vanished if rows else None


def was_deleted_in_v2(head: Stored, source: str) -> bool:
    """Whether only its 1.x rows were left, after a deletion in 2.x, when it was last seen."""
    if not any(r.source == source and r.kind == kinds.IMPORT for r in head.records):
        return False
    own = tuple(c._replace(vanished=0, imported=False) for c in head.copies if c.source == source)
    return not copy_ranking.ranked(head._replace(copies=own))[0].held

"""Decide which copy of a session wins, and what state the session is in."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.values import MISREAD, RECENT_MILLIS
from opencode_introspect.model.records import HEAD, Copy, Record, Stored, is_salvaged
from opencode_introspect.support.json_values import Json, integer, number, text

#: `opencode export --sanitize` puts this in place of all text.
REDACTED = "[redacted:"
#: When a repair generates a session row, it uses this slug prefix and this version.
STAND_IN_SLUG = "recovered-"
UNKNOWN_VERSION = "0.0.0"
_EXPORT_KINDS = (kinds.SESSION_INFO, kinds.SESSION_INFO_V2)


class RankedCopy(NamedTuple):
    """One source's copy of a session, with what its head says about it."""

    copy: Copy
    #: The session's record there, or None if it has none that can be read.
    record: Record | None
    row: Json
    #: The source has the session now, and does not count it as deleted.
    still_in_source: bool
    #: The OpenCode that uses this source would find it.
    visible_to_opencode: bool
    #: When 2.x imported the session from the same file's 1.x tables, if it did.
    imported_at: float | None
    #: The times at which the archive saw the session's row go back to an earlier state, with no
    #: undo pending. Restoring an old backup does that.
    rollback_times: frozenset[int]

    @property
    def is_v2(self) -> bool:
        return bool(self.record and self.record.kind in (kinds.SESSION_V2, kinds.SESSION_INFO_V2))

    @property
    def is_sanitized(self) -> bool:
        return str(self.row.get("title")).startswith(REDACTED)

    @property
    def unreadable_value(self) -> str | None:
        """If this copy is an export with an unreadable value, a description of that value."""
        if not (self.record and self.copy.imported and self.record.kind in _EXPORT_KINDS):
            return None
        created = self.row.get("time_created")
        # ocin 0.2 archived such an export as it was, with no note.
        if created is not None and (integer(created) or 0) not in RECENT_MILLIS:
            return text(self.record.columns.get(MISREAD)) or f".info.time.created is {created}"
        return text(self.record.columns.get(MISREAD))

    @property
    def updated(self) -> float:
        return number(self.row.get("time_updated"))


def has_stand_in_row(row: Json) -> bool:
    """Return whether a repair generated the row, because the session's own was lost."""
    return row.get("version") == UNKNOWN_VERSION and str(row.get("slug")).startswith(STAND_IN_SLUG)


def up_to_date_sources(copies: list[RankedCopy]) -> set[str]:
    """Name the sources that are at least as new as the winner, and those that salvage filled.

    If one of them has a message and the winner does not, an undo cannot be the reason.
    """
    winner, *others = copies
    since = 0 if has_stand_in_row(winner.row) else winner.updated
    salvaged = {each.copy.source for each in copies if is_salvaged(each.copy.source)}
    return {other.copy.source for other in others if other.updated >= since} | salvaged


def rank_copies(stored: Stored) -> list[RankedCopy]:
    """Return the copies, best first: the one that OpenCode uses now, then the newest."""
    head = [record for record in stored.records if record.group == HEAD]
    copies = [
        _describe_copy(copy, [record for record in head if record.source == copy.source])
        for copy in stored.copies
    ]
    return sorted(copies, key=_rank, reverse=True)


def _rank(ranked_copy: RankedCopy) -> tuple[object, ...]:
    """Return the sort key of a copy. The greater key wins."""
    record, copy = ranked_copy.record, ranked_copy.copy
    return (
        # It has a readable session record, with its real text.
        record is not None and not ranked_copy.is_sanitized,
        # The store that OpenCode uses has it now.
        copy.live and ranked_copy.still_in_source,
        # It is not an export with an unreadable value.
        not ranked_copy.unreadable_value,
        # It was updated later.
        ranked_copy.updated,
        # Its source is watched for changes, and was not given by hand.
        not copy.imported,
        # Its session record is a database row, not a JSON file.
        record is not None and record.kind in (kinds.SESSION, kinds.SESSION_V2),
        # The store that OpenCode uses once had it.
        copy.live,
        # The source's name breaks a tie, so that the order is always the same.
        copy.source,
    )


def _describe_copy(copy: Copy, head: list[Record]) -> RankedCopy:
    """Find a copy's best session record, and work out whether its source still has it."""
    current = {record.kind: record for record in head if not record.superseded}
    import_marker = current[kinds.IMPORT].columns if kinds.IMPORT in current else None

    surviving = {kind for kind, record in current.items() if not record.vanished}
    rows = _session_rows(head, surviving)
    record, row = rows[0] if rows else (None, {})
    row = fill_blanks(row, [earlier for _, earlier in rows[1:]])

    kinds_in_source = set() if copy.vanished else surviving
    still_in_source = not kinds_in_source.isdisjoint(kinds.SESSIONS) and not copy.imported
    visible_to_opencode = still_in_source
    if import_marker is not None and still_in_source and kinds.SESSION_V2 not in kinds_in_source:
        # 2.x uses this database, and only the 1.x tables have the session.
        visible_to_opencode = False
        still_in_source = not sessions.deleted_in_v2(
            row, import_marker, kinds.SEQUENCE in kinds_in_source
        )
        v2_rows = [(old, old_row) for old, old_row in rows if old.kind == kinds.SESSION_V2]
        if (
            v2_rows and not still_in_source
        ):  # What 2.x added before the user deleted it is still part of it.
            record, row = v2_rows[0]
    imported_at = None
    if import_marker is not None and record is not None and record.kind == kinds.SESSION_V2:
        imported_at = number(import_marker.get("time_created"))
    rollback_times = frozenset(
        old.superseded for old, old_row in rows if old.superseded and not old_row.get("revert")
    )
    return RankedCopy(
        copy=copy,
        record=record,
        row=row,
        still_in_source=still_in_source,
        visible_to_opencode=visible_to_opencode,
        imported_at=imported_at,
        rollback_times=rollback_times,
    )


def _session_rows(head: list[Record], surviving_kinds: set[str]) -> list[tuple[Record, Json]]:
    """List the readable versions of a session's own record, each with its row, best first."""
    rows = []
    for record in reversed(head):  # The newest version first.
        if record.kind in kinds.SESSIONS and (row := sessions.row_of(record)):
            rows.append((record, row))

    def sort_key(version: tuple[Record, Json]) -> tuple[bool, bool, int]:
        record, row = version
        has_vanished = record.kind not in surviving_kinds
        return _is_placeholder(row), has_vanished, kinds.SESSIONS.index(record.kind)

    return sorted(rows, key=sort_key)


def _is_placeholder(row: Json) -> bool:
    """Return whether a row was sanitized or generated. Any real version of it is better."""
    return str(row.get("title")).startswith(REDACTED) or has_stand_in_row(row)


def fill_blanks(row: Json, others: list[Json]) -> Json:
    """Fill the essential fields that a row has lost from other versions of it."""
    for name in ("title", "directory", "slug", "version", "time_created"):
        if not row.get(name) or isinstance(row[name], dict):
            value = next((other[name] for other in others if other.get(name)), None)
            row = row | {name: value} if value else row
    return row

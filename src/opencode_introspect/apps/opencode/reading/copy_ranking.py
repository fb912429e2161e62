"""Decide which copy of a session wins, and what state the session is in."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.values import (
    MISREAD,
    RECENT_MILLIS,
    Json,
    integer,
    number,
    text,
)
from opencode_introspect.model.records import HEAD, Copy, Record, Stored, is_salvaged

#: `opencode export --sanitize` puts this in place of all text.
REDACTED = "[redacted:"
STAND_IN_SLUG, UNKNOWN_VERSION = "recovered-", "0.0.0"
_INFOS = (kinds.SESSION_INFO, kinds.SESSION_INFO_V2)


class RankedCopy(NamedTuple):
    """One source's copy of a session, judged by its head."""

    copy: Copy
    #: The session's record there, or None if it has none that can be read.
    record: Record | None
    row: Json
    #: The source has the session now, and does not count it as deleted.
    held: bool
    #: The OpenCode that uses this source would find it.
    usable: bool
    #: Where 2.x imported the session from the same file's 1.x tables, when it did.
    imported_at: float | None
    #: When the archive saw the session's own record lose something, with no undo pending.
    setbacks: frozenset[int]

    @property
    def is_v2(self) -> bool:
        return bool(self.record and self.record.kind in (kinds.SESSION_V2, kinds.SESSION_INFO_V2))

    @property
    def is_sanitized(self) -> bool:
        return str(self.row.get("title")).startswith(REDACTED)

    @property
    def misread(self) -> str | None:
        """For an export with a value that cannot be read, which value that is."""
        if not (self.record and self.copy.imported and self.record.kind in _INFOS):
            return None
        created = self.row.get("time_created")
        # Version 0.2 archived such an export as it was, with no note.
        if created is not None and (integer(created) or 0) not in RECENT_MILLIS:
            return text(self.record.columns.get(MISREAD)) or f".info.time.created is {created}"
        return text(self.record.columns.get(MISREAD))

    @property
    def updated(self) -> float:
        return number(self.row.get("time_updated"))


def has_stand_in_row(row: Json) -> bool:
    """Whether a repair made the row up, as the session's own was lost."""
    return row.get("version") == UNKNOWN_VERSION and str(row.get("slug")).startswith(STAND_IN_SLUG)


def as_new(standings: list[RankedCopy]) -> set[str]:
    """The sources of which the winner has merely lost, or never had, whatever it lacks."""
    primary, *others = standings
    since = 0 if has_stand_in_row(primary.row) else primary.updated
    salvaged = {s.copy.source for s in standings if is_salvaged(s.copy.source)}
    return {s.copy.source for s in others if s.updated >= since} | salvaged


def ranked(stored: Stored) -> list[RankedCopy]:
    """The copies, best first: the one that OpenCode uses now, then the others by age."""
    head = [record for record in stored.records if record.group == HEAD]
    standings = [_judge(c, [r for r in head if r.source == c.source]) for c in stored.copies]
    return sorted(standings, key=_precedence, reverse=True)


def _precedence(standing: RankedCopy) -> tuple[object, ...]:
    record, copy = standing.record, standing.copy
    return (
        record is not None and not standing.is_sanitized,
        copy.live and standing.held,
        not standing.misread,
        standing.updated,
        not copy.imported,
        record is not None and record.kind in (kinds.SESSION, kinds.SESSION_V2),
        copy.live,
        copy.source,
    )


def _judge(copy: Copy, head: list[Record]) -> RankedCopy:
    current = {record.kind: record for record in head if not record.superseded}
    marker = current[kinds.IMPORT].columns if kinds.IMPORT in current else None

    surviving = {kind for kind, record in current.items() if not record.vanished}
    # Newest first, and of the two generations in one file the one that is still there.
    versions = sorted(
        (record for record in reversed(head) if record.kind in kinds.SESSIONS),
        key=lambda r: (r.kind not in surviving, kinds.SESSIONS.index(r.kind)),
    )
    rows = [(record, row) for record in versions if (row := sessions.row_of(record))]
    rows.sort(key=lambda pair: _is_placeholder(pair[1]))
    record, row = rows[0] if rows else (None, {})
    row = fill_blanks(row, [earlier for _, earlier in rows[1:]])

    present = set() if copy.vanished else surviving
    held = usable = not present.isdisjoint(kinds.SESSIONS) and not copy.imported
    if marker is not None and held and kinds.SESSION_V2 not in present:
        usable = False
        held = not sessions.deleted_in_v2(row, marker, kinds.SEQUENCE in present)
        if not held:  # What 2.x added before the user deleted it is still part of it.
            record, row = next(
                ((r, v) for r, v in rows if r.kind == kinds.SESSION_V2), (record, row)
            )
    both = marker is not None and record is not None and record.kind == kinds.SESSION_V2
    imported_at = number(marker.get("time_created")) if marker is not None and both else None
    setbacks = frozenset(r.superseded for r, v in rows if r.superseded and not v.get("revert"))
    return RankedCopy(copy, record, row, held, usable and held, imported_at, setbacks)


def _is_placeholder(row: Json) -> bool:
    """Whether a row was sanitized or made up, so that any real version of it is better."""
    return str(row.get("title")).startswith(REDACTED) or has_stand_in_row(row)


def fill_blanks(row: Json, others: list[Json]) -> Json:
    """Take what a row has lost from other versions of it."""
    for name in ("title", "directory", "slug", "version", "time_created"):
        if not row.get(name) or isinstance(row[name], dict):
            found = next((other[name] for other in others if other.get(name)), None)
            row = row | {name: found} if found else row
    return row

"""Choose the old sessions to take out of OpenCode, and prove that each can come back exactly.

A session and its subagents go or stay together, because OpenCode shows one inside the other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import sha256

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DatabaseFacts,
    read_transaction,
)
from opencode_introspect.apps.opencode.shrink import event_diffs, extra_rows
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.sources.tables import quoted
from opencode_introspect.apps.opencode.writing.backup_copy import session_columns
from opencode_introspect.apps.opencode.writing.bundles import UnfitSessionError, build_bundle
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.archive.store import now
from opencode_introspect.model.records import Stored
from opencode_introspect.support import jsonio, memory
from opencode_introspect.support.json_outline import outline
from opencode_introspect.support.json_values import Json, number

# Why a session stays. Each continues "This leaves 2 sessions in OpenCode".
_FORGOTTEN = "that you told ocin to forget, so the archive has no copy"
_SHARED = "with a public link, which a restored session could not take down"
_WAITING = "with a queued prompt, a job or a schedule"
_NOT_EXACT = "whose archived copy would not restore exactly"
_RELATIVE = "whose parent or subagent stays"

#: Sessions need no restore of these rows: a log, or state that OpenCode makes again by itself.
_NOT_RESTORED = (
    event_diffs.EVENT,
    kinds.SEQUENCE,
    "instruction_state",
    "session_context_epoch",
)
#: The rows that keep a session in OpenCode: their table, a condition, and the reason.
_BLOCKING_ROWS = (
    ("session_share", "true", _SHARED),
    (kinds.SESSION_INPUT, "promoted_seq IS NULL", _WAITING),
    (kinds.SESSION_INBOX, "true", _WAITING),
    ("job", "true", _WAITING),
    ("schedule", "true", _WAITING),
)


class OldSessions:
    """The sessions that were last used before some time, split into those that go and stay."""

    def __init__(self, state: StoreState, before: int | None) -> None:
        """`before` is in Unix milliseconds. With None, no session is old."""
        self._state = state
        #: The sessions that go, each with the session at the top of its family.
        self.going: dict[str, str] = {}
        #: The old sessions that stay, each with the reason.
        self.staying: dict[str, str] = {}
        if before is None:
            return
        roots = _roots(state.database)
        with read_transaction(state.path) as rows:
            last_used = _last_used(rows, state.database)
            recent = {root for each, root in roots.items() if last_used[each] >= before}
            self.going = {each: root for each, root in roots.items() if root not in recent}
            self._keep(dict.fromkeys(state.forgotten, _FORGOTTEN) | _blocked(rows))

    def _keep(self, reasons: dict[str, str]) -> None:
        """Let some sessions stay, with their families."""
        roots = {self.going[each] for each in reasons.keys() & self.going.keys()}
        for session_id, root in list(self.going.items()):
            if root in roots:
                del self.going[session_id]
                self.staying[session_id] = reasons.get(session_id, _RELATIVE)

    def prove(self) -> None:
        """Let each session stay that would not restore exactly. The archive must be up to date."""
        state, failed = self._state, []
        if not self.going:
            return
        archive = state.workspace.storage.archive()
        with read_transaction(state.path) as rows:
            tables = {
                name: columns
                for (name,) in rows.execute(
                    "SELECT name FROM pragma_table_list WHERE type = 'table'"
                )
                if name not in _NOT_RESTORED and (columns := session_columns(rows.connection, name))
            }
            for done, session_id in enumerate(self.going):
                state.workspace.reporter.progress("Proving copies", done, len(self.going))
                stored = _with_short_bodies(archive.stored(session_id))
                if not (stored and _restores_exactly(state, rows, tables, stored)):
                    failed.append(session_id)
        self._keep(dict.fromkeys(failed, _NOT_EXACT))


def _roots(database: DatabaseFacts) -> dict[str, str]:
    """Map each session to its topmost ancestor in the database."""
    roots = {}
    for session_id in database.sessions:
        ancestors = [session_id]
        while (parent := database.sessions[ancestors[-1]].parent_id) in database.sessions:
            if parent in ancestors:
                # Damage made a loop. All of its sessions must get the same root.
                ancestors.append(min(ancestors[ancestors.index(parent) :]))
                break
            ancestors.append(parent)
        roots[session_id] = ancestors[-1]
    return roots


def _last_used(rows: Rows, database: DatabaseFacts) -> dict[str, float]:
    """Find when each session was last used. Not every new message changes the session's row."""
    times = {each: max(row.created, row.updated) for each, row in database.sessions.items()}
    for table in {kinds.MESSAGE, kinds.SESSION_MESSAGE} & {table.name for table in rows.children}:
        sql = f"SELECT session_id, max(time_created) FROM {table} GROUP BY 1"
        for session_id, time in rows.execute(sql):
            times[session_id] = max(times.get(session_id, 0), number(time))
    return times


def _blocked(rows: Rows) -> dict[str, str]:
    """Find the sessions that something else needs, each with the reason. Only ids are read."""
    reasons = {}
    for table, condition, reason in _BLOCKING_ROWS:
        for column in session_columns(rows.connection, table):
            for (session_id,) in rows.execute(f"SELECT {column} FROM {table} WHERE {condition}"):
                reasons[session_id] = reason
    return reasons


def _restores_exactly(
    state: StoreState, rows: Rows, tables: dict[str, list[str]], stored: Stored
) -> bool:
    """Return whether `restore` would write just the rows that the database has of a session.

    `tables` has each table that holds rows of sessions, with its columns that name the session.
    """
    try:
        restored = _restored_rows(state, stored)
        for table, owners in tables.items():
            where = " OR ".join(f"{owner} = ?1" for owner in owners)
            if not _has_exactly(rows, table, where, stored.id, restored[table]):
                return False
        used = f"hash IN (SELECT hash FROM {kinds.BLOB_REF} WHERE session_id = ?1)"
        has_blobs = kinds.BLOB_REF in tables
        return not has_blobs or _has_exactly(
            rows, kinds.BLOB, used, stored.id, restored[kinds.BLOB]
        )
    except (UnfitSessionError, UnicodeDecodeError):
        return False


def _restored_rows(state: StoreState, stored: Stored) -> defaultdict[str, list[Json]]:
    """Return, by table, the rows that `restore` would write once the database lacks the session."""
    schema, source = state.database.schema, state.source_name
    copies = tuple(
        copy._replace(vanished=now()) if copy.source == source else copy for copy in stored.copies
    )
    content = Restorable(stored._replace(copies=copies), with_subtasks=False)
    bundle = build_bundle(content, schema, state.allow_unknown)
    if bundle.needs_conversion or bundle.is_damaged:
        raise UnfitSessionError
    tables = defaultdict(list, {schema.session_table: [bundle.session]})
    for batch in bundle.batches:
        tables[batch.table] += (dict(zip(batch.columns, row, strict=True)) for row in batch.rows)
    tables.update(extra_rows.archived_rows(stored, source, schema))
    return tables


def _has_exactly(rows: Rows, table: str, where: str, session_id: str, wanted: list[Json]) -> bool:
    """Return whether the rows that match a condition are those in `wanted`, in every column."""
    matching = f"FROM {quoted(table)} WHERE {where}"
    if not wanted:  # This reads no value, as an unknown table may hold credentials.
        return not rows.execute(f"SELECT 1 {matching} LIMIT 1", (session_id,))
    found = _read_rows(rows, table, matching, session_id)
    return Counter(found) == Counter(_as_tuples(wanted, rows.columns[table]))


def _read_rows(
    rows: Rows, table: str, matching: str, session_id: str
) -> Iterator[tuple[object, ...]]:
    """Yield the values of some rows, each with its `_short_body`."""
    columns, body = rows.columns[table], extra_rows.BODY_COLUMNS.get(table)
    if body is None:
        cells = ", ".join(map(quoted, columns))
        yield from rows.connection.execute(f"SELECT {cells} {matching}", (session_id,))
        return
    # A query would hold a large body three times. So it gives the row's id in the body's place.
    small_body = f"iif(octet_length({body}) > {memory.SMALL_BYTES}, rowid, CAST({body} AS BLOB))"
    cells = ", ".join(small_body if name == body else quoted(name) for name in columns)
    for values in rows.connection.execute(f"SELECT {cells} {matching}", (session_id,)):
        row = dict(zip(columns, values, strict=True))
        if type(row[body]) is int:
            with closing(rows.connection.blob_open("main", table, body, row[body], False)) as blob:
                row[body] = _short_body(blob.read())
        yield tuple(row.values())


def _with_short_bodies(stored: Stored | None) -> Stored | None:
    if stored is None:
        return None
    return stored._replace(records=[r._replace(body=_short_body(r.body)) for r in stored.records])


def _short_body(body: bytes) -> bytes:
    """Replace a large JSON object by its outline and its digest, which prove as much.

    To parse all of it would take three times its size.
    """
    if len(body) <= memory.SMALL_BYTES or not body.startswith(b"{"):
        return body
    fields = outline(body)
    return jsonio.dumps(fields | {"ocinDigest": sha256(body).hexdigest()}) if fields else body


def _as_tuples(rows: list[Json], columns: list[str]) -> Iterable[tuple[object, ...]]:
    for row in rows:
        values = tuple(map(row.get, columns))
        if any(isinstance(value, dict | list) for value in values):
            raise UnfitSessionError  # The database has bytes where OpenCode writes text.
        yield values

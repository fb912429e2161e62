"""The catalog has one row for each session. Filter it, or find a session in it by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from opencode_introspect.index import conditions, worktrees
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import UNKNOWN_MACHINE, Filters
from opencode_introspect.model.names import short_id
from opencode_introspect.model.paths import project_key
from opencode_introspect.model.times import datetime_or_epoch, datetime_or_none, millis
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database

if TYPE_CHECKING:
    from opencode_introspect.model.session import Session
    from opencode_introspect.model.subagents import SubagentTree

#: SQL for the id to print for the session `s`: the short one, unless another session shares it.
SHOWN_ID = """iif(EXISTS (SELECT 1 FROM sessions o WHERE o.short = s.short AND o.id != s.id),
    s.id, s.short)"""

# The columns that come from a `Session`. All but `short` have the name of its field.
_COLUMNS = (
    "id, short, title, directory, parent_id, created, updated, state, slug, model, agent, "
    "version, resumable, stand_in, extra, app, machine, worktree_of, repository, ended, "
    "open_since, open_todos, is_empty"
)
_COLUMN_NAMES = _COLUMNS.split(", ")
_PARAMETERS = ", ".join("?" * len(_COLUMN_NAMES))
# The SQL for the columns that an update does not simply overwrite. After a worktree is removed,
# only the index may still know its project.
_UPDATED_VALUES = {
    "worktree_of": """coalesce(
        excluded.worktree_of, iif(directory = excluded.directory, worktree_of, NULL))"""
}
_NEWEST_FIRST = "updated DESC"


def put(index: Database, session: Session) -> int:
    """Add or update a session's row, and return its number in the index."""
    new_values = ", ".join(_UPDATED_VALUES.get(name, f"excluded.{name}") for name in _COLUMN_NAMES)
    sql = f"""INSERT INTO sessions ({_COLUMNS}) VALUES ({_PARAMETERS})
        ON CONFLICT (id) DO UPDATE SET ({_COLUMNS}) = ({new_values}) RETURNING number"""
    number = int(index.value(sql, _to_row(session)))
    if session.repository:
        worktrees.group_by_repository(index, session.repository)
    return number


@contextmanager
def temporary_sessions(
    index: Database, sessions: Iterable[Session], active_ids: Iterable[str] = ()
) -> Iterator[None]:
    """Make the catalog's queries read `sessions`, not the indexed ones, inside a `with` block.

    They go into a temporary table that is also named `sessions`. SQLite prefers a temporary table,
    so the queries need no change.

    The sessions in `active_ids` pass the filters `since` and `until`, even if their messages are
    not indexed.
    """
    from opencode_introspect.index.tables import SESSION_COLUMNS

    index.run(
        f"""PRAGMA temp_store = MEMORY;
        CREATE TEMP TABLE sessions ({SESSION_COLUMNS});
        CREATE TEMP TABLE known_active (id TEXT PRIMARY KEY);
        CREATE INDEX temp.temporary_by_short ON sessions (short)"""
    )
    try:
        with index.reading():  # One transaction, which does not lock the file for writing.
            sql = f"INSERT INTO temp.sessions ({_COLUMNS}) VALUES ({_PARAMETERS})"
            index.run_many(sql, map(_to_row, sessions))
            rows = [(session_id,) for session_id in active_ids]
            index.run_many("INSERT INTO temp.known_active VALUES (?)", rows)
        yield
    finally:
        index.run("DROP TABLE temp.sessions; DROP TABLE temp.known_active")


def select(
    index: Database,
    filters: Filters,
    limit: int = 0,
    *,
    also: Condition = conditions.ALWAYS,
    order: str = _NEWEST_FIRST,
) -> list[Session]:
    """List the sessions that pass the filters, by default the last updated first.

    `also` is one more condition on the session `s`, and `order` is SQL.
    """
    return _select(index, conditions.all_of(_passing(index, filters), also), limit, order)


def ids(
    index: Database,
    filters: Filters,
    *,
    also: Condition = conditions.ALWAYS,
    order: str = _NEWEST_FIRST,
) -> list[str]:
    """List the ids of the sessions that `select` would give."""
    where = conditions.all_of(_passing(index, filters), also)
    sql = f"SELECT id FROM sessions s WHERE {where.sql} ORDER BY {order}, id DESC"
    return [session_id for (session_id,) in index.rows(sql, where.values)]


def empty_ids(index: Database, filters: Filters) -> list[str]:
    """List the sessions that `select` leaves out as empty. They can still have model calls."""
    where = conditions.all_of(
        conditions.session_condition(index, filters), conditions.active_sessions(filters)
    )
    sql = f"SELECT id FROM sessions s WHERE s.is_empty AND {where.sql} ORDER BY id"
    return [session_id for (session_id,) in index.rows(sql, where.values)]


def by_ids(index: Database, ids: Iterable[str]) -> dict[str, Session]:
    """Look up sessions by id. Unknown ids are left out."""
    return {session.id: session for session in _select(index, conditions.is_in("id", ids))}


def labels(index: Database, number: int) -> tuple[str, str, str, str]:
    """Return the id, the id to print, the title and the directory of a session, by its number."""
    sql = f"SELECT id, {SHOWN_ID}, title, directory FROM sessions s WHERE number = ?"
    [(session_id, shown_id, title, directory)] = index.rows(sql, (number,))
    return session_id, shown_id, title, directory


def count_by_directory(index: Database, filters: Filters) -> dict[str, int]:
    """Count the sessions that pass the filters in each project, the last updated first."""
    where = _passing(index, filters)
    sql = f"""SELECT project, count(*) FROM sessions s WHERE {where.sql}
        GROUP BY project ORDER BY max(updated) DESC"""
    directory_by_key: dict[str, str] = {}
    counts: dict[str, int] = {}
    for directory, count in index.rows(sql, where.values):
        latest_directory = directory_by_key.setdefault(project_key(directory), directory)
        counts[latest_directory] = counts.get(latest_directory, 0) + count
    return counts


def machines(index: Database) -> list[str]:
    """List the names of the machines that sessions come from."""
    sql = f"SELECT DISTINCT coalesce(machine, '{UNKNOWN_MACHINE}') FROM sessions ORDER BY 1"
    return [name for (name,) in index.rows(sql)]


def app_names(index: Database) -> list[str]:
    """List the names of the apps that have sessions."""
    return [name for (name,) in index.rows("SELECT DISTINCT app FROM sessions ORDER BY 1")]


def problems(index: Database, ids: Iterable[str] | None = None) -> list[str]:
    """List the warnings about records that could not be read, in some sessions or in all."""
    rows = index.rows("SELECT id, message FROM problems JOIN sessions ON number = session")
    wanted = None if ids is None else set(ids)
    return [message for session_id, message in rows if wanted is None or session_id in wanted]


def subagent_tree(index: Database) -> SubagentTree:
    """Load the parent and child links of all sessions."""
    from opencode_introspect.model.subagents import SubagentTree

    # Most sessions have no parent and no subagent, so the query leaves those out.
    # The unary `+` makes SQLite look the parents up by id, instead of scanning the table.
    sql = """SELECT id, parent_id FROM sessions WHERE parent_id NOT NULL
        UNION ALL SELECT id, NULL FROM sessions
        WHERE +parent_id IS NULL
            AND id IN (SELECT parent_id FROM sessions WHERE parent_id NOT NULL)"""
    return SubagentTree(dict(index.rows(sql)))


def family(index: Database, session_id: str) -> list[str]:
    """List a session's id and those of all its subagents. In a loop, use `subagent_tree`."""
    return subagent_tree(index).family(session_id)


def _passing(index: Database, filters: Filters) -> Condition:
    """Return a condition that the session `s` is not empty, and passes all filters."""
    active = conditions.active_sessions(filters)
    # The table `known_active` exists only inside `temporary_sessions`.
    if filters.has_span and index.rows("PRAGMA temp.table_info(known_active)"):
        active = active._replace(sql=f"s.id IN temp.known_active OR {active.sql}")
    has_content = Condition("NOT s.is_empty")
    return conditions.all_of(has_content, conditions.session_condition(index, filters), active)


def _select(
    index: Database, where: Condition, limit: int = 0, order: str = _NEWEST_FIRST
) -> list[Session]:
    from opencode_introspect.model.session import Session

    # The columns are the fields of `Session`, in its order.
    computed = {"short_id": SHOWN_ID, "running": "0"}
    columns = ", ".join(computed.get(name, name) for name in Session._fields)
    sql = f"SELECT {columns} FROM sessions s WHERE {where.sql} ORDER BY {order}, id DESC LIMIT ?"
    decoders: dict[str, Callable[[Any], Any]] = {
        "created": datetime_or_epoch,
        "updated": datetime_or_epoch,
        "resumable": bool,
        "stand_in": bool,
        "running": bool,
        "is_empty": bool,
        "open_since": datetime_or_none,
        "extra": lambda data: jsonio.loads(data) if data else None,
    }
    by_position = [(Session._fields.index(name), decode) for name, decode in decoders.items()]
    sessions = []
    for row in index.rows(sql, (*where.values, limit or -1)):
        values = list(row)
        for position, decode in by_position:
            values[position] = decode(values[position])
        sessions.append(Session._make(values))
    return sessions


def _to_row(session: Session) -> list[Any]:
    """Return a session's values for `_COLUMNS`."""
    fields = session._asdict()
    fields.update(
        short=short_id(session.id),
        created=millis(session.created),
        updated=millis(session.updated),
        open_since=millis(session.open_since) if session.open_since else None,
        worktree_of=worktrees.main_folder(session),
        extra=jsonio.dumps(session.extra) if session.extra else None,
    )
    return [fields[name] for name in _COLUMN_NAMES]

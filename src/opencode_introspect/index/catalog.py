"""The list of sessions: filter it, and find a session in it by name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from opencode_introspect.errors import AmbiguousError, NotFoundError
from opencode_introspect.index import name_filters
from opencode_introspect.model.filters import UNKNOWN_MACHINE, Filters
from opencode_introspect.model.names import short_id
from opencode_introspect.model.paths import project_key
from opencode_introspect.model.times import millis, stored_moment
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database

if TYPE_CHECKING:
    from opencode_introspect.model.session import Session

#: SQL for the id to print for the session `s`: the short one, unless another session shares it.
SHOWN_ID = """iif(EXISTS (SELECT 1 FROM sessions o WHERE o.short = s.short AND o.id != s.id),
    s.id, s.short)"""

_DESCRIBED = (
    "id, short, title, directory, parent_id, created, updated, state, slug, model, agent, "
    "version, resumable, stand_in, extra, app, machine"
)
_PLACES = ", ".join("?" * len(_DESCRIBED.split(",")))
_SELECT = f"""SELECT id, title, directory, parent_id, created, updated, state, {SHOWN_ID}, slug,
    model, agent, version, resumable, stand_in, turns, messages, cost, extra, app, machine
    FROM sessions s"""
_NEWEST_FIRST = "ORDER BY updated DESC, id DESC"
_MOST_CANDIDATES_SHOWN = 6
#: SQL for a list of values, which come as one parameter that `listed` makes.
LISTED = "(SELECT value FROM json_each(?))"


def _described(s: Session) -> tuple[Any, ...]:
    return (
        *(s.id, short_id(s.id), s.title, s.directory, s.parent_id),
        *(millis(s.created), millis(s.updated), s.state, s.slug, s.model, s.agent, s.version),
        *(s.resumable, s.stand_in, jsonio.dumps(s.extra) if s.extra else None),
        s.app,
        s.machine,
    )


def put(index: Database, session: Session) -> int:
    """Add or update a session's description, and return its number in the index."""
    fresh = ", ".join(f"excluded.{name}" for name in _DESCRIBED.split(", "))
    sql = f"""INSERT INTO sessions ({_DESCRIBED}) VALUES ({_PLACES})
        ON CONFLICT (id) DO UPDATE SET ({_DESCRIBED}) = ({fresh}) RETURNING number"""
    return int(index.value(sql, _described(session)))


@contextmanager
def overlaid(index: Database, seen: Iterable[Session]) -> Iterator[None]:
    """Have the catalog show these sessions for a while.

    A temporary table of the same name hides the real one, so that the same queries serve both.
    """
    from opencode_introspect.index.tables import SESSION_COLUMNS

    index.run(
        f"""PRAGMA temp_store = MEMORY;
        CREATE TEMP TABLE sessions ({SESSION_COLUMNS});
        CREATE INDEX temp.overlay_by_short ON sessions (short)"""
    )
    try:
        with index.reading():
            sql = f"INSERT INTO temp.sessions ({_DESCRIBED}) VALUES ({_PLACES})"
            index.run_many(sql, map(_described, seen))
        yield
    finally:
        index.run("DROP TABLE temp.sessions")


def listed(values: Iterable[str | int]) -> str:
    """The parameter for `LISTED`."""
    return jsonio.dumps(list(values)).decode()


def conditions(index: Database, filters: Filters) -> tuple[str, list[Any]]:
    """SQL that holds for the sessions `s` that pass all filters but those of time."""
    tests, values = ["1"], []
    voice = "EXISTS (SELECT 1 FROM voices v WHERE v.session = s.number AND {})"
    wanted_directories = listed(_directories(index, filters)) if filters.has_place else None
    wanted_models = listed(models(index, filters.model)) if filters.model else None
    for value, test in (
        (filters.session_id, "s.id = ?"),
        (filters.excluded_id, "s.id != ?"),
        (wanted_directories, f"s.directory IN {LISTED}"),
        (wanted_models, voice.format(f"v.model IN {LISTED}")),
        (filters.agent, voice.format("lower(v.agent) = lower(?)")),
        (filters.machine, f"lower(coalesce(s.machine, '{UNKNOWN_MACHINE}')) = lower(?)"),
    ):
        if value:
            tests.append(test)
            values.append(value.encode(errors="replace").decode())
    return " AND ".join(tests), values


def _directories(index: Database, filters: Filters) -> list[str]:
    known = [name for (name,) in index.rows("SELECT DISTINCT directory FROM sessions")]
    return name_filters.directories(filters, known)


def models(index: Database, text: str) -> list[str]:
    """The models that the text of a filter means."""
    known = [name for (name,) in index.rows("SELECT DISTINCT model FROM voices")]
    return name_filters.models(text, known)


def during(filters: Filters, first: str, last: str) -> str:
    """SQL that holds if the span between two columns of milliseconds meets the filters' span."""
    since = "1" if filters.since is None else f"{last} >= {filters.since:d}"
    return since if filters.until is None else f"{since} AND {first} < {filters.until:d}"


def _sessions(rows: Iterable[Any]) -> list[Session]:
    from opencode_introspect.model.session import Session

    found = []
    for row in rows:
        *named, created, updated = row[:6]
        state, shown, slug, model, agent, version, resumable, stand_in, *size = row[6:-3]
        extra, app, machine = row[-3:]
        fields = (
            *(*named, stored_moment(created), stored_moment(updated), state, shown, slug),
            *(model, agent, version, bool(resumable), bool(stand_in), *size),
            jsonio.loads(extra) if extra else None,
            app,
            machine,
        )
        found.append(Session._make(fields))
    return found


def _chosen(index: Database, filters: Filters) -> tuple[str, list[Any]]:
    where, values = conditions(index, filters)
    if filters.has_span:
        where += f" AND ({_active(filters)})"
    return f"WHERE {where}", values


def _active(filters: Filters) -> str:
    """SQL that holds for the sessions `s` with a message in the span, as `usage` counts them.

    A session with no message of its own goes by when it was created or updated. The messages are
    looked up by session id, since an overlay has other numbers.
    """
    from opencode_introspect.usage.indexing import COPY_COUNTS

    def within(time: str) -> str:
        return f"({during(filters, time, time)})"

    working = f"""SELECT session FROM activity WHERE {during(filters, "first", "last")} AND (
            {within("first")}
            OR EXISTS (SELECT 1 FROM json_each(offsets) WHERE {within("first + value")}))
        UNION SELECT session FROM spending c
        WHERE c.copied AND {within("c.first")} AND {COPY_COUNTS}"""
    is_empty = """NOT EXISTS (
        SELECT 1 FROM main.sessions m JOIN activity ON session = m.number WHERE m.id = s.id)"""
    return f"""s.id IN (SELECT id FROM main.sessions WHERE number IN ({working}))
        OR (({within("s.created")} OR {within("s.updated")}) AND {is_empty})"""


def select(index: Database, filters: Filters, limit: int = 0) -> list[Session]:
    """The sessions that pass the filters, last updated first."""
    where, values = _chosen(index, filters)
    sql = f"{_SELECT} {where} {_NEWEST_FIRST} LIMIT ?"
    return _sessions(index.rows(sql, (*values, limit or -1)))


def ids(index: Database, filters: Filters) -> list[str]:
    """The ids of what `select` gives."""
    where, values = _chosen(index, filters)
    sql = f"SELECT id FROM sessions s {where} {_NEWEST_FIRST}"
    return [id_ for (id_,) in index.rows(sql, values)]


def directories(index: Database, filters: Filters) -> dict[str, int]:
    """How many of those sessions each directory has, last updated first."""
    where, values = _chosen(index, filters)
    sql = (
        f"SELECT directory, count(*) FROM sessions s {where} GROUP BY 1 ORDER BY max(updated) DESC"
    )
    spellings: dict[str, str] = {}
    counts: dict[str, int] = {}
    for directory, count in index.rows(sql, values):
        latest_spelling = spellings.setdefault(project_key(directory), directory)
        counts[latest_spelling] = counts.get(latest_spelling, 0) + count
    return counts


def maybe_active(sessions: Iterable[Session], filters: Filters) -> list[str]:
    """The ids of the sessions whose messages must be read to tell if they are in the span.

    A session's own times rule none out: a reply need not update it, and may come at any time.
    """
    return [session.id for session in sessions] if filters.has_span else []


def machines(index: Database) -> list[str]:
    sql = f"SELECT DISTINCT coalesce(machine, '{UNKNOWN_MACHINE}') FROM sessions ORDER BY 1"
    return [name for (name,) in index.rows(sql)]


def by_ids(index: Database, ids: Iterable[str]) -> dict[str, Session]:
    rows = index.rows(f"{_SELECT} WHERE id IN {LISTED}", (listed(ids),))
    return {session.id: session for session in _sessions(rows)}


def problems(index: Database, ids: Iterable[str] | None = None) -> list[str]:
    """What could not be read of all sessions, or of some."""
    rows = index.rows("SELECT id, message FROM problems JOIN sessions ON number = session")
    wanted = None if ids is None else set(ids)
    return [message for id_, message in rows if wanted is None or id_ in wanted]


def family(index: Database, session_id: str) -> list[str]:
    """A session's id, and those of its subagents at any depth."""
    sql = """WITH RECURSIVE family(id) AS (
            SELECT ? UNION SELECT s.id FROM sessions s JOIN family f ON s.parent_id = f.id)
        SELECT id FROM family"""
    return [id_ for (id_,) in index.rows(sql, (session_id,))]


def resolve(index: Database, name: str, filters: Filters) -> str:
    """The id of the session that a name means. `latest` is the latest that passes `filters`."""
    name = name.encode(errors="replace").decode()
    if name == "latest":
        if latest := select(index, filters, 1):
            return latest[0].id
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    for test in ("id = ?", "short = ?", "slug = ?", "instr(id, ?)") if name else ():
        found = index.rows(f"{_SELECT} WHERE {test} {_NEWEST_FIRST}", (name,))
        if len(found) == 1:
            return str(found[0][0])
        if found:
            shown = _sessions(found[:_MOST_CANDIDATES_SHOWN])
            lines = "".join(f"\n  {session.short_id}  {session.title[:60]}" for session in shown)
            raise AmbiguousError(
                f"{name!r} is ambiguous: it fits {len(found)} sessions. Name one by its id:{lines}"
            )
    raise NotFoundError(
        f"No session is named {name!r}. Find its id with `ocin list` or `ocin search TEXT`. "
        "If it was deleted before ocin saw it, close OpenCode and run `ocin salvage`."
    )

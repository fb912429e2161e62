"""Which sessions read or changed which files."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from heapq import heappush, heappushpop
from typing import NamedTuple

from opencode_introspect.files import indexing
from opencode_introspect.files.event_details import Lookups
from opencode_introspect.files.indexing import FileRow
from opencode_introspect.files.path_filter import Reading, readings
from opencode_introspect.files.results import FileEvent
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.moves import moved
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Move, Transcript
from opencode_introspect.model.times import stored_moment
from opencode_introspect.support.database import Database
from opencode_introspect.usage import sql_filters
from opencode_introspect.usage.reconcile import settled
from opencode_introspect.workspace.workspace import Workspace


class IndexedEvent(NamedTuple):
    touch: FileRow
    #: The number of its session in the index.
    session: int
    #: The column `commands` of its row.
    commands: bytes


class FileQuery(NamedTuple):
    path: str | None
    #: A relative path does not start at the working directory.
    anywhere: bool
    filters: Filters
    #: Leave out reads.
    changed: bool
    diff: bool
    limit: int


def file_events(
    workspace: Workspace,
    path: str | None,
    options: FilterOptions,
    *,
    changed: bool,
    diff: bool,
    anywhere: bool,
    limit: int,
) -> list[FileEvent]:
    """List what sessions did to the files at a path, the newest first."""
    question = FileQuery(
        path=path,
        anywhere=anywhere,
        filters=workspace.filters(**options),
        changed=changed,
        diff=diff,
        limit=checked_limit(limit),
    )
    workspace.refresh()
    index = workspace.index
    meanings: Sequence[Reading | None] = [None]
    if question.path is not None:
        meanings = readings(question.path, anywhere=question.anywhere)
    with index.unpacking(), settled(index, estimates=False):
        answers = (_newest(index, question, wanted) for wanted in meanings)
        found = next(filter(None, answers), [])
        listed = _described(index, found)
        undoing = {number for (number,) in index.rows("SELECT session FROM undoing")}
        _note_skipped(workspace, question.filters)

    # Only a whole session has the diffs, and tells what was undone.
    to_read = defaultdict(list)
    for n, (touch, session, _) in enumerate(found):
        if (question.diff and touch.action != "read") or touch.gone or session in undoing:
            to_read[listed[n].session_id].append(n)
    for done, (session_id, places) in enumerate(to_read.items()):
        workspace.reporter.progress("Reading sessions", done, len(to_read))
        details = _details(workspace.transcript(session_id))
        for n in places:
            touch = found[n].touch
            reverted, change = details.get((listed[n].message_id, touch.number), (False, ""))
            shown = change if question.diff and touch.action != "read" else None
            listed[n] = listed[n]._replace(reverted=reverted, diff=shown)
    return listed


def _rows_in(index: Database, filters: Filters) -> sql_filters.Test:
    where, values = sql_filters.sessions(index, filters)
    return f"{catalog.during(filters, 'oldest', 'newest')} AND {where}", values


def _newest(index: Database, question: FileQuery, wanted: Reading | None) -> list[IndexedEvent]:
    where, values = _rows_in(index, question.filters)
    if wanted and wanted.last_name:
        where += " AND (instr(names, ?) OR session IN (SELECT session FROM moves))"
        values.append(indexing.name_hash(wanted.last_name))
    sql = f"""SELECT session, oldest, newest, coalesce(commands, x''), touches FROM touches
        WHERE {where} AND touches NOT NULL ORDER BY newest DESC"""
    model = question.filters.model
    models = catalog.models(index, model) if model else None
    moves = _moves(index)
    best: list[IndexedEvent] = []
    with closing(index.stream(sql, values)) as rows:
        for session, oldest, newest, commands, data in rows:
            if 0 < question.limit == len(best) and newest < best[0].touch.time:
                break
            for touch in indexing.touches_in(oldest, data):
                if wanted and not wanted.has(touch.path):
                    now = moved(touch.path, moves[session]) if session in moves else None
                    if not (now and wanted.has(now)):
                        continue
                    touch = touch._replace(path=now)
                if _passes(touch, question, models) and (
                    not touch.copied or _counts(index, session, touch)
                ):
                    keep = heappushpop if 0 < question.limit == len(best) else heappush
                    keep(best, IndexedEvent(touch, session, commands))
    return sorted(best, reverse=True)


def _moves(index: Database) -> dict[int, list[Move]]:
    """The moves of each session that has any."""
    moves: dict[int, list[Move]] = {}
    sql = "SELECT DISTINCT session, old, new FROM moves ORDER BY old, new"
    for session, old, new in index.rows(sql):
        moves.setdefault(session, []).append(Move(old, new))
    return moves


def _passes(touch: FileRow, question: FileQuery, models: list[str] | None) -> bool:
    filters = question.filters
    return (
        not (question.changed and touch.action == "read")
        and filters.covers(touch.time)
        and (models is None or touch.model in models)
        and (not filters.agent or filters.agent.lower() == touch.agent.lower())
    )


def _counts(index: Database, session: int, touch: FileRow) -> bool:
    """A fork did not do what it copied, but it stands in for an original that is lost."""
    sql = """SELECT max(counted) FROM spending INDEXED BY spending_copies
        WHERE copied AND first = ? AND session = ?"""
    return bool(index.value(sql, (touch.time, session)))


def _described(index: Database, found: list[IndexedEvent]) -> list[FileEvent]:
    """A session at a time, so that only one's texts are in memory."""
    places = defaultdict(list)
    for n, item in enumerate(found):
        places[item.session].append(n)
    described = {}
    sql = f"SELECT id, {catalog.SHOWN_ID}, title, directory FROM sessions s WHERE number = ?"
    for session, own in places.items():
        [(session_id, short_id, title, directory)] = index.rows(sql, (session,))
        lookups = Lookups(index, session)
        for n in own:
            touch, _, commands = found[n]
            message_id = lookups.message_id(touch)
            described[n] = FileEvent(
                path=touch.path,
                session_id=session_id,
                message_id=message_id,
                action=touch.action,
                time=stored_moment(touch.time),
                tool=touch.tool,
                handle=handle(short_id, message_id),
                title=title,
                directory=directory,
                prompt=lookups.prompt(touch),
                added=touch.added,
                removed=touch.removed,
                inferred=bool(touch.command),
                command=indexing.command_of(touch, commands) if touch.command else None,
            )
    return [described[n] for n in range(len(found))]


def _details(transcript: Transcript) -> dict[tuple[str, int], tuple[bool, str]]:
    """Whether each action was undone, and its diff."""
    return {
        (message.id, n): (message.reverted or part.reverted, file.diff)
        for message in transcript.messages
        for n, (part, file) in enumerate(
            indexing.file_actions(message, transcript.session.directory)
        )
    }


def _note_skipped(workspace: Workspace, filters: Filters) -> None:
    where, values = _rows_in(workspace.index, filters)
    if skipped := workspace.index.value(f"SELECT sum(skipped) FROM touches WHERE {where}", values):
        workspace.reporter.warn(
            f"Skipped {skipped:,} tool call{'s' * (skipped > 1)} whose path or patch is missing or "
            "malformed."
        )

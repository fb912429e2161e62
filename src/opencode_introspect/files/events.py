"""List what sessions did to files."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from heapq import heappush, heappushpop
from typing import NamedTuple

from opencode_introspect.files import path_filter, stored_actions
from opencode_introspect.files.path_filter import PathFilter
from opencode_introspect.files.results import FileEvent
from opencode_introspect.files.stored_actions import StoredAction
from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.moves import path_after_moves
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Move, Transcript
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.prompts.lookup import SessionPrompts
from opencode_introspect.support import words
from opencode_introspect.support.database import Database
from opencode_introspect.support.surrogates import replace_surrogates
from opencode_introspect.usage import call_filters
from opencode_introspect.usage.reconcile import reconciled_transaction
from opencode_introspect.workspace.workspace import Workspace


class _Match(NamedTuple):
    """An action that passes the filters. These sort by time."""

    stored: StoredAction
    #: The number of its session in the index.
    session: int
    #: The column `commands` of its row.
    commands: bytes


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
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh(filters)
    index = workspace.index
    candidate_filters: Sequence[PathFilter | None] = [None]
    if path is not None:
        candidate_filters = path_filter.candidate_filters(path, anywhere=anywhere)
    with index.decompressing(), reconciled_transaction(index):
        for candidate_filter in candidate_filters:
            if matches := _find_newest(
                index, candidate_filter, filters, changed=changed, limit=limit
            ):
                break
        events = _to_events(index, matches)
        pending_undos = {number for (number,) in index.rows("SELECT session FROM pending_undos")}
        _warn_of_skipped_calls(workspace, filters)

    # The index has no diffs and cannot always tell what was undone, so those need the transcript.
    to_read = defaultdict(list)
    for n, (stored, session, _) in enumerate(matches):
        needs_diff = diff and stored.action != "read"
        if needs_diff or stored.gone or session in pending_undos:
            to_read[events[n].session_id].append((n, stored, needs_diff))
    for done, (session_id, wanted) in enumerate(to_read.items()):
        workspace.reporter.progress("Reading sessions", done, len(to_read))
        details = _undone_and_diffs(workspace.transcript(session_id))
        for n, stored, needs_diff in wanted:
            reverted, change = details.get((stored.message_id, stored.position), (False, ""))
            events[n] = events[n]._replace(reverted=reverted, diff=change if needs_diff else None)
    return events


def _row_condition(index: Database, filters: Filters) -> Condition:
    """Return an SQL condition that selects rows of `file_actions` by session and time."""
    return conditions.all_of(
        conditions.overlaps(filters, "oldest", "newest"),
        call_filters.session_condition(index, filters),
    )


def _find_newest(
    index: Database, path: PathFilter | None, filters: Filters, *, changed: bool, limit: int
) -> list[_Match]:
    """Find the newest actions that pass the filters. With `changed`, reads are left out."""
    where = _row_condition(index, filters)
    if path and path.last_name:
        # The row of a moved session has the names of the old folder.
        may_have_name = "instr(names, ?) OR session IN (SELECT session FROM moves)"
        name_hash = stored_actions.name_hash(path.last_name)
        where = conditions.all_of(where, Condition(may_have_name, (name_hash,)))
    sql = f"""SELECT session, oldest, newest, coalesce(commands, x''), actions FROM file_actions
        WHERE {where.sql} AND actions NOT NULL ORDER BY newest DESC"""
    moves = _moves_by_session(index)
    model_and_agent = conditions.all_of(*conditions.model_and_agent(index, filters))

    @cache
    def is_wanted_caller(model: str, agent: str) -> bool:
        test = f"SELECT {model_and_agent.sql} FROM (SELECT ? AS model, ? AS agent)"
        names = (replace_surrogates(model), replace_surrogates(agent))
        return bool(index.value(test, (*model_and_agent.values, *names)))

    heap: list[_Match] = []  # The oldest match is first.
    with closing(index.stream(sql, where.values)) as rows:
        for session, oldest, newest, commands, actions in rows:
            if limit and len(heap) == limit and newest < heap[0].stored.time:
                break
            for stored in stored_actions.decode_actions(oldest, actions):
                if path and not path.matches(stored.path):
                    new_path = (
                        path_after_moves(stored.path, moves[session]) if session in moves else None
                    )
                    if not (new_path and path.matches(new_path)):
                        continue
                    stored = stored._replace(path=new_path)
                if (
                    (changed and stored.action == "read")
                    or not filters.covers(stored.time)
                    or not is_wanted_caller(stored.model, stored.agent)
                    or (stored.copied and not _is_counted_copy(index, session, stored))
                ):
                    continue
                if limit and len(heap) == limit:
                    heappushpop(heap, _Match(stored, session, commands))
                else:
                    heappush(heap, _Match(stored, session, commands))
    return sorted(heap, reverse=True)


def _moves_by_session(index: Database) -> dict[int, list[Move]]:
    moves: dict[int, list[Move]] = {}
    sql = "SELECT DISTINCT session, old, new FROM moves ORDER BY old, new"
    for session, old, new in index.rows(sql):
        moves.setdefault(session, []).append(Move(old, new))
    return moves


def _is_counted_copy(index: Database, session: int, stored: StoredAction) -> bool:
    """Whether to list an action that a fork copied. As in `usage`, only if the original is lost."""
    sql = """SELECT max(counted) FROM model_calls INDEXED BY copied_model_calls
        WHERE copied AND first = ? AND session = ?"""
    return bool(index.value(sql, (stored.time, session)))


def _to_events(index: Database, matches: list[_Match]) -> list[FileEvent]:
    """Add the session's details, the prompt and the command to each match."""
    by_session = defaultdict(list)
    for n, match in enumerate(matches):
        by_session[match.session].append((n, match))
    events = {}
    for session, session_matches in by_session.items():
        session_id, short_id, title, directory = catalog.labels(index, session)
        prompts = SessionPrompts(index, session)
        for n, (stored, _, commands) in session_matches:
            events[n] = FileEvent(
                path=stored.path,
                session_id=session_id,
                message_id=stored.message_id,
                action=stored.action,
                time=datetime_or_epoch(stored.time),
                tool=stored.tool,
                handle=handle(short_id, stored.message_id),
                title=title,
                directory=directory,
                prompt=prompts.answered_at(stored.time),
                added=stored.added,
                removed=stored.removed,
                inferred=bool(stored.command),
                reverted=stored.reverted,
                command=stored_actions.decode_command(stored, commands) if stored.command else None,
            )
    return [events[n] for n in range(len(matches))]


def _undone_and_diffs(transcript: Transcript) -> dict[tuple[str, int], tuple[bool, str]]:
    """Return whether each action was undone, and its diff, by its message's id and its position."""
    details = {}
    for message in transcript.messages:
        actions = stored_actions.actions_of(message, transcript.session.directory)
        for position, (part, file) in enumerate(actions):
            details[message.id, position] = (message.reverted or part.reverted, file.diff)
    return details


def _warn_of_skipped_calls(workspace: Workspace, filters: Filters) -> None:
    where = _row_condition(workspace.index, filters)
    sql = f"SELECT sum(skipped) FROM file_actions WHERE {where.sql}"
    if skipped := workspace.index.value(sql, where.values):
        workspace.reporter.warn(
            f"Skipped {words.count(skipped, 'tool call')} whose path or patch is missing or "
            "malformed."
        )

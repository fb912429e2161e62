"""Summarize many sessions. The index keeps each summary until the session or a subagent changes."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.model.subagents import SubagentTree
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace

_ROWS_PER_TRANSACTION = 200


class SummaryKind(NamedTuple):
    name: str
    #: Summaries of another version are computed again.
    version: int
    #: Takes a session and its subagents, and returns the session's id and its summary as JSON. It
    #: may run in a worker process.
    summarize: Callable[[list[Packed]], tuple[str, bytes]]


def summaries(workspace: Workspace, kind: SummaryKind, ids: Sequence[str]) -> dict[str, Any]:
    """Return the summary of each of these sessions that is indexed. Compute the outdated ones."""
    return summaries_within(workspace, kind, ids, math.inf)[0]


def summaries_within(
    workspace: Workspace, kind: SummaryKind, ids: Sequence[str], seconds: float
) -> tuple[dict[str, Any], int]:
    """Like `summaries`, but stop computing after some time. Also return how many are left."""
    index = workspace.index
    rows = index.rows("SELECT id, parent_id, token FROM sessions ORDER BY id")
    tree = SubagentTree({session_id: parent_id for session_id, parent_id, _ in rows})
    tokens = {session_id: token for session_id, _, token in rows}
    keys = {
        session_id: f"{kind.version} {[tokens[member] for member in tree.family(session_id)]}"
        for session_id in ids
        if session_id in tokens
    }
    sql = """SELECT id, key, data FROM reviews JOIN sessions ON number = session
        WHERE kind = ? AND id IN (SELECT value FROM json_each(?))"""
    stored = index.rows(sql, (kind.name, jsonio.dumps(list(keys)).decode()))
    encoded = {session_id: data for session_id, key, data in stored if key == keys[session_id]}
    stale = [session_id for session_id in keys if session_id not in encoded]
    new_rows, left, deadline = [], 0, math.inf
    with closing(_summarize_all(workspace, kind, tree, stale)) as computed:
        for done, (session_id, data) in enumerate(computed, 1):
            encoded[session_id] = data
            new_rows.append((kind.name, keys[session_id], data, session_id))
            workspace.reporter.progress("Reviewing", done, len(stale))
            if len(new_rows) == _ROWS_PER_TRANSACTION:
                _store(workspace, new_rows)
                new_rows = []
            # The time counts from the first result, or starting the workers could use it all up.
            deadline = min(deadline, time.monotonic() + seconds)
            if time.monotonic() >= deadline:
                left = len(stale) - done
                break
    _store(workspace, new_rows)
    return {key: jsonio.loads(encoded[key]) for key in keys if key in encoded}, left


def _store(workspace: Workspace, rows: list[tuple[str, str, bytes, str]]) -> None:
    if not rows:
        return
    # Selecting by id stores nothing for a session that was forgotten in the meantime.
    sql = """INSERT OR REPLACE INTO reviews (session, kind, key, data)
        SELECT number, ?, ?, ? FROM sessions WHERE id = ?"""
    with workspace.index.writing():
        workspace.index.run_many(sql, rows)


def _summarize_all(
    workspace: Workspace, kind: SummaryKind, tree: SubagentTree, ids: list[str]
) -> Generator[tuple[str, bytes], None, None]:
    """Summarize sessions in batches, and yield the id and the encoded summary of each."""
    if not ids:
        return
    archive = workspace.archive
    size = archive.size(member for session_id in ids for member in tree.family(session_id))

    def jobs() -> Iterator[tuple[list[Packed], int]]:
        for session_id in ids:
            family = [
                packed for member in tree.family(session_id) if (packed := archive.packed(member))
            ]
            if family and family[0].id == session_id:
                yield family, sum(packed.size for packed in family)

    with closing(in_batches(archive, kind.summarize, jobs(), size)) as batches:
        for results in batches:
            yield from results

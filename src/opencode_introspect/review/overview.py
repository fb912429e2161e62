"""Review many sessions. The index keeps each result until the session or a subagent changes."""

from collections.abc import Iterator, Sequence

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.model.subagents import SubagentTree
from opencode_introspect.review.results import (
    Finding,
    Flagged,
    Overview,
    ReviewMark,
    worst_first_key,
)
from opencode_introspect.review.session_summary import Summary, rates, summarize
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

#: Raise this when a rule, a runner, a marker or a finding's wording changes. The summaries in
#: the index are then computed again.
RULES_VERSION = 8

_ROWS_PER_TRANSACTION = 200


def overview(workspace: Workspace, options: FilterOptions, limit: int) -> Overview:
    """Review the sessions that match some filters, and list the worst `limit` of them."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh()
    sessions = _IndexedSessions(workspace.index)
    roots = [sessions.tree.root(session_id) for session_id in catalog.ids(workspace.index, filters)]
    summaries = _summaries(workspace, sessions, list(dict.fromkeys(roots)))
    marks = _marks(summaries)

    def worst_first(session_id: str) -> tuple[int, int, int]:
        severity, code, _ = worst_first_key(marks[session_id].worst)
        return severity, code, -sum(marks[session_id].counts.values())

    ranked = sorted(marks, key=worst_first)[: limit or None]
    by_id = catalog.by_ids(workspace.index, ranked)
    return Overview(
        reviewed=len(summaries),
        flagged=len(marks),
        sessions=tuple(
            Flagged(by_id[session_id], marks[session_id])
            for session_id in ranked
            if session_id in by_id
        ),
        models=rates(summaries.values(), "model"),
        agents=rates(summaries.values(), "agent"),
    )


def review_marks(workspace: Workspace, session_ids: Sequence[str]) -> dict[str, ReviewMark]:
    """Return a mark for each of these sessions that has an error or a warning."""
    if not workspace.is_fresh():
        with workspace.fresh_catalog() as index:
            tree = catalog.subagent_tree(index)
        workspace.refresh_sessions([member for root in session_ids for member in tree.family(root)])
    sessions = _IndexedSessions(workspace.index)
    known = [
        session_id for session_id in dict.fromkeys(session_ids) if session_id in sessions.numbers
    ]
    return _marks(_summaries(workspace, sessions, known))


class _IndexedSessions:
    """The sessions in the index: their row numbers, tokens and subagents."""

    def __init__(self, index: Database) -> None:
        rows = index.rows("SELECT id, number, parent_id, token FROM sessions ORDER BY id")
        self.numbers = {session_id: number for session_id, number, _, _ in rows}
        self.tree = SubagentTree({session_id: parent_id for session_id, _, parent_id, _ in rows})
        self._tokens = {session_id: token for session_id, _, _, token in rows}

    def cache_key(self, session_id: str) -> str:
        """Return a key that changes when the rules, the session or one of its subagents change."""
        tokens = [self._tokens[member] for member in self.tree.family(session_id)]
        return f"{RULES_VERSION} {tokens}"


def _summaries(
    workspace: Workspace, sessions: _IndexedSessions, ids: list[str]
) -> dict[str, Summary]:
    """Read the sessions' summaries from the index. Compute and store those that are out of date."""
    sql = "SELECT session, key, data FROM reviews WHERE session IN (SELECT value FROM json_each(?))"
    numbers = jsonio.dumps([sessions.numbers[session_id] for session_id in ids]).decode()
    stored = {(number, key): data for number, key, data in workspace.index.rows(sql, (numbers,))}
    encoded = {
        session_id: stored.get((sessions.numbers[session_id], sessions.cache_key(session_id)))
        for session_id in ids
    }
    stale = [session_id for session_id, data in encoded.items() if data is None]
    rows = []
    for done, (session_id, data) in enumerate(_summarize_all(workspace, sessions.tree, stale), 1):
        encoded[session_id] = data
        rows.append((sessions.cache_key(session_id), data, session_id))
        workspace.reporter.progress("Reviewing", done, len(stale))
        if len(rows) == _ROWS_PER_TRANSACTION:
            _store(workspace, rows)
            rows = []
    _store(workspace, rows)
    return {session_id: jsonio.loads(data) for session_id, data in encoded.items() if data}


def _store(workspace: Workspace, rows: list[tuple[str, bytes, str]]) -> None:
    if not rows:
        return
    # Selecting by id stores nothing for a session that was forgotten in the meantime.
    sql = """INSERT OR REPLACE INTO reviews (session, key, data)
        SELECT number, ?, ? FROM sessions WHERE id = ?"""
    with workspace.index.writing():
        workspace.index.run_many(sql, rows)


def _summarize_all(
    workspace: Workspace, tree: SubagentTree, ids: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Review sessions in batches, and yield the id and the encoded summary of each."""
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

    for results in in_batches(archive, summarize, jobs(), size):
        yield from results


def _marks(summaries: dict[str, Summary]) -> dict[str, ReviewMark]:
    marks = {}
    for session_id, summary in summaries.items():
        if summary["worst"]:
            worst = Finding(*summary["worst"])
            marks[session_id] = ReviewMark(worst.severity, summary["counts"], worst)
    return marks

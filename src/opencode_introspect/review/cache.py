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

_SECONDS_BETWEEN_SAVES = 0.4


class SummaryKind(NamedTuple):
    name: str
    #: Summaries of another version are computed again.
    version: int
    #: Takes a session and its subagents, and returns the session's id and its summary as JSON. It
    #: may run in a worker process.
    summarize: Callable[[list[Packed]], tuple[str, bytes]]


class SessionSummaries:
    """The summaries of some sessions. It starts with those that the index has."""

    def __init__(self, workspace: Workspace, kind: SummaryKind, ids: Sequence[str]) -> None:
        """Sessions that are not indexed are left out."""
        self._workspace, self._kind = workspace, kind
        rows = workspace.index.rows("SELECT id, parent_id, token FROM sessions ORDER BY id")
        self._tree = SubagentTree({session_id: parent_id for session_id, parent_id, _ in rows})
        tokens = {session_id: token for session_id, _, token in rows}
        #: A stored summary is valid while it has this key.
        self._keys = {
            id_: f"{kind.version} {[tokens[member] for member in self._tree.family(id_)]}"
            for id_ in ids
            if id_ in tokens
        }
        sql = """SELECT id, key, data FROM reviews JOIN sessions ON number = session
            WHERE kind = ? AND id IN (SELECT value FROM json_each(?))"""
        stored = workspace.index.rows(sql, (kind.name, jsonio.dumps(list(self._keys)).decode()))
        self._by_id = {
            id_: jsonio.loads(data) for id_, key, data in stored if key == self._keys[id_]
        }
        #: How many are still to compute.
        self.waiting = len(self._keys) - len(self._by_id)

    def ready(self) -> dict[str, Any]:
        """Return the summaries so far, in the order of the ids."""
        return {id_: self._by_id[id_] for id_ in self._keys if id_ in self._by_id}

    def compute(
        self, *, seconds: float = math.inf, on_partial: Callable[[], None] | None = None
    ) -> None:
        """Compute and store the missing summaries, but stop after about `seconds`.

        `on_partial` is called every so often until all are ready.
        """
        workspace = self._workspace
        missing = [session_id for session_id in self._keys if session_id not in self._by_id]
        unsaved = []
        deadline, next_save = math.inf, time.monotonic() + _SECONDS_BETWEEN_SAVES
        with closing(_summarize_all(workspace, self._kind, self._tree, missing)) as computed:
            for done, (session_id, data) in enumerate(computed, 1):
                self._by_id[session_id] = jsonio.loads(data)
                self.waiting -= 1
                unsaved.append((self._kind.name, self._keys[session_id], data, session_id))
                workspace.reporter.progress("Reviewing", done, len(missing))
                now = time.monotonic()
                # The time counts from the first result, or starting the workers could use it up.
                deadline = min(deadline, now + seconds)
                if now >= deadline:
                    break
                if now >= next_save and self.waiting:
                    _store(workspace, unsaved)
                    unsaved, next_save = [], now + _SECONDS_BETWEEN_SAVES
                    if on_partial:
                        on_partial()
            else:
                self.waiting = 0  # Any others were forgotten in the meantime.
        _store(workspace, unsaved)


def summaries(workspace: Workspace, kind: SummaryKind, ids: Sequence[str]) -> dict[str, Any]:
    """Return the summary of each of these sessions that is indexed. Compute the outdated ones."""
    found = SessionSummaries(workspace, kind, ids)
    found.compute()
    return found.ready()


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

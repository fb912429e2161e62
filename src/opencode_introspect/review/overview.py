"""Review many sessions. The index keeps each one's result until it or a subagent changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.review.results import Finding, Flagged, Overview, ReviewMark, badness
from opencode_introspect.review.session_summary import Summary, rates, summarize
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace

#: Raise this whenever a rule, a runner or a mark changes, so that kept results are made anew.
RULES_VERSION = 7

_ROWS_PER_TRANSACTION = 200


def overview(workspace: Workspace, options: FilterOptions, limit: int) -> Overview:
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh()
    families = _Families(workspace)
    chosen = map(families.root, catalog.ids(workspace.index, filters))
    summaries = _summaries(workspace, families, list(dict.fromkeys(chosen)))
    marks = _marks(summaries)
    ranked = sorted(
        marks, key=lambda i: (badness(marks[i].worst)[:2], -sum(marks[i].counts.values()))
    )
    ranked = ranked[: limit or None]
    sessions = catalog.by_ids(workspace.index, ranked)
    return Overview(
        len(summaries),
        len(marks),
        tuple(Flagged(sessions[id_], marks[id_]) for id_ in ranked if id_ in sessions),
        rates(summaries.values(), "model"),
        rates(summaries.values(), "agent"),
    )


def marks_of(workspace: Workspace, session_ids: Sequence[str]) -> dict[str, ReviewMark]:
    if not workspace.is_fresh():
        with workspace.fresh_catalog() as index:
            members = [id_ for root in session_ids for id_ in catalog.family(index, root)]
        workspace.refresh_sessions(members)
    families = _Families(workspace)
    known = [id_ for id_ in dict.fromkeys(session_ids) if id_ in families.numbers]
    return _marks(_summaries(workspace, families, known))


class _Families:
    """Who is whose subagent, by the index."""

    def __init__(self, workspace: Workspace) -> None:
        rows = workspace.index.rows("SELECT id, number, parent_id, token FROM sessions ORDER BY id")
        self.numbers = {row[0]: row[1] for row in rows}
        self._tokens = {row[0]: row[3] for row in rows}
        self._parents = {row[0]: row[2] for row in rows if row[2] in self.numbers}
        self._children = defaultdict(list)
        for child, parent in self._parents.items():
            self._children[parent].append(child)

    def root(self, session_id: str) -> str:
        climbed = set()
        while session_id in self._parents and session_id not in climbed:
            climbed.add(session_id)
            session_id = self._parents[session_id]
        return session_id

    def members(self, session_id: str) -> list[str]:
        found = [session_id]
        for member in found:
            found += [child for child in self._children.get(member, ()) if child != session_id]
        return found

    def key(self, session_id: str) -> str:
        return f"{RULES_VERSION} {[self._tokens[member] for member in self.members(session_id)]}"


def _summaries(workspace: Workspace, families: _Families, ids: list[str]) -> dict[str, Summary]:
    index = workspace.index
    sql = "SELECT session, key, data FROM reviews WHERE session IN (SELECT value FROM json_each(?))"
    numbers = jsonio.dumps([families.numbers[id_] for id_ in ids]).decode()
    kept = {(number, key): data for number, key, data in index.rows(sql, (numbers,))}
    found = {id_: kept.get((families.numbers[id_], families.key(id_))) for id_ in ids}
    stale = [id_ for id_, data in found.items() if data is None]
    rows = []
    for done, (id_, data) in enumerate(_review_anew(workspace, families, stale), 1):
        found[id_] = data
        rows.append((families.key(id_), data, id_))
        workspace.reporter.progress("Reviewing", done, len(stale))
        if len(rows) == _ROWS_PER_TRANSACTION:
            _keep(workspace, rows)
    _keep(workspace, rows)
    return {id_: jsonio.loads(data) for id_, data in found.items() if data}


def _keep(workspace: Workspace, rows: list[tuple[str, bytes, str]]) -> None:
    if rows:
        # By id, so that nothing is kept of a session that was forgotten in the meantime.
        sql = "INSERT OR REPLACE INTO reviews SELECT number, ?, ? FROM sessions WHERE id = ?"
        with workspace.index.writing():
            workspace.index.run_many(sql, rows)
        rows.clear()


def _review_anew(
    workspace: Workspace, families: _Families, ids: list[str]
) -> Iterator[tuple[str, bytes]]:
    if not ids:
        return
    archive = workspace.archive
    size = archive.size(member for id_ in ids for member in families.members(id_))

    def jobs() -> Iterator[tuple[list[Packed], int]]:
        for id_ in ids:
            family = [packed for m in families.members(id_) if (packed := archive.packed(m))]
            if family and family[0].id == id_:
                yield family, sum(packed.size for packed in family)

    for results in in_batches(archive, summarize, jobs(), size):
        yield from results


def _marks(summaries: dict[str, Summary]) -> dict[str, ReviewMark]:
    flagged = ((i, Finding(*s["worst"]), s["counts"]) for i, s in summaries.items() if s["worst"])
    return {id_: ReviewMark(worst.severity, counts, worst) for id_, worst, counts in flagged}

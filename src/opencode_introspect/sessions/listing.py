"""List sessions, projects, machines and apps."""

from datetime import UTC, datetime

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis
from opencode_introspect.sessions import running
from opencode_introspect.sessions.results import SORT_KEYS
from opencode_introspect.workspace.workspace import Workspace

# A listing reads at most this much of new sessions, which keeps the first one under a second.
_READ_BUDGET_BYTES = 12_000_000
# Measuring a session takes time too, so one that is too large to read still uses some budget.
_SKIPPED_SESSION_BYTES = _READ_BUDGET_BYTES // 20
# Times and amounts go from the highest down, and names from A to Z.
_ORDERS = {
    "updated": "updated DESC",
    "created": "created DESC",
    "cost": "cost + coalesce(estimate, 0) DESC, updated DESC",
    "turns": "turns DESC, updated DESC",
    "messages": "messages DESC, updated DESC",
    "title": "title COLLATE NOCASE, updated DESC",
    "project": "project COLLATE NOCASE, updated DESC",
}
# Only a session's messages tell these.
_KEYS_FROM_MESSAGES = ("cost", "turns", "messages")
# A subagent's unfinished work is its parent's to finish, so it is listed only if that is missing.
_UNFINISHED = """(s.ended != 'finished' OR s.open_todos)
    AND NOT EXISTS (SELECT 1 FROM sessions parent WHERE parent.id = s.parent_id)"""


def list_sessions(
    workspace: Workspace,
    options: FilterOptions,
    limit: int,
    *,
    sort: str = "updated",
    unfinished: bool = False,
) -> list[Session]:
    """List the sessions that pass the filters, in the order of the key `sort`."""
    order = order_by(sort)
    filters, limit = workspace.filters(**options), checked_limit(limit)
    if unfinished or sort in _KEYS_FROM_MESSAGES:
        workspace.update()
    wanted = unfinished_condition(workspace) if unfinished else conditions.ALWAYS
    with workspace.fresh_catalog(filters) as index:
        sessions = catalog.select(index, filters, limit, also=wanted, order=order)
    if not workspace.is_fresh():
        sessions = _with_totals(workspace, sessions)
        if sort == "updated":  # Reading a session may have found a later message.
            sessions.sort(key=lambda session: (session.updated, session.id), reverse=True)
    workspace.reporter.warn(*catalog.problems(workspace.index, (s.id for s in sessions)))
    return running.with_running(workspace, sessions)


def order_by(sort: str) -> str:
    """Return the SQL that sorts sessions by a key."""
    if sort not in SORT_KEYS:
        raise InvalidInputError(
            f"There is no sort key {sort!r}. Choose from: {', '.join(SORT_KEYS)}."
        )
    return _ORDERS[sort]


def unfinished_condition(workspace: Workspace) -> Condition:
    """Return a condition that the session `s` has work left, and is not running now."""
    earliest = millis(datetime.now(UTC) - running.LONGEST_SILENCE)
    recent = Condition("s.open_since > ?", (earliest,))
    maybe_running = catalog.select(workspace.index, Filters(), also=recent)
    ids = [s.id for s in running.with_running(workspace, maybe_running) if s.running]
    return conditions.all_of(Condition(_UNFINISHED), conditions.is_in("s.id NOT", ids))


def _with_totals(workspace: Workspace, sessions: list[Session]) -> list[Session]:
    """Add the totals and the ending of as many sessions as can be read quickly."""
    to_read, budget = [], _READ_BUDGET_BYTES
    for session in sessions:
        if budget <= 0:
            break
        size = workspace.size_to_read(session.id)
        if size <= budget:
            to_read.append(session.id)
            budget -= size
        else:
            budget -= _SKIPPED_SESSION_BYTES
    workspace.refresh_sessions(to_read)
    read = catalog.by_ids(workspace.index, to_read)
    return [read.get(s.id, s)._replace(short_id=s.short_id) for s in sessions]


def list_projects(workspace: Workspace, options: FilterOptions) -> dict[str, int]:
    """Count the sessions in each project."""
    filters = workspace.filters(**options)
    with workspace.fresh_catalog(filters) as index:
        return catalog.count_by_directory(index, filters)


def list_machines(workspace: Workspace) -> list[str]:
    with workspace.fresh_catalog() as index:
        return catalog.machines(index)


def list_apps(workspace: Workspace) -> list[str]:
    """List the names of the apps that the history has sessions of."""
    with_source = {source.app for source in workspace.archive.sources().values()}
    if len(with_source) < 2 or with_source.issubset(catalog.app_names(workspace.index)):
        return sorted(with_source)  # The usual case, which needs no look at the sources.
    with workspace.fresh_catalog() as index:
        return catalog.app_names(index)

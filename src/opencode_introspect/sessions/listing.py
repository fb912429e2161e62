"""List sessions, projects, machines and apps."""

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.model.session import Session
from opencode_introspect.workspace.workspace import Workspace

# A listing reads at most this much of new sessions, which keeps the first one under a second.
_READ_BUDGET_BYTES = 12_000_000
# Measuring a session takes time too, so one that is too large to read still uses some budget.
_SKIPPED_SESSION_BYTES = _READ_BUDGET_BYTES // 20


def list_sessions(workspace: Workspace, options: FilterOptions, limit: int) -> list[Session]:
    """List the sessions that pass the filters, the last updated first."""
    filters = workspace.filters(**options)
    with workspace.fresh_catalog(filters) as index:
        sessions = catalog.select(index, filters, checked_limit(limit))
    if not workspace.is_fresh():
        sessions = _with_totals(workspace, sessions)
    workspace.reporter.warn(*catalog.problems(workspace.index, (s.id for s in sessions)))
    return sessions


def _with_totals(workspace: Workspace, sessions: list[Session]) -> list[Session]:
    """Add the turns, messages and cost of as many sessions as can be read quickly."""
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
    updated = [read.get(s.id, s)._replace(short_id=s.short_id) for s in sessions]
    return sorted(updated, key=lambda session: (session.updated, session.id), reverse=True)


def list_projects(workspace: Workspace, options: FilterOptions) -> dict[str, int]:
    """Count the sessions in each directory."""
    filters = workspace.filters(**options)
    with workspace.fresh_catalog(filters) as index:
        return catalog.count_by_directory(index, filters)


def list_machines(workspace: Workspace) -> list[str]:
    with workspace.fresh_catalog() as index:
        return catalog.machines(index)


def list_apps(workspace: Workspace) -> list[str]:
    """List the names of the apps that the history has sessions of."""
    indexed = catalog.app_names(workspace.index)
    with_source = {source.app for source in workspace.archive.sources().values()}
    if with_source.issubset(indexed):  # The usual case, which needs no look at the sources.
        return indexed
    with workspace.fresh_catalog() as index:
        return catalog.app_names(index)

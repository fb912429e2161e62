"""Update the apps that have little that is new, and list the others from their sources."""

from typing import NamedTuple

from opencode_introspect.errors import SourceError
from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.update import update_sessions
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Session
from opencode_introspect.workspace.quick_catalog import backlog, time_span
from opencode_introspect.workspace.quick_catalog.sessions import list_sessions
from opencode_introspect.workspace.workspace import Workspace


class QuickCatalog(NamedTuple):
    sessions: list[Session]
    #: The sessions that are known to be active in the filters' span of time.
    active_ids: set[str]


def build(workspace: Workspace, filters: Filters, slow_apps: set[str]) -> QuickCatalog | None:
    """List all sessions. Those of `slow_apps` are described without reading their messages.

    Returns None if a source is damaged, since a full sync gets more out of such a source.
    """
    _update_other_apps(workspace, slow_apps)
    active_ids: set[str] = set()
    try:
        sessions = list_sessions(workspace, slow_apps, needs_directory=filters.limits_directory)
        if filters.has_span:
            active_ids = time_span.active_sessions(workspace, slow_apps, sessions, filters)
    except SourceError:
        return None
    of_other_apps = conditions.is_in("s.app NOT", slow_apps)
    sessions += catalog.select(workspace.index, Filters(), also=of_other_apps)
    active_ids.update(catalog.ids(workspace.index, filters, also=of_other_apps))
    return QuickCatalog(sessions, active_ids)


def _update_other_apps(workspace: Workspace, slow_apps: set[str]) -> None:
    workspace.sync_sources([s for s in workspace.stale_sources() if s.app not in slow_apps])
    archive, index = workspace.archive, workspace.index
    for app, session_ids in backlog.outdated_by_app(archive, index).items():
        if app not in slow_apps:
            update_sessions(index, archive, session_ids, workspace.reporter)

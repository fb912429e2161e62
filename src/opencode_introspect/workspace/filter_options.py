"""Turn the filter options that a user gave into absolute times and folders."""

import os
from datetime import UTC, datetime

from opencode_introspect import apps
from opencode_introspect.index import worktrees
from opencode_introspect.model.filters import FilterOptions, Filters, start_millis
from opencode_introspect.support import folders


def to_filters(options: FilterOptions) -> Filters:
    """Check and convert every option but `session`, which only the index can resolve."""
    if unknown := options.keys() - FilterOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    project = os.fspath(options.get("project") or "") or None
    folder = _folder_named(project) if project else None
    app, now = options.get("app"), datetime.now(UTC)
    return Filters(
        project=None if folder else project,
        folder=folder,
        directory=os.fspath(options.get("directory") or "") or None,
        since=start_millis(options.get("since"), now, end=False),
        until=start_millis(options.get("until"), now, end=True),
        model=options.get("model"),
        agent=options.get("agent"),
        machine=options.get("machine"),
        app=apps.checked_name(app) if app else None,
    )


def _folder_named(project: str) -> str | None:
    """Return the folder that a project such as `.` or `~/shop` means, or None for any other."""
    if project == ".":
        root = folders.project_root(os.getcwd())
        return worktrees.main_folder_of(root) or root
    if f"{project}/".replace(os.sep, "/").startswith(("~/", "./", "../")):
        return os.path.realpath(os.path.expanduser(project))
    return None

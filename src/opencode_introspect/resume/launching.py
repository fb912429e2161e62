"""Find the command that opens a session in its app."""

from opencode_introspect import apps
from opencode_introspect.model.launch import Launch
from opencode_introspect.model.session import Session
from opencode_introspect.sessions.reading import find_session
from opencode_introspect.workspace.workspace import Workspace


def resume_command(workspace: Workspace, session: Session | str) -> str | None:
    """Return the shell command that continues a session in its app, if there is one."""
    if isinstance(session, str):
        session = find_session(workspace, session)
    launch = launch_of(workspace, session, program=None)
    return launch.command if launch else None


def launch_of(workspace: Workspace, session: Session, *, program: str | None) -> Launch | None:
    app = apps.named(session.app)
    if app.uses_every_store and not workspace.is_demo:
        if workspace.source_paths:
            return None  # It may be a backup, and new work must not go into that.
        copies = workspace.archive.copies(session.id)
        stores = [copy.source for copy in copies if not (copy.vanished or copy.imported)]
        return app.launch(session, store=stores[0] if len(stores) == 1 else None, program=program)
    if not workspace.source_paths or workspace.is_demo:
        return app.launch(session, store=None, program=program)
    from opencode_introspect.archive import backups

    store = workspace.found.live
    if workspace.storage.shown_archives or backups.PREFIX in store:
        return None  # New work must not go into a backup.
    return app.launch(session, store=store, program=program)

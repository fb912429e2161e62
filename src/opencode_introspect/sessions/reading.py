"""Find and read one session."""

from opencode_introspect.index import catalog, worktrees
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Session, Transcript
from opencode_introspect.model.titles import place_in
from opencode_introspect.sessions.excerpts import resolve_focus
from opencode_introspect.sessions.running import with_running
from opencode_introspect.sessions.subagent_links import with_subagent_links
from opencode_introspect.workspace.workspace import Workspace


def find_session(workspace: Workspace, name: str) -> Session:
    """Return the catalog's entry for the session that a name means."""
    session_id = workspace.resolve(name)
    if not workspace.is_fresh():
        workspace.refresh_sessions([session_id])
    indexed = catalog.by_ids(workspace.index, [session_id])
    session = indexed.get(session_id) or workspace.transcript(session_id).session
    return with_running(workspace, [session])[0]


def read_session(workspace: Workspace, name: str, options: FilterOptions) -> Transcript:
    """Read the session that a name or a handle means. A handle also sets the `focus`."""
    session_id = workspace.resolve(name, workspace.filters(**options))
    transcript = workspace.transcript(session_id, focus=name.strip().partition(":")[2])
    [session] = with_running(workspace, [transcript.session])
    transcript = transcript._replace(
        session=session._replace(worktree_of=worktrees.main_folder(session))
    )
    transcript = with_subagent_links(workspace, transcript)
    if focus_name := place_in(name, transcript.session):
        return transcript._replace(focus=resolve_focus(transcript, focus_name))
    return transcript


def revision(workspace: Workspace, name: str) -> int:
    """Return a number that changes whenever the session does."""
    session_id = workspace.resolve(name)
    workspace.sync_sessions([session_id])
    return workspace.archive.session_token(session_id) or 0

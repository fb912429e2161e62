"""Choose the model that a copy continues with in OpenCode 1.x.

1.x continues with the model of a session's last prompt, and fails if it does not have that model.
2.x needs no choice: it uses its default.
"""

import os

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.config_files import config_files, settings
from opencode_introspect.apps.opencode.reading.sessions import model_name
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import last_reply
from opencode_introspect.support.folders import xdg
from opencode_introspect.support.json_values import objects
from opencode_introspect.workspace.workspace import Workspace

_SESSIONS_TO_TRY = 20


def default_model(workspace: Workspace, directory: str) -> str | None:
    """Return the model that a new session in a folder would get, or else the one last used."""
    for path in config_files(directory):
        model = settings(path).get("model")
        if isinstance(model, str) and "/" in model and "{" not in model:  # `{env:NAME}` is unknown.
            return model
    state = os.path.join(xdg("XDG_STATE_HOME", ".local/state"), "opencode", "model.json")
    recent = map(model_name, objects(settings(state).get("recent")))
    return next(filter(None, recent), None) or _last_used(workspace)


def _last_used(workspace: Workspace) -> str | None:
    """Return the model of the latest reply that OpenCode got on this machine."""
    with workspace.fresh_catalog() as index:
        sessions = catalog.select(index, Filters(app=NAME))
    own = [session for session in sessions if session.resumable and not session.parent_id]
    for session in own[:_SESSIONS_TO_TRY]:
        messages = workspace.transcript(session.id).messages
        if reply := last_reply(m for m in messages if not (m.copied or m.error)):
            return reply.model
    return None

"""Write a new transcript, as a plan that `undo` can reverse."""

import os

from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair import applying
from opencode_introspect.apps.claude_code.repair.applying import FilePlan, FileStep
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.apps.claude_code.repair.places import project_name, transcript_path
from opencode_introspect.apps.claude_code.repair.writing import FileWrite
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.disk_space import require_room
from opencode_introspect.workspace.workspace import Workspace


def add_transcript(
    workspace: Workspace, *, command: str, session_id: str, directory: str, content: bytes
) -> None:
    """Write, verify and archive the transcript of a session that Claude Code does not have."""

    def planner(state: ClaudeState) -> FilePlan:
        name = project_name(os.path.realpath(directory))
        path = transcript_path(state.root, name, session_id)
        if os.path.lexists(path):
            raise WriteError(f"Claude Code has a session {session_id}. Nothing was changed.")
        require_room(path, len(content))
        write = FileWrite(path, Content.of_bytes(content), original=None)
        return FilePlan(command, [FileStep("carry", "", [session_id], lambda _: [write])])

    if (result := applying.repair(workspace, planner, apply=True)).left:
        raise WriteError(" ".join(result.notes))

"""Add the copy of another app's session as a new transcript, as a plan that can be undone."""

from opencode_introspect.apps.claude_code.importing.lines import transcript_bytes
from opencode_introspect.apps.claude_code.repair.new_session import add_transcript
from opencode_introspect.recovery.results import Repair
from opencode_introspect.resume.results import Handover
from opencode_introspect.workspace.workspace import Workspace


def add_copy(workspace: Workspace, handover: Handover, *, apply: bool) -> Repair:
    """Plan the new session. With `apply`, write it."""
    if apply:
        add_transcript(
            workspace,
            command="resume",
            session_id=handover.session.id,
            directory=handover.session.directory,
            content=transcript_bytes(handover),
        )
    notes = [*handover.notes, "Claude Code continues with its default model."]
    return Repair(applied=apply, actions=[handover.step], notes=notes)

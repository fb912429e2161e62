"""Tell `doctor` that the sessions which `shrink` took out of OpenCode are not lost."""

from opencode_introspect.apps.opencode.doctor.losses.verdicts import SHRUNK, Losses
from opencode_introspect.apps.opencode.shrink.notes import ShrinkNotes
from opencode_introspect.model.times import millis


def judge_sessions_taken_out(losses: Losses) -> None:
    """Leave out the sessions that `shrink` took out, unless OpenCode has had them again since."""
    state = losses.state
    notes = ShrinkNotes(state.workspace.storage.archive_path, state.path)
    removed = [
        session_id
        for session_id, noted_at in notes.removed.items()
        if 0 < losses.database_copies.get(session_id, 0) <= noted_at
    ]
    leaving = [
        session.id
        for session in losses.describe(notes.leaving)
        if millis(session.updated) <= notes.leaving[session.id]
    ]
    losses.mark_deleted([*removed, *leaving], SHRUNK)

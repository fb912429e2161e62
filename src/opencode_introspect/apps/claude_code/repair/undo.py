"""Reverse the last applied plan, keeping whatever Claude Code wrote since."""

from contextlib import closing

from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.doctor.losses import NEVER_HAD
from opencode_introspect.apps.claude_code.repair import applying, writing
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.journal import Applied, Journal, JournalEntry
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.recovery.repair_notes import RepairNotes
from opencode_introspect.recovery.results import Repair
from opencode_introspect.workspace.workspace import Workspace

_TITLE = "Claude Code"


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    """Carry out `ocin undo`. Without `apply`, only describe what it would reverse."""
    with closing(Journal(workspace.storage.archive_path, NAME)) as journal:
        if (last := journal.last()) is None:
            return Repair(applied=False, actions=[], notes=[])
        entries = list(journal.entries(last.number))
        session_ids = dict.fromkeys(entry.session for entry in entries)
        if not apply:
            note = "A session that Claude Code has written to since then stays as it is."
            return Repair(
                applied=False, actions=[last.undo_step(session_ids, _TITLE)], notes=[note]
            )
        applying.sync(workspace)
        kept = _reverse(workspace, last, entries)
        journal.drop(last.number)
        applying.sync(workspace)
    note = f"Claude Code has written to {count_sessions(kept)} since ({list_short_ids(kept)})."
    notes = [f"{note} Those changes are kept, with all that they need."] if kept else []
    undone = [session_id for session_id in session_ids if session_id not in kept]
    steps = [last.undo_step(undone, _TITLE)] if undone else []
    return Repair(applied=bool(undone), actions=steps, notes=notes)


def _reverse(workspace: Workspace, last: Applied, entries: list[JournalEntry]) -> list[str]:
    """Reverse a plan's entries, the last first. Return the sessions that had to stay."""
    notes = RepairNotes(workspace.storage.archive_path, last.database)
    # Without these notes, the sessions that undo removes would look deleted by the user.
    lost = {e.session: e.loss for e in entries if e.loss and e.loss != NEVER_HAD}
    notes.set_lost(notes.lost | lost)
    notes.add_deleted(entry.session for entry in entries if entry.loss == NEVER_HAD)
    kept: list[str] = []
    for entry in entries:
        if entry.session in kept:
            continue
        try:
            # The project's memory moved with its first session, which comes last here.
            if not writing.reverse(entry.changes, keeps_shared=bool(kept)):
                kept.append(entry.session)
        except (writing.NotWrittenError, OSError) as error:
            raise WriteError(
                f"The undo stopped halfway. {applying.reason(error)} Nothing is lost, and "
                "`ocin undo --apply` goes on from here."
            ) from error
    notes.set_lost({i: code for i, code in notes.lost.items() if i not in kept})
    return kept

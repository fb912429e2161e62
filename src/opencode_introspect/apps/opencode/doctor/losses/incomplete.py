"""Rules for the sessions that OpenCode lists, but with less content than is known of them."""

from opencode_introspect.apps.opencode.doctor.losses.missing_turns import find_partly_restored
from opencode_introspect.apps.opencode.doctor.losses.verdicts import (
    GONE,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.reading.copy_ranking import has_stand_in_row
from opencode_introspect.apps.opencode.writing.restorable import Restorable


def judge_missing_turns(losses: Losses) -> None:
    """Mark a session as lost if turns are missing and no undo deleted them.

    Turns that were added on another machine do not count as lost.
    """
    if not losses.database.is_usable:
        return
    for session_id, missing in sorted(losses.missing_turns.items()):
        if missing.is_continued_elsewhere:
            losses.continued_elsewhere.append(session_id)
        else:
            losses.lost[session_id] = OTHER_DATABASE if missing.newer_in else GONE


def judge_missing_content(losses: Losses) -> None:
    """Mark a session as lost if it has no messages or no parts, and the archive has them."""
    archive, database = losses.state.archive, losses.database
    if not (archive and database.is_usable):
        return
    for session_id in sorted(database.without_content & losses.archived):
        stored = archive.stored(session_id) if archive.size([session_id]) else None
        if stored and Restorable(stored).has_parts(database.schema.generation):
            losses.lost[session_id] = GONE


def judge_partly_restored_sessions(losses: Losses) -> None:
    """Mark a partly restored session as lost again, if the archive now has more of it."""
    if losses.database.is_usable:
        losses.lost |= dict.fromkeys(find_partly_restored(losses.state), GONE)


def judge_stand_in_rows(losses: Losses) -> None:
    """Mark a session as lost again if a repair generated its row, and the real row is archived."""
    if not losses.database.is_usable:
        return
    for session_id, row in losses.database.session_rows.items():
        head = losses.head(session_id) if has_stand_in_row(row) else None
        if head and row_history.real_row(head):
            losses.lost[session_id] = GONE


def judge_later_v1_turns(losses: Losses) -> None:
    """Mark a session as lost if 1.x added prompts to it after 2.x imported it.

    Prompts that 2.x once had do not count, because the user undid them there.
    """
    if not losses.database.is_usable:
        return
    archive = losses.state.archive
    for session_id, prompt_ids in losses.database.v1_leftovers.continued.items():
        stored = archive.stored(session_id) if archive else None
        once_in_v2 = Restorable(stored).ids_once_in_v2() if stored else set()
        if session_id not in losses.state.forgotten and not once_in_v2.issuperset(prompt_ids):
            losses.lost[session_id] = V1_ONLY

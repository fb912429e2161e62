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


def missing_turns_are_lost(losses: Losses) -> None:
    """Turns that no undo deleted are lost, unless they were added on another machine."""
    if not losses.database.usable:
        return
    for session_id, missing in sorted(losses.missing_turns.items()):
        if missing.is_continued_elsewhere:
            losses.continued_elsewhere.append(session_id)
        else:
            losses.lost[session_id] = OTHER_DATABASE if missing.newer_in else GONE


def missing_content_is_lost(losses: Losses) -> None:
    """A session with a row but no messages or no parts is lost, if the archive has its content."""
    archive, database = losses.state.archive, losses.database
    if not (archive and database.usable):
        return
    for session_id in sorted(database.without_content & losses.archived):
        stored = archive.stored(session_id) if archive.size([session_id]) else None
        if stored and Restorable(stored).has_parts(database.schema.generation):
            losses.lost[session_id] = GONE


def gaps_that_a_backup_can_fill_are_lost(losses: Losses) -> None:
    """A session that a repair put back in part is lost again once the archive has more of it."""
    if losses.database.usable:
        losses.lost |= dict.fromkeys(find_partly_restored(losses.state), GONE)


def stand_in_rows_are_lost(losses: Losses) -> None:
    """A session whose row a repair made up is lost again once the archive has its real row."""
    if not losses.database.usable:
        return
    for session_id, row in losses.database.session_rows.items():
        head = losses.head(session_id) if has_stand_in_row(row) else None
        if head and row_history.real_row(head):
            losses.lost[session_id] = GONE


def later_v1_turns_are_lost(losses: Losses) -> None:
    """Prompts that 1.x added after 2.x's import are lost, unless 2.x had them and undid them."""
    if not losses.database.usable:
        return
    archive = losses.state.archive
    for session_id, prompt_ids in losses.database.v1_leftovers.continued.items():
        stored = archive.stored(session_id) if archive else None
        once_in_v2 = Restorable(stored).ids_once_in_v2() if stored else set()
        if session_id not in losses.state.forgotten and not once_in_v2.issuperset(prompt_ids):
            losses.lost[session_id] = V1_ONLY

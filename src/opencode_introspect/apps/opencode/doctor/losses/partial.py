"""Find the sessions that OpenCode lists with less than is known of them."""

from opencode_introspect.apps.opencode.doctor.losses.state import (
    GONE,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.missing_turns import rebuilt_in_part
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.reading.copy_ranking import has_stand_in_row
from opencode_introspect.apps.opencode.writing.restorable import Restorable


def from_within_sessions(losses: Losses) -> None:
    """Sessions that OpenCode lists, without what the archive or another store has of them."""
    if not losses.database.usable:
        return
    archive, schema = losses.scene.archive, losses.database.schema
    for session_id, found in sorted(losses.shortened.items()):
        if found.is_continued_elsewhere:
            losses.continued_elsewhere.append(session_id)
        else:
            losses.lost[session_id] = OTHER_DATABASE if found.newer_in else GONE
    for session_id in sorted(losses.database.hollow & losses.archived):
        stored = archive.stored(session_id) if archive and archive.size([session_id]) else None
        if stored and Restorable(stored).has_parts(schema.generation):
            losses.lost[session_id] = GONE
    losses.lost |= dict.fromkeys(rebuilt_in_part(losses.scene), GONE)
    for session_id, row in losses.database.session_rows.items():
        head = losses.head(session_id) if has_stand_in_row(row) else None
        if head and row_history.real_row(head):
            losses.lost[session_id] = GONE
    for session_id, prompts in losses.database.v1.continued.items():
        stored = archive.stored(session_id) if archive else None
        undone = Restorable(stored).once_in_v2() if stored else set()
        if session_id not in losses.scene.forgotten and not undone.issuperset(prompts):
            losses.lost[session_id] = V1_ONLY

"""Decide whether the user deleted sessions, or a wipe removed them all in one accident."""

from opencode_introspect.apps.opencode.doctor.losses.verdicts import (
    Losses,
    in_same_sync,
    nearly_all_vanished,
)
from opencode_introspect.apps.opencode.inspection import row_history


def was_wipe(
    losses: Losses, source: str, vanished_at: int, ids: set[str], *, is_latest: bool = False
) -> bool:
    """Return whether sessions that vanished from a source together did so by accident.

    `vanished_at` is the time of the sync that noticed, or 0 if none has yet. `is_latest` says that
    no session vanished after these.
    """
    database = losses.database
    if not vanished_at and not database.is_usable:
        return True  # They were there at the last sync, and now the file is missing or corrupt.

    vanished, stayed = _count_vanished_and_stayed(losses, source, vanished_at, ids)
    is_nearly_all = nearly_all_vanished(vanished=vanished, stayed=stayed)
    some_came_back = vanished > len(ids)
    if is_nearly_all and (some_came_back or losses.are_enough_for_a_wipe(ids)):
        return True

    # The remaining evidence is about the database that OpenCode uses.
    if source != losses.state.source_name:
        return False
    emptied_at = losses.v2_tables_emptied_at
    if emptied_at is not None and in_same_sync(emptied_at, vanished_at):
        return True
    if not database.is_usable:
        return is_latest and not stayed
    return _database_was_replaced(losses, ids, stayed)


def exclude_sessions_deleted_in_v2(losses: Losses, source: str, ids: set[str]) -> None:
    """Mark sessions as deleted if the user deleted them in 2.x. A later wipe changes nothing."""
    heads = losses.heads(ids - losses.decided)
    losses.mark_deleted(head.id for head in heads if row_history.was_deleted_in_v2(head, source))


def _count_vanished_and_stayed(
    losses: Losses, source: str, vanished_at: int, ids: set[str]
) -> tuple[int, int]:
    if vanished_at:
        return losses.vanishings.get((source, vanished_at), (0, 1))
    if losses.state.was_fully_synced:
        # A session that the archive does not know started later, so it did not survive anything.
        return len(ids), len(losses.in_opencode.keys() & losses.copies[source])
    return len(ids), len(losses.in_opencode)


def _database_was_replaced(losses: Losses, ids: set[str], stayed: int) -> bool:
    """Return whether the database is a newer file than the one that had these sessions.

    The evidence is that their projects are gone too, or that the file was created after their last
    update.
    """
    projects = {row_history.project_id(head) for head in losses.heads(ids)}
    if not stayed and projects.isdisjoint(losses.database.projects):
        return True  # Deleting a session keeps its project.

    created_at = losses.database.schema.created_at
    if stayed:
        # Sessions from JSON files are older than any database, as OpenCode imports them again.
        if ids <= losses.in_json_files:
            return False
        for session_id, row in losses.in_opencode.items():
            if row.created < created_at and session_id not in losses.in_json_files:
                return False
    return all(session.updated.timestamp() * 1000 < created_at for session in losses.describe(ids))

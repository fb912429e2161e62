"""Rules for the sessions that are known from other stores, from salvage or from other machines."""

from opencode_introspect.apps.opencode.doctor.losses import wipes
from opencode_introspect.apps.opencode.doctor.losses.verdicts import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    SHRUNK,
    Losses,
    group_by_time,
    nearly_all_vanished,
)
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.inspection.other_stores import JSON, OtherStore
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.model.times import millis


def judge_sessions_in_other_stores(losses: Losses) -> None:
    """Mark as lost the sessions in other databases, and JSON sessions that were never imported.

    Databases come first, because they have the newer copy of a session that is in both.
    """
    others = losses.state.other_stores.values()
    for other in others:
        if other.is_database:
            losses.mark_lost(other.sessions, OTHER_DATABASE)
    for other in others:
        if other.store.generation == JSON:
            _judge_json_sessions(losses, other)


def _judge_json_sessions(losses: Losses, files: OtherStore) -> None:
    """Mark a JSON session as lost if the database never had any session of its project.

    OpenCode imports all of a project's sessions or none. So if it had one, the rest were deleted.
    """
    leftovers = losses.database.v1_leftovers
    ever_in_database = {*losses.in_opencode, *losses.database_copies}
    ever_in_database |= leftovers.deleted | leftovers.not_imported
    folders = files.storage_folders
    imported_folders = {
        folder for session_id, folder in folders.items() if session_id in ever_in_database
    }
    skipped = [
        session_id for session_id, folder in folders.items() if folder not in imported_folders
    ]
    losses.mark_lost(skipped, JSON_ONLY)
    losses.mark_deleted(files.sessions, JSON_ONLY)


def judge_sessions_known_only_to_the_archive(losses: Losses) -> None:
    """Mark this machine's remaining sessions: lost if the database was wiped, otherwise deleted.

    A session that was deleted from any store before the wipe stays deleted.
    """
    is_empty = not (losses.in_opencode or losses.left_out_with(SHRUNK))
    database_was_wiped = is_empty or GONE in losses.lost.values()
    for source, copies in losses.copies.items():
        for vanished_at, ids in sorted(group_by_time(copies).items(), reverse=True):
            wipes.exclude_sessions_deleted_in_v2(losses, source, ids)
            if vanished_at and not wipes.was_wipe(losses, source, vanished_at, ids):
                losses.mark_deleted(ids)

    salvaged = set(losses.copies[SALVAGED])
    losses.mark_deleted(_gone_before_the_last_sync(losses, salvaged - losses.decided))
    is_lost = database_was_wiped or _replaced_by_newer_sessions(losses, salvaged - losses.decided)
    losses.judge(salvaged, lost=is_lost)
    losses.judge(losses.archived - losses.foreign.keys(), lost=database_was_wiped)


def _gone_before_the_last_sync(losses: Losses, salvaged: set[str]) -> list[str]:
    """List the salvaged sessions that were already gone at the last full sync.

    That sync did not archive them, although it archived a session with a later update.
    """
    if not (salvaged and losses.state.was_fully_synced):
        return []
    synced = losses.describe(losses.lost.keys() & losses.database_copies)
    if not synced:
        return []
    last_update = max(session.updated for session in synced)
    return [session.id for session in losses.describe(salvaged) if session.updated < last_update]


def _replaced_by_newer_sessions(losses: Losses, salvaged: set[str]) -> bool:
    """Return whether OpenCode's sessions are fewer than the salvaged ones, and nearly all newer.

    This happens when the database is wiped before the first sync, and then used again.
    """
    if len(salvaged) <= len(losses.in_opencode) or not losses.are_enough_for_a_wipe(salvaged):
        return False
    last_start = max(session.created.timestamp() * 1000 for session in losses.describe(salvaged))
    older = sum(row.created < last_start for row in losses.in_opencode.values())
    return nearly_all_vanished(vanished=len(salvaged), stayed=older)


def judge_sessions_from_elsewhere(losses: Losses) -> None:
    """Leave out the sessions that were never in OpenCode on this machine, with two exceptions.

    If OpenCode has no sessions, as on a new computer, mark them all as lost. After a loss, mark
    them as lost if they are in an earlier copy of this same database. A computer that has only
    other apps needs none of them.
    """
    local_ids = losses.archived - losses.foreign.keys()
    is_corrupt = losses.database.state == "corrupt"
    has_own_sessions = (
        losses.in_opencode or (is_corrupt and local_ids) or losses.left_out_with(SHRUNK)
    )
    if not has_own_sessions:
        losses.judge(losses.foreign, ELSEWHERE, lost=not losses.state.uses_only_other_apps)
    elif is_corrupt or losses.state.repair_notes.rebuilt_at or GONE in losses.lost.values():
        for source in losses.state.origins.foreign_sources:
            if _is_earlier_copy_of_the_database(losses, source, local_ids):
                losses.mark_lost(losses.copies[source])
    losses.judge(losses.foreign, ELSEWHERE, lost=False)


def _is_earlier_copy_of_the_database(losses: Losses, source: str, local_ids: set[str]) -> bool:
    """Return whether a source is a copy of this database from before it was lost or rebuilt.

    The evidence: it is a database, it is older than the loss, and it has more than half of the
    sessions that this machine had at its time. `local_ids` is all of this machine's sessions.
    """
    in_source = losses.copies[source].keys()
    if in_source <= losses.decided or in_source.isdisjoint(local_ids):
        return False
    if not any(row_history.is_from_a_database(head, source) for head in losses.heads(in_source)):
        return False
    last_update = max(session.updated for session in losses.describe(in_source))
    lost_at = max(losses.database.schema.created_at, losses.state.repair_notes.rebuilt_at)
    if losses.database.is_usable and millis(last_update) >= lost_at:
        return False
    own_then = {
        session.id for session in losses.describe(local_ids) if session.created <= last_update
    }
    return len(own_then & in_source) * 2 > len(own_then)

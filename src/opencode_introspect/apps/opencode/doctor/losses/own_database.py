"""Rules for the sessions that OpenCode's database once had."""

from opencode_introspect.apps.opencode.doctor.losses import older_copy, wipes
from opencode_introspect.apps.opencode.doctor.losses.verdicts import (
    ELSEWHERE,
    GONE,
    V1_ONLY,
    Losses,
    group_by_time,
    in_same_sync,
    nearly_all_vanished,
)
from opencode_introspect.apps.opencode.inspection import row_history


def keep_verdicts_of_earlier_repairs(losses: Losses) -> None:
    """Mark sessions as lost or deleted, as an earlier repair did.

    The evidence is that repair's notes, because the repair destroyed the original evidence.
    """
    notes = losses.state.repair_notes
    for session_id, code in notes.lost.items():
        if session_id in losses.archived or session_id in losses.in_other_stores:
            # A session from elsewhere belongs to this machine once a repair has written it.
            losses.mark_lost([session_id], GONE if code == ELSEWHERE else code)
    for session_id, noted_at in notes.deleted.items():
        vanished_at = losses.database_copies.get(session_id)
        came_back_since = vanished_at is not None and not 0 < vanished_at <= noted_at
        if session_id in losses.archived and not came_back_since:
            losses.mark_deleted([session_id])


def judge_sessions_left_in_v1_tables(losses: Losses) -> None:
    """Judge the sessions that are only in the 1.x tables of a 2.x database.

    Such a session is lost if 2.x never imported it. If the archive saw its row in 2.x's table, the
    user deleted it there. The exception is an empty 2.x table that lost many sessions: then
    something emptied 2.x's tables, and they are lost too.
    """
    if not losses.database.is_usable:
        return
    leftovers = losses.database.v1_leftovers
    only_in_v1 = leftovers.not_imported | leftovers.deleted
    source, table = losses.state.source_name, losses.database.schema.session_table
    left_v2_at = {}
    for head in losses.heads(only_in_v1):
        time = row_history.row_left_at(head, source, table)
        if time is not None:
            left_v2_at[head.id] = time

    if not losses.in_opencode and losses.are_enough_for_a_wipe(left_v2_at):
        # A time of 0 means that no sync has run since. Rows that left earlier were deleted.
        emptied_at = max(left_v2_at.values()) if all(left_v2_at.values()) else 0
        losses.v2_tables_emptied_at = emptied_at
        losses.mark_lost(
            session_id for session_id, time in left_v2_at.items() if in_same_sync(time, emptied_at)
        )
    losses.mark_lost(leftovers.not_imported - left_v2_at.keys(), V1_ONLY)
    losses.mark_deleted(only_in_v1)


def judge_messages_without_a_session(losses: Losses) -> None:
    """Mark sessions that have messages but no row as lost, if nearly all sessions are like this.

    OpenCode's own deletion leaves no messages, so something else emptied the session table. A few
    such sessions among many intact ones count as deleted by hand.
    """
    without_row = losses.database.without_row - losses.decided
    if not (losses.database.is_usable and without_row):
        return
    was_wipe = nearly_all_vanished(vanished=len(without_row), stayed=len(losses.in_opencode))
    losses.judge(without_row, lost=was_wipe)
    archive = losses.state.archive
    if was_wipe and archive:
        # A session without messages left nothing behind. The archive has only its head.
        absent = losses.database_copies.keys() - losses.decided
        losses.mark_lost(
            session_id for session_id in absent if len(archive.pack_infos(session_id)) == 1
        )


def judge_sessions_that_vanished_together(losses: Losses) -> None:
    """Mark sessions that vanished between two syncs as lost, if one accident explains them all.

    The accident is a wipe (see `wipes`), or the replacement of the database with an older copy
    (see `older_copy`). Any other session that vanished was deleted.
    """
    source = losses.state.source_name
    absent = {
        session_id: time
        for session_id, time in losses.database_copies.items()
        if session_id not in losses.in_opencode
    }
    groups = group_by_time(absent)
    for vanished_at, ids in groups.items():
        is_latest = vanished_at == max(groups) and 0 not in groups
        if wipes.was_wipe(losses, source, vanished_at, ids, is_latest=is_latest):
            wipes.exclude_sessions_deleted_in_v2(losses, source, ids)
            losses.mark_lost(ids)
        else:
            if losses.database.is_usable:
                older_copy.judge_newest_sessions(losses, vanished_at, ids)
            losses.mark_deleted(ids)

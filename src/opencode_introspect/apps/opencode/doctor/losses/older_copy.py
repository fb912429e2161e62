"""Recognise that the database was replaced with an older copy.

An older copy lacks exactly the sessions that started after it was made. Deleting one's newest
sessions looks the same, except that it leaves their rows in the file's free space for a while.
"""

from opencode_introspect.apps.opencode.doctor.losses.verdicts import Losses, in_same_sync
from opencode_introspect.archive.store import now
from opencode_introspect.model.times import millis


def judge_newest_sessions(losses: Losses, vanished_at: int, ids: set[str]) -> None:
    """Judge the sessions in `ids` that are too new to be in an older copy of the database.

    All of `ids` vanished together. The new ones were deleted if the file's pages still have their
    old rows. They are lost if other sessions lost turns at the same time. Otherwise both causes
    fit, and they count as lost if they are many or if their removal freed no space.
    """
    if ids <= losses.decided:
        return
    newest = _started_after_the_copy(losses, vanished_at, ids)
    if not newest:
        return
    if not newest.isdisjoint(losses.state.sessions_in_pages.unlisted_session_ids):
        losses.mark_proven_deleted(newest)
    elif _turns_vanished_at(losses, vanished_at or now()):
        losses.mark_lost(newest)
    else:
        losses.ambiguous |= newest - losses.decided
        is_lost = losses.are_enough_for_a_wipe(newest) or _freed_no_space(losses, newest)
        losses.judge(newest, lost=is_lost)


def _started_after_the_copy(losses: Losses, vanished_at: int, ids: set[str]) -> set[str]:
    """Return the sessions that started after the supposed copy was made, if there can be one."""
    vanished = losses.describe(ids)
    last_seen = max((millis(session.updated) for session in vanished), default=0)
    # A later write may have gone to the copy, after it replaced the database.
    copied_at = max((time for time in losses.write_times if time <= last_seen), default=0)
    older = {session.id for session in vanished if millis(session.created) <= copied_at}
    # A subagent that vanished with an older parent was deleted with that parent.
    newer = {
        session.id
        for session in vanished
        if session.id not in older and session.parent_id not in older
    }
    if newer and _a_later_session_survived(losses, vanished_at, copied_at):
        return set()
    return newer


def _a_later_session_survived(losses: Losses, vanished_at: int, copied_at: float) -> bool:
    """Return whether more sessions stayed than the copy could have had, which rules a copy out."""
    copies = losses.database_copies
    start_times = [
        row.created for session_id, row in losses.in_opencode.items() if session_id in copies
    ]
    stayed = len(start_times)
    if vanished_at:
        _, stayed = losses.vanishings.get((losses.state.source_name, vanished_at), (0, stayed))
        # Sessions that vanished only afterwards stayed at that time too.
        for session_id, started_at in losses.start_times_of_absent.items():
            if not 0 < copies[session_id] <= vanished_at:
                start_times.append(started_at)
    return stayed > sum(started_at <= copied_at for started_at in start_times)


def _turns_vanished_at(losses: Losses, time: int) -> bool:
    """Return whether any session that OpenCode still has lost turns at about this time."""
    return any(
        in_same_sync(vanished_at, time)
        for missing in losses.missing_turns.values()
        for vanished_at in missing.vanish_times
    )


def _freed_no_space(losses: Losses, ids: set[str]) -> bool:
    """Return whether the file lacks the free space that deleting these sessions would leave."""
    archive = losses.state.archive
    last_seen = max(millis(session.updated) for session in losses.describe(ids))
    if archive is None or any(row.updated > last_seen for row in losses.in_opencode.values()):
        return False  # Later writes may have used the space up.
    return losses.database.free_bytes * 2 < archive.size(ids)

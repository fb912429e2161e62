"""The rule for a corrupt database whose session table can still be read from its pages."""

from opencode_introspect.apps.opencode.doctor.losses.verdicts import Losses, nearly_all_vanished
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.model.times import millis


def judge_sessions_missing_from_intact_table(losses: Losses) -> None:
    """Mark a session as deleted if it is not in a corrupt database's intact session table.

    The table may be out of date, for example if the WAL is lost. So the session must also be older
    than the table's newest session, or still have old rows in the file's pages. If nearly all
    sessions are missing from the table, that is a wipe, and this rule marks nothing.
    """
    state = losses.state
    if losses.database.state != "corrupt" or not state.sessions_in_pages.tables:
        return
    start_times = state.sessions_in_pages.table_in_use
    unlisted_session_ids = state.sessions_in_pages.unlisted_session_ids
    copies = losses.database_copies

    absent = (
        {*copies, *losses.copies[SALVAGED], *unlisted_session_ids}
        - start_times.keys()
        - losses.decided
    )
    # A later rule judges the sessions that a sync has already seen vanish.
    absent -= {session_id for session_id, vanished_at in copies.items() if vanished_at}
    for table in state.sessions_in_pages.leftover_v1_tables:  # 2.x may never have imported these.
        absent -= {session_id for session_id in table if not _was_in_v2(losses, session_id)}

    vanished, stayed = absent, set(start_times)
    if state.was_fully_synced:
        vanished, stayed = absent & copies.keys(), stayed & copies.keys()
    if not stayed:
        return
    is_nearly_all = nearly_all_vanished(vanished=len(vanished), stayed=len(stayed))
    if is_nearly_all and losses.are_enough_for_a_wipe(vanished):
        return

    newest = max(start_times[session_id] for session_id in stayed)
    older = {session.id for session in losses.describe(absent) if millis(session.created) < newest}
    losses.mark_proven_deleted(older | (absent & unlisted_session_ids))


def _was_in_v2(losses: Losses, session_id: str) -> bool:
    head = losses.head(session_id)
    return head is not None and row_history.is_of_v2(head)

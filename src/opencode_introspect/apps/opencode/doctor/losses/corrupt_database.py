"""The rule for a corrupt database whose session table can still be read from its pages."""

from opencode_introspect.apps.opencode.doctor.losses.verdicts import Losses, nearly_all_vanished
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.model.times import millis


def absent_from_intact_table_means_deleted(losses: Losses) -> None:
    """A session that the intact session table of a corrupt database lacks was deleted.

    The table may be out of date, for example if the WAL is lost. So the session must also be older
    than the table's newest session, or have left a trace in the file's pages. The rule says nothing
    if the table lacks nearly all sessions, because that is a wipe.
    """
    state = losses.state
    if losses.database.state != "corrupt" or not state.sessions_in_pages.tables:
        return
    # Each table gives the start time of each of its sessions.
    start_times, *v1_tables = state.sessions_in_pages.tables.values()
    traces = state.sessions_in_pages.traces
    copies = losses.database_copies

    absent = {*copies, *losses.copies[SALVAGED], *traces} - start_times.keys() - losses.decided
    # A later rule judges the sessions that a sync has already seen vanish.
    absent -= {session_id for session_id, vanished_at in copies.items() if vanished_at}
    for table in v1_tables:  # 2.x may never have imported these.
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
    losses.mark_proven_deleted(older | (absent & traces))


def _was_in_v2(losses: Losses, session_id: str) -> bool:
    head = losses.head(session_id)
    return head is not None and row_history.is_of_v2(head)

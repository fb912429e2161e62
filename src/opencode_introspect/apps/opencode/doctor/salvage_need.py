"""Decide whether the database's pages hold sessions that salvage should copy to the archive."""

from opencode_introspect.apps.opencode.doctor.losses import GONE, Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState


def _has_lost_messages(state: StoreState) -> bool:
    """Return whether the file's pages hold rows of sessions that its tables no longer have.

    A session that `undo` removed does not count, because `undo` archived it first.
    """
    from opencode_introspect.apps.opencode.salvage.quick_check import has_lost_messages

    return has_lost_messages(state.path, ignoring=state.repair_notes.lost)


def _may_hide_unknown_sessions(state: StoreState, losses: Losses) -> bool:
    """Return whether no known deletion or earlier salvage would explain old rows in the pages."""
    return state.can_check_rows and not state.was_salvaged and not losses.left_out_with(GONE)


def was_emptied(state: StoreState, losses: Losses) -> bool:
    """Return whether the database has no sessions, but its pages hold old messages."""
    return (
        _may_hide_unknown_sessions(state, losses)
        and not state.database.sessions
        and _has_lost_messages(state)
    )


def was_mostly_emptied(state: StoreState, losses: Losses) -> bool:
    """Return whether over half of the database is free space, and it holds old messages."""
    database = state.database
    is_sparse = database.free_bytes * 2 > database.size
    return _may_hide_unknown_sessions(state, losses) and is_sparse and _has_lost_messages(state)


def must_be_salvaged(state: StoreState, losses: Losses) -> bool:
    """Return whether a repair would set aside or overwrite history that may be nowhere else."""
    database = state.database
    if not database.is_usable:
        return database.state == "corrupt" or bool(database.wal_size)
    if wiped := losses.lost_with(GONE):
        known_to_earlier_repair = state.repair_notes.lost
        return not known_to_earlier_repair.keys() >= {*wiped} and _has_lost_messages(state)
    return was_emptied(state, losses)

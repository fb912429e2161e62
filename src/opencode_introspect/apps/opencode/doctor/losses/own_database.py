"""Judge the sessions that OpenCode's database once held."""

from collections import defaultdict
from collections.abc import Collection

from opencode_introspect.apps.opencode.doctor.losses import pages, wipes
from opencode_introspect.apps.opencode.doctor.losses.state import (
    ELSEWHERE,
    GONE,
    SAME_SYNC_MILLIS,
    V1_ONLY,
    Losses,
    nearly_all,
)
from opencode_introspect.apps.opencode.inspection import row_history


def from_notes(losses: Losses) -> None:
    elsewhere = {id_ for held in losses.scene.holdings.values() for id_ in held.sessions}
    for session_id, code in losses.scene.verdicts.lost.items():
        if session_id in losses.archived or session_id in elsewhere:
            # One from elsewhere that a repair has written since is this machine's now.
            losses.judge([session_id], GONE if code == ELSEWHERE else code, lost=True)
    held = losses.copies[losses.scene.name]
    for session_id, noted_at in losses.scene.verdicts.deleted.items():
        was_back_since = session_id in held and not 0 < held[session_id] <= noted_at
        if session_id in losses.archived and not was_back_since:
            losses.judge([session_id], GONE, lost=False)


def from_remnants(losses: Losses) -> None:
    """Sessions of which the database still has messages, or 1.x rows."""
    database, left = losses.database, losses.database.v1
    if not database.usable:
        return
    ended = _rows_ended(losses, left.stranded | left.deleted)
    if not losses.present and losses.are_many(ended):  # Only 2.x's tables were emptied.
        losses.judge(_last_to_end(losses, ended), GONE, lost=True)
    losses.judge(left.stranded - ended.keys(), V1_ONLY, lost=True)
    losses.judge(left.stranded | left.deleted, GONE, lost=False)
    # OpenCode's own deletion leaves no messages behind.
    headless = database.headless - losses.settled
    wiped = bool(headless) and nearly_all(len(headless), len(losses.present))
    losses.judge(headless, GONE, lost=wiped)
    if wiped and (archive := losses.scene.archive):  # Sessions with no message left no remnant.
        absent = losses.copies[losses.scene.name].keys() - losses.settled
        losses.judge([id_ for id_ in absent if len(archive.shelves(id_)) == 1], GONE, lost=True)


def _rows_ended(losses: Losses, ids: Collection[str]) -> dict[str, int]:
    name, table = losses.scene.name, losses.database.schema.session_table
    times = (
        (h.id, row_history.row_left_at(h, name, table)) for h in filter(None, map(losses.head, ids))
    )
    return {session_id: when for session_id, when in times if when is not None}


def _last_to_end(losses: Losses, ended: dict[str, int]) -> list[str]:
    """Of sessions whose rows a wipe took, those that had not been deleted before it."""
    losses.wiped_at = last = max(ended.values(), default=0) if all(ended.values()) else 0
    return [id_ for id_, when in ended.items() if abs(last - when) < SAME_SYNC_MILLIS]


def from_the_archived_database(losses: Losses) -> None:
    name, held = losses.scene.name, losses.copies[losses.scene.name]
    at_once = defaultdict(set)
    for session_id, vanished in held.items():
        if session_id not in losses.present:
            at_once[vanished].add(session_id)
    for when, ids in at_once.items():
        wiped = wipes.was_wipe(
            losses, name, when, ids, is_last=when == max(at_once) and 0 not in at_once
        )
        if wiped:
            heads = filter(None, map(losses.head, ids))
            deleted = [head.id for head in heads if row_history.was_deleted_in_v2(head, name)]
            losses.judge(deleted, GONE, lost=False)
        elif losses.database.usable:
            pages.from_an_older_copy(losses, when, ids)
        losses.judge(ids, GONE, lost=wiped)

"""Judge sessions by what the database's pages hold: it is corrupt, or may be an older copy."""

from opencode_introspect.apps.opencode.doctor.losses.state import (
    GONE,
    SAME_SYNC_MILLIS,
    Losses,
    nearly_all,
)
from opencode_introspect.apps.opencode.inspection import older_copy, row_history
from opencode_introspect.archive.store import now
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.model.times import millis


def from_an_intact_table(losses: Losses) -> None:
    """A corrupt database whose table of sessions is intact still tells what was deleted."""
    if losses.database.state != "corrupt" or not losses.scene.listing.tables:
        return
    listed, *of_v1 = losses.scene.listing.tables.values()
    held, traces = losses.copies[losses.scene.name], losses.scene.listing.traces
    absent = {*held, *losses.copies[SALVAGED], *traces} - listed.keys() - losses.settled
    absent -= {id_ for id_, vanished in held.items() if vanished}  # Those have their own story.
    for table in of_v1:  # 2.x may never have imported these.
        absent -= {id_ for id_ in table if not _was_in_v2(losses, id_)}
    lost, stayed = absent, set(listed)
    if losses.scene.was_archived_whole:
        lost, stayed = absent & held.keys(), stayed & held.keys()
    if not stayed or (nearly_all(len(lost), len(stayed)) and losses.are_many(lost)):
        return
    # The table may be older than a session, as when the WAL is lost.
    newest = max(listed[id_] for id_ in stayed)
    older = {s.id for s in losses.described(absent) if millis(s.created) < newest}
    _judge_deleted(losses, older | (absent & traces))


def _was_in_v2(losses: Losses, session_id: str) -> bool:
    head = losses.head(session_id)
    return head is not None and row_history.is_of_v2(head)


def from_an_older_copy(losses: Losses, when: int, ids: set[str]) -> None:
    """Judge those of some sessions that vanished together which an older copy would lack."""
    if ids <= losses.settled:
        return
    held = losses.copies[losses.scene.name]
    others = {id_: listed.created for id_, listed in losses.present.items() if id_ in held}
    stayed = len(others)
    if when:
        stayed = losses.vanishings.get((losses.scene.name, when), (0, stayed))[1]
        gone_since = (i for i, vanished in held.items() if not 0 < vanished <= when)
        others |= {id_: losses.began[id_] for id_ in gone_since if id_ in losses.began}
    newest = older_copy.begun_after_the_copy(losses.described(ids), losses.writes, stayed, others)
    if not newest:
        return
    if not newest.isdisjoint(losses.scene.listing.traces):
        _judge_deleted(losses, newest)
        return
    times = (time for found in losses.shortened.values() for time in found.times)
    if any(abs(time - (when or now())) < SAME_SYNC_MILLIS for time in times):
        losses.judge(newest, GONE, lost=True)  # Other sessions went back along with them.
        return
    losses.ambiguous |= newest - losses.settled
    losses.judge(newest, GONE, lost=losses.are_many(newest) or _freed_no_space(losses, newest))


def _freed_no_space(losses: Losses, ids: set[str]) -> bool:
    """A deletion frees space, which only later writes use up."""
    last_seen = max(millis(session.updated) for session in losses.described(ids))
    if losses.scene.archive is None or any(s.updated > last_seen for s in losses.present.values()):
        return False
    return losses.database.free_bytes * 2 < losses.scene.archive.size(ids)


def _judge_deleted(losses: Losses, ids: set[str]) -> None:
    losses.deleted |= ids - losses.settled
    losses.judge(ids, GONE, lost=False)

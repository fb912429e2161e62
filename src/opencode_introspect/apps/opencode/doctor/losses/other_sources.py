"""Judge the sessions that are known from other stores, from salvage, or from other machines."""

from collections import defaultdict

from opencode_introspect.apps.opencode.doctor.losses import wipes
from opencode_introspect.apps.opencode.doctor.losses.state import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    Losses,
    nearly_all,
)
from opencode_introspect.apps.opencode.inspection import other_stores, row_history
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.model.times import millis


def from_other_stores(losses: Losses) -> None:
    left = losses.database.v1
    ever_held = {*losses.present, *losses.copies[losses.scene.name], *left.deleted, *left.stranded}
    for held in sorted(losses.scene.holdings.values(), key=lambda held: bool(held.groups)):
        if held.store.generation == other_stores.JSON:
            # A project's sessions were imported together, so one that is missing was deleted.
            imported = {group for id_, group in held.groups.items() if id_ in ever_held}
            skipped = [id_ for id_, group in held.groups.items() if group not in imported]
            losses.judge(skipped, JSON_ONLY, lost=True)
            losses.judge(held.sessions, JSON_ONLY, lost=False)
        elif held.is_database:
            losses.judge(held.sessions, OTHER_DATABASE, lost=True)


def from_the_rest_of_the_archive(losses: Losses) -> None:
    """Sessions that were deleted from another store, or that only a salvage found."""
    wiped = not losses.present or GONE in losses.lost.values()
    for source, held in losses.copies.items():
        at_once = defaultdict(set)
        for session_id, vanished in held.items():
            at_once[vanished].add(session_id)
        for when, ids in sorted(at_once.items(), reverse=True):
            heads = filter(None, map(losses.head, ids - losses.settled))
            deleted = [head.id for head in heads if row_history.was_deleted_in_v2(head, source)]
            losses.judge(deleted, GONE, lost=False)
            if when and not wipes.was_wipe(losses, source, when, ids):
                losses.judge(ids, GONE, lost=False)
    salvaged = {*losses.copies[SALVAGED]}
    losses.judge(_missed_by_a_sync(losses, salvaged - losses.settled), GONE, lost=False)
    is_replaced = wiped or _replaced_by_present(losses, salvaged - losses.settled)
    losses.judge(salvaged, GONE, lost=is_replaced)
    losses.judge(losses.archived - losses.foreign.keys(), GONE, lost=wiped)


def from_elsewhere(losses: Losses) -> None:
    """Sessions that were never in OpenCode here. `recover` offers them in two cases only."""
    own = losses.archived - losses.foreign.keys()
    is_corrupt = losses.database.state == "corrupt"
    if not (losses.present or (is_corrupt and own)):  # As on a new computer.
        losses.judge(losses.foreign, ELSEWHERE, lost=True)
    elif is_corrupt or losses.scene.verdicts.rebuilt_at or GONE in losses.lost.values():
        for source in losses.scene.origins.foreign_sources:
            if _is_an_earlier_state(losses, source, own):
                losses.judge(losses.copies[source], GONE, lost=True)
    losses.judge(losses.foreign, ELSEWHERE, lost=False)


def _is_an_earlier_state(losses: Losses, source: str, own: set[str]) -> bool:
    """Whether a source is a copy of this very database, from before it was lost or rebuilt.

    Then it is older than the loss, and has most of this machine's sessions from its time.
    """
    held = losses.copies[source].keys()
    if held <= losses.settled or held.isdisjoint(own):
        return False
    heads = filter(None, map(losses.head, held))
    if not any(row_history.is_from_a_database(head, source) for head in heads):
        return False
    last = max(session.updated for session in losses.described(held))
    lost_at = max(losses.database.schema.born, losses.scene.verdicts.rebuilt_at)
    if losses.database.usable and millis(last) >= lost_at:
        return False
    of_its_time = {session.id for session in losses.described(own) if session.created <= last}
    return len(of_its_time & held) * 2 > len(of_its_time)


def _missed_by_a_sync(losses: Losses, ids: set[str]) -> list[str]:
    """Those that were already gone when the whole database was archived before its loss."""
    if not (ids and losses.scene.was_archived_whole):
        return []
    seen = losses.described(losses.lost.keys() & losses.copies[losses.scene.name])
    last = max((session.updated for session in seen), default=None)
    return [s.id for s in losses.described(ids) if last and s.updated < last]


def _replaced_by_present(losses: Losses, ids: set[str]) -> bool:
    """Whether the sessions that are there now are fewer, and were all started afterwards."""
    if len(ids) <= len(losses.present) or not losses.are_many(ids):
        return False
    last = max(session.created.timestamp() * 1000 for session in losses.described(ids))
    older = sum(listed.created < last for listed in losses.present.values())
    return nearly_all(len(ids), older)

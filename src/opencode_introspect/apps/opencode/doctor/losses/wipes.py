"""Tell a wipe of the database from deletions by the user."""

from opencode_introspect.apps.opencode.doctor.losses.state import (
    SAME_SYNC_MILLIS,
    Losses,
    nearly_all,
)
from opencode_introspect.apps.opencode.inspection import row_history


def was_wipe(
    losses: Losses, source: str, when: int, ids: set[str], *, is_last: bool = False
) -> bool:
    """Whether sessions that vanished together did so by no choice of the user's.

    `when` is 0 if no sync has seen it yet.
    """
    database = losses.database
    if when:
        lost, stayed = losses.vanishings.get((source, when), (0, 1))
    elif not database.usable:
        return True
    else:
        whole = losses.scene.was_archived_whole
        lost = len(ids)
        stayed = len(losses.present.keys() & losses.copies[source] if whole else losses.present)
    if nearly_all(lost, stayed) and (lost > len(ids) or losses.are_many(ids)):
        return True
    if source != losses.scene.name:
        return False
    if losses.wiped_at is not None and abs(losses.wiped_at - when) < SAME_SYNC_MILLIS:
        return True
    if is_last and not stayed and not database.usable:
        return True
    return database.usable and _is_newer_than(losses, ids, stayed)


def _is_newer_than(losses: Losses, ids: set[str], stayed: int) -> bool:
    """Whether the database is another one than that which held these sessions."""
    projects = {row_history.project_id(head) for head in filter(None, map(losses.head, ids))}
    if not stayed and projects.isdisjoint(losses.database.projects):
        return True  # Deleting a session keeps its project.
    born = losses.database.schema.born
    # A new file has old sessions too, where OpenCode imported the JSON files once more.
    own = (listed for id_, listed in losses.present.items() if id_ not in losses.in_json)
    if stayed and (ids <= losses.in_json or any(listed.created < born for listed in own)):
        return False
    return all(s.updated.timestamp() * 1000 < born for s in losses.described(ids))

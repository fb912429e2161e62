"""Tell the sessions that were lost from those that the user deleted."""

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.losses import (
    other_sources,
    own_database,
    pages,
    partial,
)
from opencode_introspect.apps.opencode.doctor.losses.state import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState

__all__ = ["ELSEWHERE", "GONE", "JSON_ONLY", "OTHER_DATABASE", "V1_ONLY", "Losses", "find_losses"]


def find_losses(scene: StoreState) -> Losses:
    """Judge each session that OpenCode lacks. The strongest evidence comes first, and decides."""
    losses = Losses(scene)
    if scene.uses_database and not losses.database.schema.unknown:
        own_database.from_notes(losses)
        pages.from_an_intact_table(losses)
        own_database.from_remnants(losses)
        own_database.from_the_archived_database(losses)
        other_sources.from_other_stores(losses)
        other_sources.from_the_rest_of_the_archive(losses)
        other_sources.from_elsewhere(losses)
        partial.from_within_sessions(losses)
    elif not scene.uses_database:
        losses.settled |= {id_ for held in scene.holdings.values() for id_ in held.sessions}
        if scene.workspace.given and scene.archive:  # In a backup, these were not missing.
            copies = scene.archive.every_copy(NAME)
            losses.settled |= {session_id for session_id, *_, vanished in copies if not vanished}
        losses.judge(losses.archived, GONE, lost=False)
    return losses

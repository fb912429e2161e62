"""When the database's own pages are worth salvaging."""

from opencode_introspect.apps.opencode.doctor.losses import GONE, Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState


def _has_traces(scene: StoreState) -> bool:
    from opencode_introspect.apps.opencode.salvage.into_archive import has_traces

    return has_traces(scene.path)


def _is_unexplained(scene: StoreState, losses: Losses) -> bool:
    """The archive knows of no session that left, and nobody has looked at the pages yet."""
    return scene.is_examinable and not (scene.was_salvaged or losses.with_code(GONE, lost=False))


def were_emptied(scene: StoreState, losses: Losses) -> bool:
    return _is_unexplained(scene, losses) and not scene.database.sessions and _has_traces(scene)


def were_mostly_emptied(scene: StoreState, losses: Losses) -> bool:
    database = scene.database
    is_sparse = database.free_bytes * 2 > database.size
    return _is_unexplained(scene, losses) and is_sparse and _has_traces(scene)


def must_be_salvaged(scene: StoreState, losses: Losses) -> bool:
    """Whether a repair would set aside, or write over, history that may be nowhere else."""
    database = scene.database
    if not database.usable:
        return database.state == "corrupt" or bool(database.wal_size)
    if wiped := losses.with_code(GONE):
        seen_to = scene.verdicts.lost  # By an earlier repair.
        return not seen_to.keys() >= {*wiped} and _has_traces(scene)
    return were_emptied(scene, losses)

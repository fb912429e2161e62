"""What `doctor` says of the space that `shrink` can free, and of the sessions that it took out."""

import os
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import SHRUNK, Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DamageError,
    read_transaction,
)
from opencode_introspect.apps.opencode.shrink import event_diffs, links
from opencode_introspect.apps.opencode.shrink.leftovers import (
    SNAPSHOTS,
    old_work_files,
    snapshot_leftovers,
)
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.recovery.phrases import count_sessions, restore_command
from opencode_introspect.recovery.results import Level, Problem
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import file_size

_SHRINK = "ocin shrink"
# In between, a finding is given if it is about over half of the database.
_NEVER_WORTH_MENTIONING = 1_000_000
_ALWAYS_WORTH_MENTIONING = 100_000_000
_WORTH_A_WARNING = 1_000_000_000


def _level(size: int) -> Level:
    return "warning" if size > _WORTH_A_WARNING else "info"


def event_bloat(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report a database that is large because of its event log or its free pages."""
    database = state.database
    size = database.size + database.wal_size
    if not state.can_check_rows or size < _NEVER_WORTH_MENTIONING:
        return
    threshold = max(_NEVER_WORTH_MENTIONING, min(size / 2, _ALWAYS_WORTH_MENTIONING))
    parts = {
        "copies of file diffs in the event log": _diff_bytes(state),
        "free pages": database.free_bytes,
    }
    reclaimable = sum(parts.values())
    if reclaimable > threshold:
        causes = [f"{file_size(part)} of {name}" for name, part in parts.items() if part]
        message = (
            f"`ocin shrink` can free about {file_size(reclaimable)} of the database's "
            f"{file_size(size)}: {' and '.join(causes)}. Do not delete events or run VACUUM by "
            "hand. That erases what `ocin salvage` can still save."
        )
        yield Problem("event-bloat", _level(reclaimable), message, (), _SHRINK)
    elif (event_bytes := min(database.event_bytes, size)) > threshold:
        message = (
            f"OpenCode's event log takes about {file_size(event_bytes)} of the database's "
            f"{file_size(size)}. Do not delete it by hand. `ocin shrink --older-than 90d` takes "
            "old sessions out with their events, and the archive keeps the sessions."
        )
        yield Problem("event-bloat", "info", message)


def _diff_bytes(state: StoreState) -> int:
    """Measure the diffs in the event log. The result is cached until the database changes."""

    def measure() -> int:
        try:
            with read_transaction(state.path) as rows:
                return event_diffs.bytes_in_events(rows).total()
        except DamageError:
            return 0  # Nothing can be freed before a repair, and `--deep` reports the damage.

    stamp = DatabaseSource(state.source_name, state.path).stamp()
    return int(state.cache.cached("event diffs", stamp, measure))


def snapshot_garbage(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report the temporary files that interrupted git runs left in the snapshots."""
    folder = locate.data_folder()
    size = 0 if state.workspace.source_paths else sum(snapshot_leftovers(folder).values())
    if size > _NEVER_WORTH_MENTIONING:
        message = (
            f"Interrupted git runs left {file_size(size)} of temporary files, such as tmp_pack_*, "
            f"in {tilde(os.path.join(folder, SNAPSHOTS))}. `ocin shrink` frees that. Keep the rest "
            "of the folder, because OpenCode's undo needs it."
        )
        yield Problem("snapshot-garbage", _level(size), message, (), _SHRINK)


def shrink_unfinished(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report what an interrupted `shrink` left: the database on another disk, or a work file."""
    if advice := links.missing_target_advice(state.path):
        yield Problem("shrink-unfinished", "error", advice)
    elif links.link_to_work_file(state.path):
        message = (
            f"`ocin shrink` was interrupted, so the database is still at "
            f"{tilde(state.database.path)}. OpenCode finds it through a link. Keep that file, and "
            "keep its disk connected, until the command has moved it back."
        )
        yield Problem("shrink-unfinished", "warning", message, (), _SHRINK)
    elif state.path and (files := old_work_files(state)):
        message = (
            f"A run of ocin that has not finished left {file_size(sum(files.values()))} in "
            f"{' and '.join(map(tilde, files))}. OpenCode does not use that copy, and it may hold "
            "your logins. `ocin shrink` deletes it."
        )
        yield Problem("shrink-unfinished", "warning", message, (), _SHRINK)


def sessions_shrunk(_: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report the sessions that `shrink` took out of OpenCode."""
    if ids := losses.left_out_with(SHRUNK):
        message = (
            f"`ocin shrink` took {count_sessions(ids)} out of OpenCode. Nothing is lost: you can "
            "read and search the archived copies, and `restore` puts one back."
        )
        yield Problem(SHRUNK, "info", message, ids, restore_command(ids))


CHECKS = (event_bloat, snapshot_garbage, shrink_unfinished, sessions_shrunk)

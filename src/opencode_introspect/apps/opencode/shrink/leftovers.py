"""Find the temporary files that interrupted runs of git, or of `shrink` itself, left behind.

Nothing else in `snapshot/` may go. Without it, an undo deletes the files that a turn only edited.
"""

import os
import time
from contextlib import suppress
from glob import glob

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.shrink import links
from opencode_introspect.apps.opencode.shrink.notes import ShrinkNotes
from opencode_introspect.apps.opencode.writing.store_files import draft_path
from opencode_introspect.support.file_stamps import file_size

SNAPSHOTS = "snapshot"
# A project's repository is in its own folder, or in a subfolder for each worktree.
_PACK_FOLDERS = ("*/objects/pack", "*/*/objects/pack")
_TEMPORARY_NAMES = ("tmp_*", ".tmp-*")
# A git run can outlive the OpenCode that started it, and still be writing a newer file.
_MIN_AGE_SECONDS = 3600


def snapshot_leftovers(data_folder: str) -> dict[str, int]:
    """Return the size of each leftover, by its path. Links are not followed."""
    root = os.path.realpath(os.path.join(data_folder, SNAPSHOTS))
    patterns = [f"{folder}/{name}" for folder in _PACK_FOLDERS for name in _TEMPORARY_NAMES]
    sizes = {}
    for name in (name for pattern in patterns for name in glob(pattern, root_dir=root)):
        path = os.path.normpath(os.path.join(root, name))
        if os.path.realpath(path) == path and os.path.isfile(path):
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if time.time() - status.st_mtime > _MIN_AGE_SECONDS:
                    sizes[path] = status.st_size
    return sizes


def old_work_files(state: StoreState) -> dict[str, int]:
    """Return the size of each work file that is not the database, by its path."""
    notes = ShrinkNotes(state.workspace.storage.archive_path, state.path)
    place = links.link_to_work_file(state.path) or state.database.path
    return {
        path: file_size(path)
        for path in (draft_path(place), notes.work_file)
        if path and os.path.lexists(path) and path != state.database.path
    }

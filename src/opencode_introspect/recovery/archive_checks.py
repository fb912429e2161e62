"""The archive was damaged."""

import os
import shlex
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.archive import replace
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.model.times import stored_moment
from opencode_introspect.recovery.phrases import sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.folders import tilde

ARCHIVE_DAMAGED = "archive-damaged"


def archive_damaged(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if scene.archive is None:
        return
    entries = scene.archive.damage.reported()
    set_aside = replace.set_aside(scene.workspace.storage.archive_path)
    if entries:
        ids = tuple(sorted(entries.keys() - {UNKNOWN_SESSIONS}))
        wholly = [id_ for id_ in ids if scene.archive.session_token(id_) is None]
        lost = []
        if wholly:
            lost.append(f"all of {sessions(wholly)}")
        if partly := set(ids) - set(wholly):
            lost.append(f"part of {sessions(partly)}")
        if UNKNOWN_SESSIONS in entries:
            lost.append("possibly sessions that left no trace")
        noticed = stored_moment(min(damage.noticed for damage in entries.values())).astimezone()
        message = (
            f"On {noticed:%Y-%m-%d} the archive was found damaged, emptied or replaced. It lost "
            f"{', and '.join(lost)}. OpenCode's data does not have that, but a backup may. With no "
            f"backup, `ocin doctor --dismiss {ARCHIVE_DAMAGED}` accepts the loss."
        )
        yield Problem(ARCHIVE_DAMAGED, "error", message, ids, f"ocin sync {_backup_folder(scene)}")
    elif set_aside:
        message = (
            "The archive was damaged, and ocin has rebuilt it. If that happens again, the disk may "
            f"be failing. You can delete the damaged file: {' '.join(map(tilde, set_aside))}"
        )
        yield Problem("archive-rebuilt", "info", message)


def _backup_folder(scene: StoreState) -> str:
    """The folder with this machine's newest backup that is still there, or a placeholder."""
    made = MachineFile(scene.workspace.storage.archive_path).backups
    newest = next((path for path in reversed(made) if os.path.isdir(path)), None)
    return shlex.quote(os.path.dirname(newest)) if newest else "BACKUP"


CHECKS = (archive_damaged,)

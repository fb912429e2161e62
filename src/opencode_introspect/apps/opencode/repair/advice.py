"""Notes on what the user may still want to do after `restore`."""

import shlex
from collections.abc import Collection

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.recovery.phrases import restore_command, sessions
from opencode_introspect.support.words import count


def on_missing_folders(scene: StoreState, session_ids: Collection[str]) -> list[str]:
    heads = filter(None, map(scene.head, session_ids))
    folders = [row_history.described(head).directory for head in heads]
    missing = [f for f in folders if is_absolute(f) and scene.folders.spelling(f) is None]
    if not missing:
        return []
    command = shlex.join(["ocin", "move", missing[0], "NEW_FOLDER"])
    others = " `ocin doctor` names the other folders." if len(set(missing)) > 1 else ""
    return [
        f"The folder of {sessions(missing)} is not on this computer, and OpenCode needs one to "
        f"continue. Afterwards run: {command}{others}"
    ]


def on_undone_turns(scene: StoreState, session_ids: Collection[str]) -> list[str]:
    notes = []
    for session_id in session_ids:
        stored = scene.archive.stored(session_id) if scene.archive else None
        if stored and (undone := Restorable(stored).undone):
            notes.append(
                f"It leaves out {count(len(undone), 'message')} that an undo seems to have "
                "deleted. If an older database was put in place instead, run: "
                f"{restore_command([session_id])} --undone"
            )
    return notes

"""Write the notes that tell the user what is left to do after a repair."""

from collections.abc import Collection

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.reading.transcript import transcript
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.archive import packs
from opencode_introspect.archive.packs import Packed
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids, restore_command
from opencode_introspect.support import command_lines, compression
from opencode_introspect.support.words import count


def on_missing_folders(state: StoreState, session_ids: Collection[str]) -> list[str]:
    """Advise `ocin move` if the folder of a restored session does not exist here."""
    heads = filter(None, map(state.head, session_ids))
    folders = [row_history.describe(head).directory for head in heads]
    missing = [
        folder
        for folder in folders
        if is_absolute(folder) and state.folders.canonical_path(folder) is None
    ]
    if not missing:
        return []
    command = command_lines.join(["ocin", "move", missing[0], "NEW_FOLDER"])
    others = "`ocin doctor` lists all missing folders. " if len(set(missing)) > 1 else ""
    return [
        f"The folder of {count_sessions(missing)} is not on this computer. OpenCode can continue a "
        f"session only in a folder that exists. {others}Afterwards run: {command}"
    ]


def on_revivals(state: StoreState, session_ids: Collection[str]) -> list[str]:
    """Say where the originals of a revived session stay, and what to do next."""
    if not session_ids:
        return []
    kept = "The archive keeps the originals, and `ocin show` still prints what is removed."
    if not state.forgotten.isdisjoint(session_ids):
        kept += " Of a session that you told ocin to forget, only `ocin undo` has them."
    return [f"{kept} If the provider refuses the next prompt too, run `ocin doctor` again."]


def on_queued_prompts(state: StoreState, session_ids: Collection[str]) -> list[str]:
    """Name the sessions that come back without their queued prompts.

    OpenCode would send such a prompt at the next run, when the user no longer expects it.
    """
    archived = filter(None, map(state.archive.packed, session_ids)) if state.archive else ()
    ids = [packed.id for packed in archived if _has_queued_prompt(packed)]
    if not ids:
        return []
    return [
        f"The queued prompts of {count_sessions(ids)} ({list_short_ids(ids)}) are not sent again. "
        f"To read them, run: ocin show {short_id(ids[0])}"
    ]


def _has_queued_prompt(packed: Packed) -> bool:
    try:
        # Few sessions ever had a queue, and the others need not be decoded.
        if all(packs.kinds_in(pack.data).isdisjoint(kinds.QUEUES) for pack in packed.packs):
            return False
        return any(not prompt.gone for prompt in transcript(packed.unpack(to_show=True)).queued)
    except (compression.DamagedError, ValueError, KeyError):
        return False  # Writing the session reports the damage.


def on_undone_turns(state: StoreState, session_ids: Collection[str]) -> list[str]:
    """Say how many messages are left out as undone, and how to restore those too."""
    notes = []
    for session_id in session_ids:
        stored = state.archive.stored(session_id) if state.archive else None
        if stored and (undone := Restorable(stored).undone):
            notes.append(
                f"This leaves out {count(len(undone), 'message')} that you seem to have undone in "
                "OpenCode. If the real cause was an older copy of the database, run: "
                f"{restore_command([session_id])} --undone"
            )
    return notes

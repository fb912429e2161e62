"""Reverse the last applied plan, keeping whatever OpenCode wrote since."""

import os
import time
from contextlib import closing, suppress
from itertools import islice

from opencode_introspect.apps.opencode import NAME, processes, shrink
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.repair import applying, json_store, new_database, preflight
from opencode_introspect.apps.opencode.repair.executor import PAUSE_SECONDS
from opencode_introspect.apps.opencode.shrink.notes import ShrinkNotes
from opencode_introspect.apps.opencode.shrink.undo import undo_shrink
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery import journal as journals
from opencode_introspect.recovery.journal import NO_SESSION, Applied, Journal, JournalEntry
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.recovery.repair_notes import RepairNotes
from opencode_introspect.recovery.results import Repair, Step
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

_SESSIONS_PER_TRANSACTION = 20


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    """Carry out `ocin undo`. Without `apply`, only describe what it would reverse."""
    if not journals.exists(workspace.storage.archive_path):
        return Repair(applied=False, actions=[], notes=[])
    with closing(Journal(workspace.storage.archive_path, NAME)) as journal:
        if (last := journal.last()) is None:
            return Repair(applied=False, actions=[], notes=[])
        loss_codes = {entry.session: entry.loss for entry in journal.entries(last.number)}
        loss_codes.pop(NO_SESSION, None)
        steps = [last.undo_step(loss_codes, "OpenCode")]
        if last.aside:
            message = "Rename the new database, and put the old one back."
            steps.append(Step("set-aside", message))
        if last.command == shrink.COMMAND:
            journal.close()  # The restore opens it again.
            return undo_shrink(workspace, last, steps[0], apply=apply)
        if not apply:
            return Repair(
                applied=False,
                actions=steps,
                notes=["Anything that OpenCode has written since then is kept."],
            )

        if os.path.isdir(last.database):
            notes = _reverse_json_files(workspace, journal, last)
        else:
            notes = _reverse(workspace, journal, last, loss_codes)
        return Repair(applied=True, actions=steps, notes=notes)


def _reverse_json_files(workspace: Workspace, journal: Journal, last: Applied) -> list[str]:
    """Reverse a plan for the files of OpenCode 1.1 or older, and return notes for the user."""
    applying.sync(workspace, damaged=True)
    kept = json_store.reverse_plan(journal, last)
    journal.drop(last.number)
    applying.sync(workspace, damaged=True)
    return _note_on_kept(kept)


def _note_on_kept(kept: list[str]) -> list[str]:
    if not kept:
        return []
    return [
        f"OpenCode has written to {count_sessions(kept)} since ({list_short_ids(kept)}). Those "
        "changes are kept, with the restored rows that they need."
    ]


def _reverse(
    workspace: Workspace, journal: Journal, last: Applied, loss_codes: dict[str, str | None]
) -> list[str]:
    """Reverse a plan, and return notes for the user.

    `loss_codes` has each session that the plan changed, with its finding's code if it was lost.
    """
    workspace.close()
    preflight.require_no_deleted_file_in_use(last.database)
    if last.aside:
        preflight.require_closed(last.database, new_database.WHY_OPENCODE_MUST_BE_CLOSED)
    is_running = bool(processes.holders(os.path.realpath(last.database)))
    database = DatabaseFacts(last.database)
    if database.schema.unknown_reason or not (database.is_usable or last.aside):
        fault = database.schema.unknown_reason or f"it is {database.state}"
        raise WriteError(
            f"Cannot undo anything in {tilde(last.database)}, because {fault}. Nothing was "
            "changed. Run `ocin doctor`."
        )
    applying.sync(workspace, damaged=not database.is_usable)
    repair_notes = RepairNotes(workspace.storage.archive_path, last.database)
    # Without this note, the sessions that undo removes again would look deleted by the user.
    repair_notes.set_lost(
        repair_notes.lost | {session_id: code for session_id, code in loss_codes.items() if code}
    )

    kept = _reverse_rows(journal, last, pause=is_running) if database.is_usable else []
    repair_notes.set_lost(
        {
            session_id: code
            for session_id, code in repair_notes.lost.items()
            if session_id not in kept
        }
    )
    notes = _put_old_database_back(journal, last, last.aside) if last.aside else []
    journal.drop(last.number)

    after = DatabaseFacts(last.database)
    applying.sync(workspace, damaged=not after.is_usable)
    removed = database.sessions.keys() - after.sessions.keys()
    never_lost = {
        session_id
        for session_id in removed
        if session_id in loss_codes and not (loss_codes[session_id] or last.aside)
    }
    # Each goes back to what it was before its restore: taken out by `shrink`, or else deleted.
    shrink_notes = ShrinkNotes(workspace.storage.archive_path, last.database)
    shrink_notes.add_removed(never_lost & shrink_notes.removed.keys())
    repair_notes.add_deleted(never_lost - shrink_notes.removed.keys())
    return notes + _note_on_kept(kept)


def _reverse_rows(journal: Journal, last: Applied, *, pause: bool) -> list[str]:
    """Reverse a plan's changes to rows. Return the sessions in which some changes had to stay."""
    kept = []
    entries = journal.entries(last.number)
    with closing(WritableDatabase(last.database)) as target:
        while batch := list(islice(entries, _SESSIONS_PER_TRANSACTION)):
            with target.undoing():
                for entry in batch:
                    if not _reverse_session(target, entry) and entry.session != NO_SESSION:
                        kept.append(entry.session)
            if pause:
                time.sleep(PAUSE_SECONDS)
    return list(dict.fromkeys(kept))


def _reverse_session(target: WritableDatabase, entry: JournalEntry) -> bool:
    """Reverse the changes to one session, and return whether all of them could be reversed."""
    untouched = target.fingerprint(entry.session) == entry.fingerprint
    if not target.reverse(entry.session, entry.changes, untouched=untouched):
        return False
    for path, size in entry.files.items():
        with suppress(OSError):
            if os.path.getsize(path) == size:
                os.remove(path)
    return True


def _put_old_database_back(journal: Journal, last: Applied, aside: str) -> list[str]:
    """Swap the old database back in, unless the new one still has sessions.

    An empty database must not stay, because it would stop OpenCode from importing its JSON files.
    """
    database, notes = DatabaseFacts(last.database), []
    if database.is_usable and database.sessions:
        note = "The new database stays, because OpenCode has used it."
        if store_files.exists(aside):
            note += f" The old one is still at {tilde(aside)}."
        return [note]
    with new_database.explain_rename_errors(database.path):
        if database.is_usable:
            preflight.require_closed(last.database, new_database.WHY_OPENCODE_MUST_BE_CLOSED)
            journal.note_replacement(last.number, aside)
            unused = store_files.set_aside_name(database.path, "undone")
            store_files.move_database(database.path, unused)
            notes.append(f"The new database is now at {tilde(unused)}. It may hold recent logins.")
        if store_files.can_move_back(aside, database.path, last.time):
            store_files.move_back(aside, database.path)
    return notes

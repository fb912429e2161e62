"""Reverse the last applied plan, keeping whatever OpenCode wrote since."""

import os
import time
from contextlib import closing, suppress
from itertools import islice

from opencode_introspect.apps.opencode import processes
from opencode_introspect.apps.opencode.doctor.repair_notes import RepairNotes
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.apps.opencode.repair import applying, new_database, preflight
from opencode_introspect.apps.opencode.repair.executor import PAUSE_SECONDS
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery import journal as journals
from opencode_introspect.recovery.journal import NO_SESSION, Applied, Journal, JournalEntry
from opencode_introspect.recovery.phrases import named, sessions
from opencode_introspect.recovery.results import Repair, Step
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

_SESSIONS_PER_TRANSACTION = 20


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    if not journals.exists(workspace.storage.archive_path):
        return Repair(False, [], [])
    with closing(Journal(workspace.storage.archive_path)) as journal:
        if (last := journal.last()) is None:
            return Repair(False, [], [])
        losses = {entry.session: entry.loss for entry in journal.entries(last.number)}
        losses.pop(NO_SESSION, None)
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last.time / 1000))
        whom = f" to {sessions(losses)}" if losses else ""
        message = f"Reverse what `{last.command}` did{whom} on {when}."
        steps = [Step("undo", message, tuple(losses))]
        if last.aside:
            message = "Set the new database aside, and put back what was in its place."
            steps.append(Step("set-aside", message))
        if not apply:
            return Repair(False, steps, ["What OpenCode wrote since then stays."])

        notes = _reverse(workspace, journal, last, losses)
        return Repair(True, steps, notes)


def _reverse(
    workspace: Workspace, journal: Journal, last: Applied, losses: dict[str, str | None]
) -> list[str]:
    workspace.close()
    preflight.require_none_adrift(last.database)
    if last.aside:
        preflight.require_closed(last.database, new_database.WHILE_OPEN)
    is_running = bool(processes.holders(os.path.realpath(last.database)))
    database = Inspection(last.database)
    if database.schema.unknown or not (database.usable or last.aside):
        fault = database.schema.unknown or f"it is {database.state}"
        raise WriteError(
            f"Cannot undo anything in {tilde(last.database)}, as {fault}. Nothing was changed. Run "
            "`ocin doctor`."
        )
    applying.sync(workspace, damaged=not database.usable)
    verdicts = RepairNotes(workspace.storage.archive_path, last.database)
    verdicts.set_lost(verdicts.lost | {id_: code for id_, code in losses.items() if code})

    kept: dict[str, None] = {}
    if database.usable:
        entries = journal.entries(last.number)
        with closing(WritableDatabase(last.database)) as target:
            while batch := list(islice(entries, _SESSIONS_PER_TRANSACTION)):
                with target.undoing():
                    kept |= {e.session: None for e in batch if not _reverse_one(target, e)}
                time.sleep(PAUSE_SECONDS * is_running)
    kept.pop(NO_SESSION, None)
    verdicts.set_lost({id_: code for id_, code in verdicts.lost.items() if id_ not in kept})
    notes = _put_back(journal, last, last.aside) if last.aside else []
    journal.drop(last.number)

    after = Inspection(last.database)
    applying.sync(workspace, damaged=not after.usable)
    removed = database.sessions.keys() - after.sessions.keys()
    verdicts.add_deleted(
        id_ for id_ in removed if id_ in losses and not (losses[id_] or last.aside)
    )
    if kept:
        notes.append(
            f"OpenCode has written to {sessions(kept)} since ({named(list(kept))}). That stays, "
            "with all that it rests on."
        )
    return notes


def _reverse_one(target: WritableDatabase, entry: JournalEntry) -> bool:
    untouched = target.fingerprint(entry.session) == entry.fingerprint
    whole = target.reverse(entry.session, entry.changes, untouched=untouched)
    for path, size in entry.files.items() if whole else ():
        with suppress(OSError):
            if os.path.getsize(path) == size:
                os.remove(path)
    return whole


def _put_back(journal: Journal, last: Applied, aside: str) -> list[str]:
    """An empty database would block OpenCode's own import of JSON files, so it does not stay."""
    database, notes = Inspection(last.database), []
    if database.usable and database.sessions:
        old = f" The old one is still at {tilde(aside)}." * store_files.exists(aside)
        return [f"The new database stays, as OpenCode has used it.{old}"]
    with new_database.renaming(database.path):
        if database.usable:
            preflight.require_closed(last.database, new_database.WHILE_OPEN)
            journal.note_replacement(last.number, aside)
            unused = store_files.aside_name(database.path, "undone")
            store_files.move_database(database.path, unused)
            notes.append(
                f"The emptied database is at {tilde(unused)}, in case you logged in since."
            )
        if store_files.can_move_back(aside, database.path, last.time):
            store_files.move_back(aside, database.path)
    return notes

"""Reverse the last applied plan, keeping whatever OpenCode wrote since."""

import os
import time
from contextlib import closing, suppress
from itertools import islice

from opencode_introspect.doctor.phrases import named, sessions
from opencode_introspect.doctor.scene import OWED
from opencode_introspect.model.recovery import Repair, Step
from opencode_introspect.opencode import running
from opencode_introspect.opencode.health.inspection import Inspection
from opencode_introspect.opencode.writing import files
from opencode_introspect.opencode.writing.target import Target, WriteError
from opencode_introspect.repair import journal as journals
from opencode_introspect.repair import preflight, replacement, run
from opencode_introspect.repair.executor import PAUSE_SECONDS
from opencode_introspect.repair.journal import Applied, Entry, Journal
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.notes import Notes
from opencode_introspect.workspace import Workspace

_SESSIONS_PER_TRANSACTION = 20


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    if not journals.exists(workspace.storage.archive_path):
        return Repair(False, [], [])
    with closing(Journal(workspace.storage.archive_path)) as journal:
        if (last := journal.last()) is None:
            return Repair(False, [], [])
        losses = {entry.session: entry.loss for entry in journal.entries(last.number)}
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last.time / 1000))
        message = f"Reverse what `{last.command}` did to {sessions(losses)} on {when}."
        steps = [Step("undo", message, tuple(losses))]
        if last.aside:
            message = "Set the new database aside, and put back what was in its place."
            steps.append(Step("set-aside", message))
        if not apply:
            return Repair(False, steps, ["What OpenCode wrote since then stays."])

        notes = _reverse(workspace, journal, last, {i: code for i, code in losses.items() if code})
        journal.drop(last.number)
        return Repair(True, steps, notes)


def _reverse(
    workspace: Workspace, journal: Journal, last: Applied, lost: dict[str, str]
) -> list[str]:
    workspace.close()
    preflight.require_none_adrift(last.database)
    if last.aside:
        preflight.require_closed(last.database, replacement.WHILE_OPEN)
    is_running = bool(running.holders(os.path.realpath(last.database)))
    database = Inspection(last.database)
    if database.schema.unknown or not (database.usable or last.aside):
        fault = database.schema.unknown or f"it is {database.state}"
        raise WriteError(
            f"Cannot undo anything in {tilde(last.database)}, as {fault}. Nothing was changed. Run "
            "`ocin doctor`."
        )
    run.sync(workspace, damaged=not database.usable)
    owed, name = Notes(workspace.storage.archive_path, OWED), last.database
    owed.put(name, owed.entries.get(name, {}) | lost)

    kept: dict[str, None] = {}
    if database.usable:
        entries = journal.entries(last.number)
        with closing(Target(last.database)) as target:
            while batch := list(islice(entries, _SESSIONS_PER_TRANSACTION)):
                with target.undoing():
                    kept |= {e.session: None for e in batch if not _reverse_one(target, e)}
                time.sleep(PAUSE_SECONDS * is_running)
    owed.put(name, {id_: code for id_, code in owed.entries[name].items() if id_ not in kept})
    notes = _put_back(last.database, last.aside) if last.aside else []
    if kept:
        notes.append(
            f"OpenCode has written to {sessions(kept)} since ({named(list(kept))}). That stays, "
            "with all that it rests on."
        )
    return notes


def _reverse_one(target: Target, entry: Entry) -> bool:
    untouched = target.fingerprint(entry.session) == entry.fingerprint
    whole = target.reverse(entry.session, entry.changes, untouched=untouched)
    for path, size in entry.files.items() if whole else ():
        with suppress(OSError):
            if os.path.getsize(path) == size:
                os.remove(path)
    return whole


def _put_back(path: str, aside: str) -> list[str]:
    """An empty database would block OpenCode's own import of JSON files, so it does not stay."""
    database, notes = Inspection(path), []
    if database.usable and database.sessions:
        old = f" The old one is still at {tilde(aside)}." * files.exists(aside)
        return [f"The new database stays, as OpenCode has used it.{old}"]
    if database.usable:
        preflight.require_closed(path, replacement.WHILE_OPEN)
        unused = files.aside_name(database.path, "undone")
        files.move_database(database.path, unused)
        notes.append(f"The emptied database is at {tilde(unused)}, in case you logged in since.")
    if not files.exists(database.path):
        files.move_database(aside, database.path)
    return notes

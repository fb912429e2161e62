"""Build a new database as a draft file, and put it in place only once it is complete."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import apsw

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DatabaseFacts,
    read_transaction,
)
from opencode_introspect.apps.opencode.program import Program
from opencode_introspect.apps.opencode.repair import preflight
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.support.folders import flush, tilde

WHY_OPENCODE_MUST_BE_CLOSED = "replacing the file now would corrupt it"


def missing_program_note(state: StoreState, session_ids: Iterable[str]) -> str | None:
    """Say which OpenCode is needed to create a database for these sessions, if it is missing."""
    installed = state.installed
    if installed.version >= (2,):
        return None
    would_reuse_schema = not installed.supports_database and state.database.state == "corrupt"
    if would_reuse_schema and store_files.copy_schema(state.path, ":memory:"):
        return None
    if any(row_history.is_of_v2(head) for head in map(state.head, session_ids) if head):
        return preflight.NEEDS_V2_DATABASE
    return None if installed.supports_database else preflight.NEEDS_PROGRAM


def prepare(draft: str, state: StoreState, program: Program | None) -> None:
    """Give the draft a schema: from the installed OpenCode, or else from the corrupt database."""
    is_corrupt = state.database.state == "corrupt"
    if program:
        template = program.new_database(state.installed.version, f"{program.home}/new.db")
        with read_transaction(template) as rows:
            store_files.copy_database(rows.connection, draft)
        store_files.remove_projects(draft)
    elif not (is_corrupt and store_files.copy_schema(state.path, draft)):
        message = preflight.NEEDS_PROGRAM
        if not is_corrupt:
            message += " Or start OpenCode once and close it, then run the command again."
        raise WriteError(f"{message}\nOpenCode's data was not changed, and no session is lost.")
    result = DatabaseFacts(draft)
    if result.schema.unknown_reason or not result.is_usable:
        raise WriteError(
            "This release of ocin does not know the schema of the installed OpenCode: "
            f"{result.schema.unknown_reason or result.damage}. Nothing was changed. Upgrade ocin."
        )


def reverse_unfinished_swap(journal: Journal) -> None:
    """Put the old database back if a repair stopped between renaming it and installing the new."""
    last = journal.last()
    if last and last.aside and not last.finished:
        path = os.path.realpath(last.database)
        if store_files.can_move_back(last.aside, path, last.time):
            with explain_rename_errors(path):
                store_files.move_back(last.aside, path)
            journal.drop(last.number)


@contextmanager
def explain_rename_errors(path: str) -> Iterator[None]:
    """Turn a failed rename into an error that tells the user what to do."""
    try:
        yield
    except OSError as error:
        name = tilde(error.filename or path)
        raise WriteError(
            f"Cannot rename {name} ({error.strerror}). Another program, such as a virus scanner, "
            "may have it open. No file was deleted. Run the command again in a moment."
        ) from error


def install(draft: str, state: StoreState, journal: Journal, plan_number: int) -> list[str]:
    """Rename the old database, and put the draft in its place. Return notes for the user."""
    old = state.database
    with closing(apsw.Connection(draft)) as connection:
        connection.execute("PRAGMA journal_mode = WAL").fetchall()
    flush(draft)
    preflight.require_closed(state.path, WHY_OPENCODE_MUST_BE_CLOSED)
    if (current := DatabaseFacts(state.path)).is_usable and old.state != "corrupt":
        raise WriteError(
            f"OpenCode created a new {tilde(current.path)} during the repair. Nothing was changed. "
            "Run the command again."
        )
    aside = store_files.set_aside_name(
        old.path, "corrupt" if old.state == "corrupt" else "replaced"
    )
    journal.note_replacement(plan_number, aside)
    state.repair_notes.note_rebuilding()
    with explain_rename_errors(old.path):
        try:
            store_files.move_database(old.path, aside)
            store_files.move_database(draft, old.path)
        except OSError:
            if not store_files.exists(aside) and os.path.lexists(draft):
                journal.drop(plan_number)  # Nothing was replaced, so there is nothing to undo.
            reverse_unfinished_swap(journal)
            raise
    notes = ["The new database has no logins, so you may have to log in to your providers again."]
    if old.size or old.wal_size:
        notes.append(
            f"The old database is at {tilde(aside)}. It may hold credentials, so do not share it."
        )
    return notes

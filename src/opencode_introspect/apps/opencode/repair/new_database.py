"""Make a new database as a draft, and put it in place only once it is whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import apsw

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection, reading
from opencode_introspect.apps.opencode.program import Program
from opencode_introspect.apps.opencode.repair import preflight
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.support.folders import flush, tilde

WHILE_OPEN = "replacing the file under it would corrupt that"


def unmet_need(scene: StoreState, session_ids: Iterable[str]) -> str | None:
    """Which program it takes to make a database for these sessions, if that is not at hand."""
    installed = scene.installed
    if installed.version >= (2,):
        return None
    is_corrupt = scene.database.state == "corrupt"
    if (
        not installed.has_database
        and is_corrupt
        and store_files.copy_schema(scene.path, ":memory:")
    ):
        return None
    if any(row_history.is_of_v2(head) for head in map(scene.head, session_ids) if head):
        return preflight.NEEDS_V2_DATABASE
    return None if installed.has_database else preflight.NEEDS_PROGRAM


def prepare(draft: str, scene: StoreState, program: Program | None) -> None:
    """Give the draft a schema that OpenCode made: just now, or for the damaged database."""
    if program:
        with reading(
            program.new_database(scene.installed.version, f"{program.home}/new.db")
        ) as rows:
            store_files.copy_database(rows.connection, draft)
        store_files.remove_projects(draft)
    elif not (scene.database.state == "corrupt" and store_files.copy_schema(scene.path, draft)):
        instead = " Or start OpenCode once and close it, then run the command again."
        if scene.database.state == "corrupt":
            instead = ""
        raise WriteError(
            f"{preflight.NEEDS_PROGRAM}{instead}\nNothing was changed, and no session is lost."
        )
    made = Inspection(draft)
    if made.schema.unknown or not made.usable:
        raise WriteError(
            "This release of ocin does not know the schema of the installed OpenCode: "
            f"{made.schema.unknown or made.damage}. Nothing was changed. Upgrade ocin."
        )


def take_back_half_a_swap(journal: Journal) -> None:
    """A kill between two renames leaves no database in place. Put the old one back."""
    last = journal.last()
    if last and last.aside and not last.finished:
        path = os.path.realpath(last.database)
        if store_files.can_move_back(last.aside, path, last.time):
            with renaming(path):
                store_files.move_back(last.aside, path)
            journal.drop(last.number)


@contextmanager
def renaming(path: str) -> Iterator[None]:
    """Explain a rename that fails."""
    try:
        yield
    except OSError as error:
        name = tilde(error.filename or path)
        raise WriteError(
            f"Cannot rename {name} ({error.strerror}). Another program, such as a virus scanner, "
            "may hold it. No file was deleted. Run the command again in a moment."
        ) from error


def install(draft: str, scene: StoreState, journal: Journal, plan: int) -> list[str]:
    """Returns what the user should know."""
    old = scene.database
    with closing(apsw.Connection(draft)) as connection:
        connection.execute("PRAGMA journal_mode = WAL").fetchall()
    flush(draft)
    preflight.require_closed(scene.path, WHILE_OPEN)
    if (now := Inspection(scene.path)).usable and old.state != "corrupt":
        raise WriteError(
            f"OpenCode made a new {tilde(now.path)} meanwhile. Nothing was changed. Run the "
            "command again."
        )
    aside = store_files.aside_name(old.path, "corrupt" if old.state == "corrupt" else "replaced")
    journal.note_replacement(plan, aside)
    scene.verdicts.note_rebuilding()
    with renaming(old.path):
        try:
            store_files.move_database(old.path, aside)
            store_files.move_database(draft, old.path)
        except OSError:
            if not store_files.exists(aside) and os.path.lexists(draft):
                journal.drop(plan)  # Nothing was replaced, so there is nothing to undo.
            take_back_half_a_swap(journal)
            raise
    notes = ["The new database has no logins, so providers may ask for one."]
    if old.size or old.wal_size:
        notes.append(
            f"The old one is at {tilde(aside)}. It may hold credentials, so share it with nobody."
        )
    return notes

"""The journal: what each applied plan changed, so that it can be undone.

An entry is committed before the change that it describes. `undo` reverses only what is still as the
plan left it, so an entry whose change never happened does no harm.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive.store import now
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.recovery.phrases import count_sessions
from opencode_introspect.recovery.results import Step
from opencode_introspect.support.database import Database
from opencode_introspect.support.words import clock

FILE_NAME = "undo.db"
#: The folder that serves as the app's home while a plan runs its program.
SCRATCH_NAME = "scratch"
#: The `session` of an entry that is about no session.
NO_SESSION = ""

_PLANS_KEPT = 20
_CHANGED_ANYTHING = "(aside IS NOT NULL OR number IN (SELECT plan FROM entries))"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS plans (
        number INTEGER PRIMARY KEY, command TEXT NOT NULL, database TEXT NOT NULL,
        time INTEGER NOT NULL, finished INTEGER NOT NULL DEFAULT 0, aside TEXT
    );
    CREATE TABLE IF NOT EXISTS entries (
        plan INTEGER NOT NULL, session TEXT NOT NULL, entry TEXT NOT NULL
    );
    -- At most one row: a command for several apps that has not ended. `first` is its first plan.
    CREATE TABLE IF NOT EXISTS open_command (command TEXT NOT NULL, first INTEGER NOT NULL);
"""
_ADDED_COLUMNS = """
    ALTER TABLE plans ADD COLUMN app TEXT NOT NULL DEFAULT '';
    ALTER TABLE plans ADD COLUMN joins INTEGER;
"""


class Applied(NamedTuple):
    """A plan that was applied, or started."""

    number: int
    command: str
    database: str
    time: int
    finished: bool
    #: If it made a new database, the new path of the old one.
    aside: str | None

    def undo_step(self, session_ids: Collection[str], app_title: str) -> Step:
        """Describe what undoing it means. `session_ids` are those that it changed."""
        when = clock(datetime_or_epoch(self.time))
        changed = f" to {count_sessions(session_ids)} in {app_title}" if session_ids else ""
        return Step(
            "undo", f"Reverse what `{self.command}` did{changed} on {when}.", tuple(session_ids)
        )


class JournalEntry(NamedTuple):
    """What was done to one session."""

    session: str
    #: In a form that only the app knows.
    changes: list[Any]
    #: Its fingerprint afterwards.
    fingerprint: str | None
    #: The spill files that were written, with their sizes.
    files: dict[str, int]
    #: If it was lost, the code of that finding.
    loss: str | None


def _path(archive_path: str) -> str:
    return os.path.join(os.path.dirname(archive_path), FILE_NAME)


def exists(archive_path: str) -> bool:
    return bool(archive_path) and os.path.exists(_path(archive_path))


class Journal:
    """The open journal. It is also the lock that lets only one repair or backup run at a time."""

    def __init__(self, archive_path: str, app: str | None = None) -> None:
        """Wait until no other process has the journal open, and open it.

        `app` is needed to begin a plan, or to find the last one.
        """
        self._app = app
        self.db = Database(_path(archive_path))
        self.scratch = os.path.join(os.path.dirname(archive_path), SCRATCH_NAME)
        self.db.run("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE")
        self.db.run(_SCHEMA)
        if not self.db.value("SELECT 1 FROM pragma_table_info('plans') WHERE name = 'app'"):
            self.db.run(_ADDED_COLUMNS)
        # Earlier releases named no app in the plans for a database.
        self.db.run("UPDATE plans SET app = ? WHERE app = ''", (apps.with_database().name,))
        self.db.run("COMMIT")

    def close(self) -> None:
        self.db.close()

    def last(self) -> Applied | None:
        """Return the app's latest plan that changed anything."""
        found = self.db.rows(
            f"""SELECT number, command, database, time, finished, aside FROM plans
            WHERE app = ? AND {_CHANGED_ANYTHING} ORDER BY number DESC LIMIT 1""",
            (self._app,),
        )
        return Applied(*found[0]) if found else None

    def last_command(self) -> dict[int, str]:
        """Map each plan of the latest command that changed anything to its app."""
        rows = self.db.rows(
            f"""SELECT number, app, coalesce(joins, number) FROM plans
            WHERE {_CHANGED_ANYTHING} ORDER BY number DESC"""
        )
        return {number: app for number, app, first in rows if first == rows[0][2]}

    def open_command(self, command: str) -> None:
        """Join the next plans, so that one `undo` reverses them. A killed command is continued."""
        with self.db.writing():
            self.db.run("DELETE FROM open_command WHERE command != ?", (command,))
            self.db.run(
                """INSERT INTO open_command
                SELECT ?, (SELECT coalesce(max(number), 0) + 1 FROM plans)
                WHERE NOT EXISTS (SELECT 1 FROM open_command)""",
                (command,),
            )

    def close_command(self) -> None:
        self.db.run("DELETE FROM open_command")

    def begin(self, command: str, database: str) -> int:
        """Start a plan and return its number. A plan that was interrupted is continued."""
        self.db.run("DELETE FROM open_command WHERE command != ?", (command,))
        last = self.last()
        is_open = last and not last.finished and last.number in self.last_command()
        if last and is_open and (last.command, last.database) == (command, database):
            return last.number
        number = int(
            self.db.value(
                """INSERT INTO plans (command, database, time, app, joins)
                VALUES (?, ?, ?, ?, (SELECT first FROM open_command)) RETURNING number""",
                (command, database, now(), self._app),
            )
        )
        last_dropped = number - _PLANS_KEPT
        self.db.run(
            "DELETE FROM entries WHERE plan <= ?; DELETE FROM plans WHERE number <= ?",
            (last_dropped, last_dropped),
        )
        return number

    def add(self, plan: int, entries: Iterable[JournalEntry]) -> None:
        with self.db.writing():
            rows = ((plan, entry.session, json.dumps(entry)) for entry in entries)
            self.db.run_many("INSERT INTO entries VALUES (?, ?, ?)", rows)

    def note_replacement(self, plan: int, aside: str) -> None:
        """Record that a plan is about to rename the database, which makes it unfinished."""
        sql = "UPDATE plans SET aside = ?, time = ?, finished = 0 WHERE number = ?"
        self.db.run(sql, (aside, now(), plan))

    def finish(self, plan: int) -> None:
        self.db.run("UPDATE plans SET finished = 1 WHERE number = ?", (plan,))

    def entries(self, plan: int) -> Iterator[JournalEntry]:
        """Yield a plan's entries, the last first."""
        sql = "SELECT entry FROM entries WHERE plan = ? ORDER BY rowid DESC"
        return (JournalEntry(*json.loads(text)) for (text,) in self.db.stream(sql, (plan,)))

    def drop(self, plan: int) -> None:
        """Remove a plan that was undone."""
        with self.db.writing():
            self.db.run("DELETE FROM entries WHERE plan = ?", (plan,))
            self.db.run("DELETE FROM plans WHERE number = ?", (plan,))
            self.close_command()


def erase(archive_path: str, session_ids: Iterable[str]) -> None:
    """Remove all text of some sessions from the journal, and from what a killed repair left."""
    if exists(archive_path):
        import shutil

        journal = Journal(archive_path)
        try:
            shutil.rmtree(journal.scratch, ignore_errors=True)
            journal.db.run_many("DELETE FROM entries WHERE session = ?", zip(session_ids))
            journal.db.compact()
        finally:
            journal.close()

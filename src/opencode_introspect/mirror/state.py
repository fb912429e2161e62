"""What this machine remembers of one mirror, in a SQLite file beside the archive.

It only saves work. Without it, the next round reads the mirror's files again. It holds no text of
any session.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from opencode_introspect.archive.store import now
from opencode_introspect.mirror.file_format import MachineListing, MirrorHeader, PartEntry
from opencode_introspect.support.database import CorruptError, Database
from opencode_introspect.support.file_stamps import digest
from opencode_introspect.support.json_notes import JsonNotes

_SERIAL = ".serial"
_VERSION = 3
_TABLES = """
    CREATE TABLE own (machine TEXT);
    CREATE TABLE files (
        machine TEXT, name TEXT, stamp TEXT, checked INT, fault TEXT, listing TEXT,
        PRIMARY KEY (machine, name));
    CREATE TABLE parts (
        machine TEXT, file TEXT, session TEXT, pack INT, chunk INT, serial INT, offset INT,
        size INT, entry TEXT);
    CREATE INDEX parts_by_slot ON parts (session, machine, pack, chunk, serial, file, size);
    CREATE INDEX parts_by_file ON parts (machine, file);
    -- The last part of each slot that the archive took in. If the archive had a later state of the
    -- session then, `is_final` is 0.
    CREATE TABLE merged (
        session TEXT, machine TEXT, pack INT, chunk INT, serial INT, is_final INT,
        PRIMARY KEY (session, machine, pack, chunk)) WITHOUT ROWID;
    -- The latest state of each copy that was read from a machine's files.
    CREATE TABLE held (
        session TEXT, source TEXT, machine TEXT, changed INT,
        PRIMARY KEY (session, source, machine)) WITHOUT ROWID;
    -- Each session as the last round left it. `token` is 0 if the next round must look at it.
    CREATE TABLE sessions (session TEXT PRIMARY KEY, token INT, weight INT) WITHOUT ROWID;
    -- The greatest weight that each session had when it was written to this machine's files.
    CREATE TABLE written (session TEXT PRIMARY KEY, weight INT) WITHOUT ROWID;
    -- The version of each pack that this machine's files hold.
    CREATE TABLE sent (
        session TEXT, pack INT, version TEXT, PRIMARY KEY (session, pack)) WITHOUT ROWID"""
_TABLE_NAMES = ("own", "files", "parts", "merged", "held", "sessions", "written", "sent")


class FileState(NamedTuple):
    stamp: str
    #: When it was last read, in Unix milliseconds.
    checked: int
    #: What is wrong with it, or "".
    fault: str


class PartPlace(NamedTuple):
    """Where a part is."""

    machine: str
    file: str
    offset: int
    entry: PartEntry

    @property
    def slot(self) -> tuple[int, int]:
        return self.entry["pack"], self.entry["chunk"]


class SentSession(NamedTuple):
    """A session as it was when this machine's files were brought up to date with it."""

    id: str
    #: Its token in the archive, or 0 if the next round must look at it again.
    token: int
    weight: int
    #: The version of each pack that was compared with the files.
    versions: dict[int, str]


def path_for(archive_path: str, mirror_path: str) -> str:
    return os.path.join(os.path.dirname(archive_path), "mirrors", f"{digest(mirror_path)}.db")


def delete(path: str) -> None:
    for ending in ("-journal", ""):
        with suppress(FileNotFoundError):
            os.remove(path + ending)


class MirrorState:
    """The open file. It stays locked until `close`, so two rounds never run together."""

    def __init__(self, path: str) -> None:
        self.db = db = Database(path, checksums=True)
        try:
            db.run("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE")
            version = db.value("PRAGMA user_version")
            if version == 0:
                db.run(f"{_TABLES}; PRAGMA user_version = {_VERSION}")
            elif version != _VERSION:
                raise CorruptError(path, "another release wrote it")
            db.run("COMMIT")
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def belong_to(self, machine_id: str) -> None:
        """Start anew if the state is that of another machine, as it is in a cloned home."""
        if self.db.value("SELECT machine FROM own") != machine_id:
            with self.db.writing():
                for table in _TABLE_NAMES:
                    self.db.run(f"DELETE FROM {table}")
                self.db.run("INSERT INTO own VALUES (?)", (machine_id,))

    def last_serial(self, machine_id: str) -> int:
        """Return the highest serial that this home has used in any mirror, or 0.

        One mirror can have two paths, and so two states.
        """
        names = os.listdir(os.path.dirname(self.db.path))
        notes = (JsonNotes(self.db.path, name) for name in names if name.endswith(_SERIAL))
        return max((int(note.entries.get(machine_id, 0)) for note in notes), default=0)

    def set_last_serial(self, machine_id: str, serial: int) -> None:
        JsonNotes(self.db.path, os.path.basename(self.db.path) + _SERIAL).put(machine_id, serial)

    def files(self, machine_id: str) -> dict[str, FileState]:
        sql = "SELECT name, stamp, checked, fault FROM files WHERE machine = ?"
        return {row[0]: FileState(*row[1:]) for row in self.db.rows(sql, (machine_id,))}

    def listings(self) -> dict[str, MachineListing]:
        """Return the latest listing of each machine."""
        rows = self.db.rows(
            """SELECT machine, listing, max(name) FROM files
            WHERE listing IS NOT NULL GROUP BY machine"""
        )
        return {machine_id: json.loads(listing) for machine_id, listing, _ in rows}

    def add_file(
        self, machine_id: str, name: str, stamp: str, header: MirrorHeader | None, first_offset: int
    ) -> None:
        """Note a file that was just read. If it has no usable header, keep what is known of it."""
        listing = json.dumps(header["listing"]) if header and header["listing"] else None
        row = (machine_id, name, stamp, now(), "", listing)
        self.db.run("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row)
        if header is None:
            return
        self.db.run("DELETE FROM parts WHERE machine = ? AND file = ?", (machine_id, name))
        offset = first_offset
        for entry in header["parts"]:
            key = (entry["session"], entry["pack"], entry["chunk"], entry["serial"])
            self.db.run(
                "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (machine_id, name, *key, offset, entry["size"], json.dumps(entry)),
            )
            offset += entry["size"]

    def set_fault(self, machine_id: str, name: str, fault: str) -> None:
        sql = "UPDATE files SET fault = ? WHERE machine = ? AND name = ?"
        self.db.run(sql, (fault, machine_id, name))

    def remove_file(self, machine_id: str, name: str) -> None:
        self.db.run("DELETE FROM files WHERE machine = ? AND name = ?", (machine_id, name))
        self.db.run("DELETE FROM parts WHERE machine = ? AND file = ?", (machine_id, name))

    def remove_machine(self, machine_id: str) -> None:
        """Forget a folder that is gone. What only it held must now be written by the others."""
        for table in ("files", "parts", "merged", "held"):
            self.db.run(f"DELETE FROM {table} WHERE machine = ?", (machine_id,))
        self.db.run("UPDATE sessions SET token = 0; DELETE FROM sent")

    def sessions_in(self, machine_id: str, name: str) -> set[str]:
        sql = "SELECT session FROM parts WHERE machine = ? AND file = ?"
        return {session_id for (session_id,) in self.db.rows(sql, (machine_id, name))}

    def entries_in(self, machine_id: str, name: str) -> list[PartEntry]:
        """Describe a file's parts. The list is empty if its header could never be read."""
        sql = "SELECT entry FROM parts WHERE machine = ? AND file = ?"
        return [json.loads(entry) for (entry,) in self.db.rows(sql, (machine_id, name))]

    def holders(self, session_id: str) -> list[tuple[str, str]]:
        """List the machine and the name of each file that has a part of a session."""
        sql = "SELECT DISTINCT machine, file FROM parts WHERE session = ?"
        return self.db.rows(sql, (session_id,))

    def place(self, machine_id: str, name: str, offset: int) -> PartPlace:
        sql = "SELECT entry FROM parts WHERE machine = ? AND file = ? AND offset = ?"
        entry = self.db.value(sql, (machine_id, name, offset))
        return PartPlace(machine_id, name, offset, json.loads(entry))

    def places(self, machine_id: str, session_id: str) -> list[PartPlace]:
        """List a session's parts in a machine's files, by slot, and the latest of a slot first."""
        rows = self.db.rows(
            """SELECT file, offset, entry FROM parts WHERE session = ? AND machine = ?
            ORDER BY pack, chunk, serial DESC, file DESC""",
            (session_id, machine_id),
        )
        return [
            PartPlace(machine_id, file, offset, json.loads(entry)) for file, offset, entry in rows
        ]

    def unmerged(self) -> list[tuple[str, str]]:
        """List each machine and session that has a part which the archive has not taken in."""
        return self.db.rows(
            """SELECT DISTINCT machine, session
            FROM parts LEFT JOIN merged USING (session, machine, pack, chunk)
            WHERE merged.serial IS NULL OR merged.serial < parts.serial"""
        )

    def withdrawn(self) -> list[tuple[str, str]]:
        """List each machine and session of which a part that was taken in has left the mirror.

        That needs a listing from after the part: an earlier one cannot say why it left.
        """
        return self.db.rows(
            """WITH listings AS MATERIALIZED (
                SELECT machine, max(CAST(name AS INT)) AS listed FROM files
                WHERE listing IS NOT NULL GROUP BY machine)
            SELECT DISTINCT machine, session FROM merged JOIN listings USING (machine)
            LEFT JOIN parts USING (session, machine, pack, chunk)
            WHERE parts.serial IS NULL AND merged.serial < listed"""
        )

    def release(self, machine_id: str, session_id: str) -> None:
        """Stop relying on a machine's files to hold a session."""
        for table in ("merged", "held"):
            sql = f"DELETE FROM {table} WHERE session = ? AND machine = ?"
            self.db.run(sql, (session_id, machine_id))
        self.send_again([session_id])

    def set_merged(self, machine_id: str, entry: PartEntry, *, is_final: bool = True) -> None:
        key = (entry["session"], machine_id, entry["pack"], entry["chunk"])
        sql = "INSERT OR REPLACE INTO merged VALUES (?, ?, ?, ?, ?, ?)"
        self.db.run(sql, (*key, entry["serial"], is_final))

    def held_by_others(self, session_id: str, own_id: str) -> dict[str, int]:
        """Map each source to the time of its latest copy that other machines' files have."""
        sql = "SELECT source, max(changed) FROM held WHERE session = ? AND machine != ? GROUP BY 1"
        return dict(self.db.rows(sql, (session_id, own_id)))

    def sent_versions(self, session_id: str) -> dict[int, str]:
        """Map each of a session's packs to the version that this machine's files hold."""
        return dict(self.db.rows("SELECT pack, version FROM sent WHERE session = ?", (session_id,)))

    def set_sent(self, sent: SentSession) -> None:
        rows = ((sent.id, number, version) for number, version in sent.versions.items())
        self.db.run_many("INSERT OR REPLACE INTO sent VALUES (?, ?, ?)", rows)
        self.db.run(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (sent.id, sent.token, sent.weight)
        )
        self.db.run(
            "INSERT INTO written VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET weight = max(weight, excluded.weight)",
            (sent.id, sent.weight),
        )

    def written_weight(self, session_id: str) -> int:
        return self.db.value("SELECT weight FROM written WHERE session = ?", (session_id,)) or 0

    def read_again(self, session_ids: Iterable[str]) -> None:
        """Have the archive take in all parts of some sessions again."""
        for session_id in session_ids:
            for table in ("merged", "held", "sessions", "sent"):
                self.db.run(f"DELETE FROM {table} WHERE session = ?", (session_id,))

    def send_again(self, session_ids: Iterable[str]) -> None:
        """Have some sessions compared with this machine's files again."""
        for session_id in session_ids:
            self.db.run("UPDATE sessions SET token = 0 WHERE session = ?", (session_id,))
            self.db.run("DELETE FROM sent WHERE session = ?", (session_id,))

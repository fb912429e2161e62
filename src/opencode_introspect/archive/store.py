"""The archive file: what it holds, and the only code that writes to it.

Most commands only ask whether it is current, so what unpacks records is imported when first needed.
"""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.archive.migrations import migrate
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database, new_token

if TYPE_CHECKING:
    from opencode_introspect.archive.packs import Packed
    from opencode_introspect.model.records import Copy, Record, Stored

FILE_NAME = "archive.db"

#: For each source, the stamp of each of its groups in a pack. A vanished group has "".
Stamps = dict[str, dict[str, str]]


class SourceState(NamedTuple):
    imported: bool
    #: The source's stamp when all of it was last archived, or "".
    stamp: str
    #: When that was, in Unix milliseconds.
    synced: int | None


class Shelf(NamedTuple):
    """A pack's place in its session, known without decompressing it."""

    number: int
    size: int
    stamps: Stamps


def now() -> int:
    return time.time_ns() // 1_000_000


def _packed_stamps(shelf: Shelf) -> bytes:
    return compression.compress([jsonio.dumps(shelf.stamps)], level=1)


class Archive:
    def __init__(self, db: Database) -> None:
        self.db = db
        migrate(db)

    def token(self) -> int:
        """Changes whenever any session does."""
        return int(self.db.value("SELECT token FROM state"))

    def session_tokens(self) -> dict[str, int]:
        return dict(self.db.rows("SELECT id, token FROM sessions"))

    def session_token(self, session_id: str) -> int | None:
        token: int | None = self.db.value("SELECT token FROM sessions WHERE id = ?", (session_id,))
        return token

    def size(self, session_ids: Iterable[str]) -> int:
        """How many bytes the records of some sessions have before compression."""
        sql = "SELECT total(size) FROM packs WHERE session IN (SELECT value FROM json_each(?))"
        return int(self.db.value(sql, (jsonio.dumps(list(session_ids)).decode(),)))

    def sources(self) -> dict[str, SourceState]:
        rows = self.db.rows("SELECT name, imported, stamp, synced FROM sources")
        return {name: SourceState(bool(imported), *rest) for name, imported, *rest in rows}

    def source(self, name: str) -> SourceState:
        sql = "SELECT imported, stamp, synced FROM sources WHERE name = ?"
        [(imported, *rest)] = self.db.rows(sql, (name,))
        return SourceState(bool(imported), *rest)

    def live_source(self) -> str:
        return str(self.db.value("SELECT live_source FROM state"))

    def fingerprints(self, source: str) -> dict[str, str]:
        """The sessions that were in a source when it was last read."""
        sql = "SELECT session, fingerprint FROM copies WHERE source = ? AND NOT vanished"
        return dict(self.db.rows(sql, (source,)))

    def fingerprint(self, source: str, session_id: str) -> str | None:
        sql = "SELECT fingerprint FROM copies WHERE session = ? AND source = ? AND NOT vanished"
        fingerprint: str | None = self.db.value(sql, (session_id, source))
        return fingerprint

    def every_copy(self) -> list[tuple[str, str, str, int]]:
        """Each copy's session, source and fingerprint, and when it vanished."""
        return self.db.rows("SELECT copies.* FROM copies JOIN sessions ON id = session")

    def vanishings(self) -> dict[tuple[str, int], tuple[int, int]]:
        """By source and time: how many sessions vanished at once, and how many stayed."""
        rows = self.db.rows("SELECT source, time, lost, stayed FROM vanishings")
        return {(source, time): (lost, stayed) for source, time, lost, stayed in rows}

    def forgotten(self) -> set[str]:
        return {session_id for (session_id,) in self.db.rows("SELECT session FROM forgotten")}

    def copies(self, session_id: str) -> "tuple[Copy, ...]":
        from opencode_introspect.model.records import Copy

        rows = self.db.rows(
            """SELECT source, source = live_source, imported, vanished
            FROM copies JOIN sources ON name = source, state WHERE session = ?""",
            (session_id,),
        )
        return tuple(Copy(name, bool(live), bool(given), gone) for name, live, given, gone in rows)

    def packed(self, session_id: str) -> "Packed | None":
        from opencode_introspect.archive.packs import Pack, Packed

        with self.db.reading():
            if (token := self.session_token(session_id)) is None:
                return None
            sql = "SELECT number, token, size, data FROM packs WHERE session = ? ORDER BY number"
            held = [Pack(*row) for row in self.db.rows(sql, (session_id,))]
            return Packed(session_id, token, self.copies(session_id), held)

    def stored(self, session_id: str) -> "Stored | None":
        """Every version of every record of a session."""
        packed = self.packed(session_id)
        with self.db.unpacking():
            return packed.unpack() if packed else None

    def shelves(self, session_id: str) -> list[Shelf]:
        sql = "SELECT number, size, stamps FROM packs WHERE session = ? ORDER BY number"
        with self.db.unpacking():
            rows = self.db.rows(sql, (session_id,))
            return [
                Shelf(n, size, jsonio.loads(compression.decompress(data))) for n, size, data in rows
            ]

    def has_packs(self, session_id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM packs WHERE session = ? LIMIT 1", (session_id,)))

    def is_forgotten(self, session_id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM forgotten WHERE session = ?", (session_id,)))

    def records(self, session_id: str, number: int) -> "list[Record]":
        from opencode_introspect.archive import packs

        sql = "SELECT data FROM packs WHERE session = ? AND number = ?"
        data = self.db.value(sql, (session_id, number))
        with self.db.unpacking():
            return packs.decode(data) if data else []

    # The methods below are called inside `db.writing()`.

    def put_pack(self, session_id: str, shelf: Shelf, data: bytes) -> None:
        self.db.run(
            "INSERT OR REPLACE INTO packs VALUES (?, ?, ?, ?, ?, ?)",
            (session_id, shelf.number, new_token(), shelf.size, _packed_stamps(shelf), data),
        )

    def put_stamps(self, session_id: str, shelf: Shelf) -> None:
        sql = "UPDATE packs SET stamps = ? WHERE session = ? AND number = ?"
        self.db.run(sql, (_packed_stamps(shelf), session_id, shelf.number))

    def put_copy(self, session_id: str, source: str, fingerprint: str) -> None:
        sql = "INSERT OR REPLACE INTO copies VALUES (?, ?, ?, 0)"
        self.db.run(sql, (session_id, source, fingerprint))

    def mark_vanished(self, session_id: str, source: str, when: int) -> None:
        sql = "UPDATE copies SET vanished = ? WHERE session = ? AND source = ? AND NOT vanished"
        self.db.run(sql, (when, session_id, source))

    def put_vanishings(self, source: str, events: Iterable[tuple[int, int, int]]) -> None:
        rows = ((source, *event) for event in events)
        self.db.run_many("INSERT OR REPLACE INTO vanishings VALUES (?, ?, ?, ?)", rows)

    def touch(self, session_ids: Iterable[str]) -> None:
        """Note that sessions changed."""
        token = new_token()
        rows = ((session_id, token) for session_id in session_ids)
        self.db.run_many("INSERT OR REPLACE INTO sessions VALUES (?, ?)", rows)
        self.db.run("UPDATE state SET token = ?", (token,))

    def add_source(self, name: str, *, imported: bool) -> None:
        self.db.run(
            """INSERT INTO sources VALUES (?, ?, '', NULL)
            ON CONFLICT DO UPDATE SET imported = imported AND excluded.imported""",
            (name, imported),
        )

    def put_stamp(self, name: str, stamp: str) -> None:
        self.db.run("UPDATE sources SET stamp = ?, synced = ? WHERE name = ?", (stamp, now(), name))

    def set_live_source(self, name: str) -> None:
        """Say which store the program uses now. That decides which copy of a session wins."""
        affected = self.db.rows(
            """SELECT DISTINCT id FROM sessions JOIN copies ON session = id, state
            WHERE source IN (?, live_source)""",
            (name,),
        )
        self.db.run("UPDATE state SET live_source = ?", (name,))
        self.touch(session_id for (session_id,) in affected)

    def forget(self, session_id: str, named: str | None = None) -> None:
        """Remove a session's records for good. Only its id and fingerprints stay.

        `named` is the session that the user named, if this one goes along with that.
        """
        self.db.run("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (session_id, named))
        self.db.run("DELETE FROM packs WHERE session = ?", (session_id,))
        self.db.run("DELETE FROM sessions WHERE id = ?", (session_id,))
        self.touch(())

    def allow_again(self, session_id: str) -> None:
        """Let a forgotten session, and those that went with it, be archived anew."""
        sql = "DELETE FROM forgotten WHERE ? IN (session, named) RETURNING session"
        self.db.run_many("DELETE FROM copies WHERE session = ?", self.db.rows(sql, (session_id,)))
        self.db.run("UPDATE sources SET stamp = ''")

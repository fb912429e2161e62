"""Read and write the archive's tables.

Most commands only ask whether the archive is current. So the code that unpacks records is imported
when it is first needed.
"""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.archive import inventory, schema
from opencode_introspect.archive.damage import DamageLog
from opencode_introspect.archive.inventory import Inventory
from opencode_introspect.archive.machines import Machines
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database, new_token

if TYPE_CHECKING:
    from opencode_introspect.archive.packs import Packed
    from opencode_introspect.model.records import Copy, Record, Stored

#: For each source, the stamp of each of its groups in a pack. A vanished group has "".
Stamps = dict[str, dict[str, str]]

#: A fingerprint that equals no real one, so the next sync reads the session again.
READ_AGAIN = "read again"
#: The `changed` of a copy whose row was lost to damage. Any backup knows better.
TIME_UNKNOWN = -1


class Origin(NamedTuple):
    """Where the copies in a source come from."""

    app: str
    #: The machine's id. A lone database or export has "".
    machine: str


class SourceState(NamedTuple):
    """A source's row in the archive."""

    app: str
    machine: str
    #: It was read once, and is not watched for changes.
    imported: bool
    #: The source's stamp when all of it was last archived, or "".
    stamp: str
    #: When that was, in Unix milliseconds.
    synced: int | None


class CopyState(NamedTuple):
    """What the archive knows of a session in one source."""

    fingerprint: str
    #: When the session vanished from the source, or 0.
    vanished: int
    #: When the copy last changed, by its own machine's clock. It never goes back.
    changed: int


class PackInfo(NamedTuple):
    """What is known of a pack without decompressing its records."""

    number: int
    size: int
    stamps: Stamps

    def groups(self) -> list[str]:
        """List the pack's groups, in the order in which their sources gave them."""
        return list(
            {group: None for group_stamps in self.stamps.values() for group in group_stamps}
        )


def now() -> int:
    return time.time_ns() // 1_000_000


def _compressed_stamps(info: PackInfo) -> bytes:
    return compression.compress([jsonio.dumps(info.stamps)], level=1)


class Archive:
    """An open archive."""

    def __init__(self, db: Database, clock: Callable[[], int] = now) -> None:
        """`db` has the current format: see `file.open_archive`. `clock` dates changes to copies."""
        self.db, self._clock = db, clock
        self.damage = DamageLog(db)
        self.machines = Machines(db)

    def close(self) -> None:
        self.db.close()

    def token(self) -> int:
        """Return a value that changes whenever any session does."""
        return int(self.db.value("SELECT token FROM state"))

    def session_tokens(self) -> dict[str, int]:
        """Return each session's token, which changes whenever that session does."""
        return dict(self.db.rows("SELECT id, token FROM sessions"))

    def session_token(self, session_id: str) -> int | None:
        """Return a session's token, or None if the archive does not have the session."""
        token: int | None = self.db.value("SELECT token FROM sessions WHERE id = ?", (session_id,))
        return token

    def weight(self, session_id: str) -> int:
        """Return how much a session holds: see `inventory`."""
        return self.db.value("SELECT weight FROM sessions WHERE id = ?", (session_id,)) or 0

    def size(self, session_ids: Iterable[str]) -> int:
        """Add up the uncompressed bytes of some sessions' records."""
        sql = "SELECT total(size) FROM packs WHERE session IN (SELECT value FROM json_each(?))"
        return int(self.db.value(sql, (jsonio.dumps(list(session_ids)).decode(),)))

    def sources(self) -> dict[str, SourceState]:
        rows = self.db.rows("SELECT name, app, machine, imported, stamp, synced FROM sources")
        return {row[0]: SourceState(*row[1:]) for row in rows}

    def source(self, name: str) -> SourceState:
        sql = "SELECT app, machine, imported, stamp, synced FROM sources WHERE name = ?"
        [row] = self.db.rows(sql, (name,))
        return SourceState(*row)

    def origins(self, session_id: str, *more_sources: str) -> dict[str, Origin]:
        """Return the origin of each source that has a session, and of `more_sources`."""
        states = {name: self.source(name) for name in (*self.states(session_id), *more_sources)}
        return {name: Origin(state.app, state.machine) for name, state in states.items()}

    def live_source(self) -> str:
        """Return the name of the store that the app uses now."""
        return str(self.db.value("SELECT live_source FROM state"))

    def fingerprints(self, source: str) -> dict[str, str]:
        """Return the fingerprint of each session that a source had when it was last read."""
        sql = "SELECT session, fingerprint FROM copies WHERE source = ? AND vanished = 0"
        return dict(self.db.rows(sql, (source,)))

    def fingerprint(self, source: str, session_id: str) -> str | None:
        """Return a session's last fingerprint in a source, or None if it was not there."""
        sql = "SELECT fingerprint FROM copies WHERE session = ? AND source = ? AND NOT vanished"
        fingerprint: str | None = self.db.value(sql, (session_id, source))
        return fingerprint

    def every_copy(self, app: str) -> list[tuple[str, str, str, int]]:
        """List an app's copies: the session, the source, the fingerprint, and when it vanished."""
        return self.db.rows(
            """SELECT session, source, fingerprint, vanished
            FROM copies JOIN sessions ON id = session JOIN sources ON name = source
            WHERE app = ?""",
            (app,),
        )

    def states(self, session_id: str) -> dict[str, CopyState]:
        """Return a session's state in each source that has or had it."""
        sql = "SELECT source, fingerprint, vanished, changed FROM copies WHERE session = ?"
        return {row[0]: CopyState(*row[1:]) for row in self.db.rows(sql, (session_id,))}

    def vanishings(self) -> dict[tuple[str, int], tuple[int, int]]:
        """Count, by source and time, how many sessions vanished together and how many stayed."""
        rows = self.db.rows("SELECT source, time, lost, stayed FROM vanishings")
        return {(source, time): (lost, stayed) for source, time, lost, stayed in rows}

    def forgotten(self) -> dict[str, str | None]:
        """Map each forgotten session to the one that the user named in that `forget`."""
        return dict(self.db.rows("SELECT session, named FROM forgotten"))

    def copies(self, session_id: str) -> "tuple[Copy, ...]":
        """Describe each source's copy of a session."""
        return self._copies("SELECT source, vanished FROM copies WHERE session = ?", session_id)

    def new_copy(self, source: str) -> "Copy":
        """Describe the copy that a session gets when it is archived from a source."""
        return self._copies("SELECT ? AS source, 0 AS vanished", source)[0]

    def _copies(self, query: str, value: str) -> "tuple[Copy, ...]":
        """Describe the copies that a query gives as rows of `source, vanished`."""
        from opencode_introspect.model.records import Copy

        rows = self.db.rows(
            f"""SELECT source, source = live_source, imported, vanished,
                imported AND sources.machine != state.machine, nullif(machines.name, ''), app
            FROM ({query}) JOIN sources ON sources.name = source
                LEFT JOIN machines ON machines.id = sources.machine, state""",
            (value,),
        )
        return tuple(
            Copy(source, bool(live), bool(imported), vanished, bool(elsewhere), machine, app)
            for source, live, imported, vanished, elsewhere, machine, app in rows
        )

    def packed(self, session_id: str, *, with_data: bool = True) -> "Packed | None":
        """Read a session's packs without decompressing them. Without data, use `records`."""
        from opencode_introspect.archive.packs import Pack, Packed

        with self.db.reading():
            if (token := self.session_token(session_id)) is None:
                return None
            data = "data" if with_data else "x''"
            sql = f"SELECT number, token, size, {data} FROM packs WHERE session = ? ORDER BY number"
            return Packed(
                id=session_id,
                token=token,
                weight=self.weight(session_id),
                copies=self.copies(session_id),
                packs=[Pack(*row) for row in self.db.rows(sql, (session_id,))],
                loss=self.damage.loss(session_id),
            )

    def stored(self, session_id: str, *, to_show: bool = False) -> "Stored | None":
        """Read every version of every record of a session. For `to_show`, see `Packed.unpack`."""
        packed = self.packed(session_id)
        with self.db.decompressing():
            return packed.unpack(to_show=to_show) if packed else None

    def pack_infos(self, session_id: str) -> list[PackInfo]:
        """Describe a session's packs, in order."""
        sql = "SELECT number, size, stamps FROM packs WHERE session = ? ORDER BY number"
        with self.db.decompressing():
            rows = self.db.rows(sql, (session_id,))
            return [
                PackInfo(n, size, jsonio.loads(compression.decompress(data)))
                for n, size, data in rows
            ]

    def has_packs(self, session_id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM packs WHERE session = ? LIMIT 1", (session_id,)))

    def is_forgotten(self, session_id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM forgotten WHERE session = ?", (session_id,)))

    def pack_data(self, session_id: str, number: int) -> bytes:
        """Read one of a session's packs without decompressing it. A missing one is empty."""
        sql = "SELECT data FROM packs WHERE session = ? AND number = ?"
        return self.db.value(sql, (session_id, number)) or b""

    def records(self, session_id: str, number: int, *, to_show: bool = False) -> "list[Record]":
        """Read the records in one of a session's packs."""
        from opencode_introspect.archive import packs

        data = self.pack_data(session_id, number)
        with self.db.decompressing():
            read = packs.decode_to_show if to_show else packs.decode
            return read(data) if data else []

    # The methods below are called inside `db.writing()`.

    def put_pack(
        self, session_id: str, info: PackInfo, data: bytes, weights: Inventory, token: int = 0
    ) -> None:
        """Store a pack and its inventory. It gets a new token unless one is given."""
        key = (session_id, info.number)
        self.db.run(
            """INSERT OR REPLACE INTO packs (session, number, token, size, stamps, data)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (*key, token or new_token(), info.size, _compressed_stamps(info), data),
        )
        self.db.run(
            """INSERT OR REPLACE INTO inventories (session, number, weight, data)
            VALUES (?, ?, ?, ?)""",
            (*key, sum(weights.values()), inventory.encode(*key, weights)),
        )

    def put_stamps(self, session_id: str, info: PackInfo) -> None:
        sql = "UPDATE packs SET stamps = ? WHERE session = ? AND number = ?"
        self.db.run(sql, (_compressed_stamps(info), session_id, info.number))

    def put_state(self, session_id: str, source: str, state: CopyState) -> None:
        self.db.run(schema.insert("copies", on_conflict="REPLACE"), (session_id, source, *state))

    def put_copy(self, session_id: str, source: str, fingerprint: str) -> None:
        """Note that a source has a session now."""
        earlier = self.states(session_id).get(source)
        changed = max(self._clock(), earlier.changed + 1 if earlier else 0)
        self.put_state(session_id, source, CopyState(fingerprint, vanished=0, changed=changed))

    def mark_vanished(self, session_id: str, source: str, when: int) -> None:
        earlier = self.states(session_id).get(source)
        if earlier is None or earlier.vanished:
            return
        state = earlier._replace(vanished=when)
        if earlier.changed != TIME_UNKNOWN:  # Otherwise it may have vanished long ago.
            state = state._replace(changed=max(self._clock(), earlier.changed + 1))
        self.put_state(session_id, source, state)

    def put_vanishing(self, source: str, when: int, *, lost: int, stayed: int) -> None:
        self.db.run(schema.insert("vanishings", on_conflict="IGNORE"), (source, when, lost, stayed))

    def touch(self, session_ids: Iterable[str]) -> None:
        """Give sessions a new token, to mark that they changed. That may heal them."""
        token, ids = new_token(), list(session_ids)
        self.db.run_many(
            """INSERT INTO sessions (id, token, weight)
            SELECT ?1, ?2, coalesce(sum(weight), 0) FROM inventories WHERE session = ?1
            ON CONFLICT DO UPDATE SET token = excluded.token, weight = excluded.weight""",
            ((session_id, token) for session_id in ids),
        )
        self.db.run("UPDATE state SET token = ?", (token,))
        self.damage.remove_healed(ids)

    def touch_machine(self, machine_id: str) -> None:
        """Mark all sessions of a machine as changed, as they are when it is renamed."""
        rows = self.db.rows(
            """SELECT DISTINCT id FROM sessions JOIN copies ON session = id
            JOIN sources ON name = source WHERE machine = ?""",
            (machine_id,),
        )
        self.touch(session_id for (session_id,) in rows)

    def add_source(self, name: str, origin: Origin, *, imported: bool) -> None:
        """Add a source. One that was only imported before can become a watched one."""
        self.db.run(
            f"""{schema.insert("sources")} ON CONFLICT DO UPDATE
            SET imported = 0, machine = excluded.machine
            WHERE imported AND NOT excluded.imported""",
            (name, *origin, imported, "", None),
        )

    def put_stamp(self, name: str, stamp: str) -> None:
        """Note that all of a source was archived just now."""
        self.db.run("UPDATE sources SET stamp = ?, synced = ? WHERE name = ?", (stamp, now(), name))

    def clear_stamp(self, name: str) -> None:
        """Have the next sync look through a source, even if it has not changed."""
        self.db.run("UPDATE sources SET stamp = '' WHERE name = ?", (name,))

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

        `named` is the session that the user named, if this one is forgotten together with it.
        """
        self.db.run(schema.insert("forgotten", on_conflict="IGNORE"), (session_id, named))
        for table in ("packs", "inventories", "damage"):
            self.db.run(f"DELETE FROM {table} WHERE session = ?", (session_id,))
        self.db.run("DELETE FROM sessions WHERE id = ?", (session_id,))
        self.touch(())

    def allow_again(self, session_id: str) -> None:
        """Let a forgotten session, and those that went with it, be archived anew."""
        sql = "DELETE FROM forgotten WHERE ? IN (session, named) RETURNING session"
        self.db.run_many("DELETE FROM copies WHERE session = ?", self.db.rows(sql, (session_id,)))
        self.db.run("UPDATE sources SET stamp = ''")

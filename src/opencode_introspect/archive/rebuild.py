"""Build a sound archive from the remains of a damaged one, or of one in an older format."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import NamedTuple

import apsw

from opencode_introspect.archive import inventory, machines, schema
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS, Damage
from opencode_introspect.archive.file import (
    OlderFormatError,
    create_archive,
    open_archive,
    open_database,
)
from opencode_introspect.archive.machines import Machine
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.remains import Remains, remains_of
from opencode_introspect.archive.repack import stamps_to_read_again
from opencode_introspect.archive.store import (
    READ_AGAIN,
    TIME_UNKNOWN,
    Archive,
    CopyState,
    Origin,
    PackInfo,
    now,
)
from opencode_introspect.archive.verify import verify_pages
from opencode_introspect.errors import StorageError
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.support.database import CorruptError, Database
from opencode_introspect.support.reporter import Reporter


class OutsideFacts(NamedTuple):
    """What is known of an archive from outside it, for when the file itself no longer says."""

    machine: Machine = machines.UNKNOWN
    #: The weight of each session that it had, or None if nothing lists them.
    weights: Mapping[str, int] | None = None
    forgotten: Mapping[str, str | None] = {}


class OpenedArchive(NamedTuple):
    """An archive that was opened for reading, after any rebuild that it needed."""

    archive: Archive
    #: The file was not damaged. If it was of an older format, the new one has all of it.
    is_sound: bool


def rebuild(old_path: str, new_path: str, known: OutsideFacts, reporter: Reporter) -> OpenedArchive:
    """Copy all that is intact to a new archive, and log there what is not.

    With `new_path` "", the new archive is temporary. The old file is only read.
    """
    with remains_of(old_path, known.machine) as remains:
        sound_packs = _packs_if_sound(old_path) if remains.is_format_1 else None
        archive = create_archive(new_path, remains.machine)
        try:
            with archive.db.writing():
                builder = _Builder(archive, remains, known)
                builder.copy_packs(reporter)
                is_migration = sound_packs == builder.pack_count
                builder.copy_tables(is_migration=is_migration)
        except BaseException:
            archive.close()
            raise
    return OpenedArchive(archive, is_migration and not archive.damage.entries())


def _packs_if_sound(path: str) -> int | None:
    """Count the packs in an archive of format 1, or return None if it is damaged."""
    try:
        with closing(open_database(path, read_only=True)) as db:
            if db.value("PRAGMA integrity_check(1)") == "ok":
                return int(db.value("SELECT count(*) FROM packs"))
    except (StorageError, apsw.Error):
        pass
    return None


def open_or_rebuild(path: str, known: OutsideFacts, reporter: Reporter) -> OpenedArchive:
    """Open an archive of any format without changing it, and say whether it is undamaged.

    One that is damaged or of an older format is rebuilt as a temporary archive.
    """
    try:
        archive = open_archive(path, read_only=True)
        try:
            verify_pages(archive)
        except BaseException:
            archive.close()
            raise
    except (OlderFormatError, CorruptError):
        return rebuild(path, "", known, reporter)
    return OpenedArchive(archive, is_sound=True)


def writable_copy(archive: Archive) -> Database:
    """Copy an archive to a temporary file, and close it. A temporary one is returned as it is."""
    if not archive.db.path:
        return archive.db
    with closing(archive):
        return archive.db.copy_to(Database(""))


class _Builder:
    """Fills a new archive from the remains of an old one."""

    def __init__(self, archive: Archive, remains: Remains, known: OutsideFacts) -> None:
        self.archive, self.remains, self.known = archive, remains, known
        self.forgotten = {**known.forgotten, **dict(remains.rows["forgotten"])}
        self.pack_count = 0
        #: For each session that has a pack: the packs' numbers, and the sources of its records.
        self.numbers: defaultdict[str, set[int]] = defaultdict(set)
        self.sources: defaultdict[str, set[str]] = defaultdict(set)
        self.origins: dict[str, Origin] = {}

    def copy_packs(self, reporter: Reporter) -> None:
        total = len(self.remains.rows["sessions"])
        for pack in self.remains.packs():
            self.pack_count += 1
            if pack.session_id in self.forgotten:
                continue
            stamps = pack.stamps or stamps_to_read_again(pack.records)
            info = PackInfo(pack.number, sum(len(record.body) for record in pack.records), stamps)
            weights = inventory.of_records(pack.records, info.groups())
            self.archive.put_pack(pack.session_id, info, pack.data, weights, pack.token)
            self.numbers[pack.session_id].add(pack.number)
            self.sources[pack.session_id].update(pack.origins)
            self.origins |= pack.origins
            reporter.progress("Rewriting archive", len(self.numbers), total)

    def copy_tables(self, *, is_migration: bool) -> None:
        archive, rows = self.archive, self.remains.rows
        for table in ("machines", "vanishings"):
            archive.db.run_many(schema.insert(table, on_conflict="IGNORE"), rows[table])
        self._copy_sources()
        archive.db.run("UPDATE state SET live_source = ?", (self.remains.live_source,))
        archive.touch(self.numbers)
        self._log_damage(is_migration)
        self._copy_states()
        for session_id, named in self.forgotten.items():
            archive.forget(session_id, named)

    def _copy_sources(self) -> None:
        for name, app, machine, imported, _, synced in self.remains.rows["sources"]:
            row = (name, app, machine, imported, "", synced)
            self.archive.db.run(schema.insert("sources", on_conflict="IGNORE"), row)
        for name in self.origins.keys() - self.archive.sources().keys():
            origin = self.origins[name]
            # A pack may name the id that this archive had before it was cloned.
            is_own = bool(origin.machine) and machines.own_name(name, origin.machine) == name
            if is_own:
                origin = origin._replace(machine=self.remains.machine.id)
            self.archive.add_source(name, origin, imported=not is_own or name == SALVAGED)

    def _copy_states(self) -> None:
        known_sources, damaged = self.archive.sources(), self.archive.damage.entries()
        states = {(row[0], row[1]): CopyState(*row[2:]) for row in self.remains.rows["copies"]}
        for session_id, sources in self.sources.items():
            for source in sources:
                states.setdefault((session_id, source), CopyState(READ_AGAIN, 0, TIME_UNKNOWN))
        for (session_id, source), state in states.items():
            if session_id in damaged and state.changed != TIME_UNKNOWN:
                # With a later time, no backup is mistaken for the same as this copy.
                state = state._replace(fingerprint=READ_AGAIN, changed=state.changed + 1)
            if source in known_sources:
                self.archive.put_state(session_id, source, state)

    def _log_damage(self, is_migration: bool) -> None:
        """Log what each session is known to have had. Those that still have it leave the log."""
        archive, remains = self.archive, self.remains
        listed = {session_id: weight for session_id, _, weight in remains.rows["sessions"]}
        weights = {**(self.known.weights or {}), **listed}
        earlier = {row[0]: Damage(*row[1:]) for row in remains.rows["damage"]}
        for session_id, damage in earlier.items():
            archive.damage.add(session_id, damage, {})
        traced = {*weights, *self.numbers, *remains.inventories, *remains.pack_numbers}
        traced -= self.forgotten.keys()
        for session_id in sorted(traced):
            weight = weights.get(session_id, 1)
            if self._lacks_a_pack_of_format_1(session_id):
                weight = archive.weight(session_id) + 1
            by_pack = sorted(remains.inventories[session_id].items())
            before = inventory.combined(groups for _, groups in by_pack)
            archive.damage.add(session_id, Damage(now(), weight), before)
            archive.damage.remove_healed([session_id])
        if not (is_migration or self._knows_every_session(traced, earlier)):
            archive.damage.add(UNKNOWN_SESSIONS, Damage(now(), weight=1), {})

    def _knows_every_session(self, traced: set[str], earlier: Collection[str]) -> bool:
        """Return whether every session that the old archive had has left its id somewhere."""
        remains = self.remains
        if remains.session_count is not None:
            # Those that earlier damage took wholly were not counted.
            counted = traced - (set(earlier) - self.numbers.keys())
            listed = {row[0] for row in remains.rows["sessions"]}
            return len(counted | listed) >= remains.session_count
        return self.known.weights is not None or remains.lists_every_session

    def _lacks_a_pack_of_format_1(self, session_id: str) -> bool:
        """Return whether a pack is missing. Format 1 has no weights, but its ids have no gaps."""
        found_numbers = self.numbers.get(session_id)
        if not (found_numbers and self.remains.is_format_1):
            return False
        return not found_numbers >= {
            *self.remains.pack_numbers[session_id],
            *range(HEAD_PACK, max(found_numbers)),
        }

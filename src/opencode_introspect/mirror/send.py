"""Write to the mirror the packs of the archive that this machine's files do not hold yet.

A part is replaced only after a check that the archive has every record of it.
"""

from collections.abc import Iterator
from itertools import groupby

from opencode_introspect.archive import packs, versions
from opencode_introspect.archive.store import Archive, PackInfo
from opencode_introspect.mirror import file_format
from opencode_introspect.mirror.file_format import BadFileError, CopyFacts, MirrorPart, PartEntry
from opencode_introspect.mirror.files import MirrorFiles, PartWriter
from opencode_introspect.mirror.state import PartPlace
from opencode_introspect.model.records import Record
from opencode_introspect.support import compression
from opencode_introspect.support.reporter import Reporter

# A pack that is larger than this when compressed is cut into chunks, of which a turn changes few.
_MAX_WHOLE_PACK_BYTES = 400_000
_CHUNK_BYTES = 256_000
# Healing moves a copy's time on by a millisecond. That does not make it a later state.
_SAME_STATE_MILLISECONDS = 10


class _NotNowError(Exception):
    """A session must wait for another try."""


class Sender:
    """Writes the changed sessions."""

    def __init__(
        self, archive: Archive, files: MirrorFiles, output: PartWriter, reporter: Reporter
    ) -> None:
        self._archive, self._files, self._output, self._reporter = archive, files, output, reporter
        self._state = files.state
        #: The sessions of which something was written.
        self.changed: set[str] = set()
        #: Those that could not be written in full. No file with a part of one may be deleted.
        self.unfinished: set[str] = set()
        self._sent_packs: list[tuple[str, int, str]] = []

    def send(self, session_ids: list[str]) -> None:
        self.unfinished, self._sent_packs, sessions = set(), [], []
        known_faults = set(self._files.faults)
        for done, session_id in enumerate(session_ids):
            self._reporter.progress("Writing the mirror", done, len(session_ids))
            sent_before = len(self._sent_packs)
            try:
                sessions.append((session_id, *self._send(session_id)))
            except (_NotNowError, MemoryError):
                self.unfinished.add(session_id)
                del self._sent_packs[sent_before:]
        self._output.flush()
        db = self._state.db
        with db.writing():
            db.run_many("INSERT OR REPLACE INTO sent VALUES (?, ?, ?)", self._sent_packs)
            db.run_many("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", sessions)
            # A file can turn out to be damaged after some of its sessions were found unchanged.
            for machine_id, name in self._files.faults.keys() - known_faults:
                if machine_id == self._files.own_id:
                    lost = self._state.sessions_in(machine_id, name)
                    self._state.send_again(lost)
                    self.unfinished |= lost

    def _send(self, session_id: str) -> tuple[int, int]:
        """Write what changed in a session. Return the token and the weight to remember."""
        archive = self._archive
        old: dict[int, dict[int, PartPlace]] = {}
        places = self._state.places(self._files.own_id, session_id)
        for place in filter(self._files.is_sound, reversed(places)):
            old.setdefault(place.entry["pack"], {})[place.entry["chunk"]] = place
        with archive.db.reading():
            if (packed := archive.packed(session_id, with_data=False)) is None:
                raise _NotNowError
            copies, is_settled = self._copies_to_send(session_id, places)
            infos = {info.number: info for info in archive.pack_infos(session_id)} if copies else {}
        session = _Session(archive, self._files, packed, copies, infos)
        sql = "SELECT pack, version FROM sent WHERE session = ?"
        sent = dict(self._state.db.rows(sql, (session_id,)))
        tokens = {pack.number: pack.token for pack in packed.packs}
        current = [place.entry for chunks in old.values() for place in chunks.values()]
        latest = max(current, key=lambda entry: entry["serial"], default=None)
        # Each part carries the states of the copies. If only they changed, one part is enough.
        must_write = latest is None or latest["copies"] != copies
        for number in sorted(infos.keys() | old.keys()):
            version = f"{tokens.get(number)} {sorted(copies)}"
            if sent.get(number) == version and not must_write:
                continue
            for part in session.new_parts(number, old.get(number, {}), at_least_one=must_write):
                self._output.add(part)
                self.changed.add(session_id)
                must_write = False
            self._sent_packs.append((session_id, number, version))
        token = packed.token if is_settled else 0
        return token, packed.weight

    def _copies_to_send(
        self, session_id: str, places: list[PartPlace]
    ) -> tuple[dict[str, CopyFacts], bool]:
        """Choose this machine's copies, and the others that the mirror would otherwise lack.

        Also return whether the choice is final. It is not while a machine's files are on their way.
        """
        files = self._files
        sent_before = {source for place in places for source in place.entry["copies"]}
        sql = "SELECT source, max(changed) FROM held WHERE session = ? AND machine != ? GROUP BY 1"
        held = dict(self._state.db.rows(sql, (session_id, files.own_id)))
        copies, is_settled = {}, True
        for name, state in self._archive.states(session_id).items():
            app, machine_id, *_ = self._archive.source(name)
            if machine_id != files.own_id and name not in sent_before:
                listing = files.listings.get(machine_id)
                is_held = name in held and state.changed <= held[name] + _SAME_STATE_MILLISECONDS
                if is_held or (listing and session_id in listing["forgotten"]):
                    continue
                if machine_id in files.names and not files.is_complete(machine_id):
                    is_settled = False
                    continue
            copies[name] = CopyFacts(
                app=app, machine=machine_id, vanished=state.vanished, changed=state.changed
            )
        return copies, is_settled


class _Session:
    """Makes the parts of one session, one pack at a time."""

    def __init__(
        self,
        archive: Archive,
        files: MirrorFiles,
        packed: packs.Packed,
        copies: dict[str, CopyFacts],
        infos: dict[int, PackInfo],
    ) -> None:
        self._archive, self._files, self._packed = archive, files, packed
        self._copies, self._infos = copies, infos

    def new_parts(
        self, number: int, old: dict[int, PartPlace], *, at_least_one: bool
    ) -> Iterator[MirrorPart]:
        """Yield those parts of a pack that differ from the `old` ones, which are by chunk."""
        data = self._pack_data(number)
        groups = self._infos[number].groups() if data else []
        has_only_ours = len(self._copies) == len(self._packed.copies)
        is_whole = has_only_ours and 0 < len(data) <= _MAX_WHOLE_PACK_BYTES
        if is_whole and old.keys() <= {0}:
            is_same = bool(old) and old[0].entry["checksum"] == file_format.checksum(data)
            if is_same or not old:
                if at_least_one or not old:
                    with self._archive.db.decompressing():
                        compression.verify(data)
                    yield self._part(number, 0, data, groups)
                return
        records = [record for record in self._decode(data) if record.source in self._copies]
        chunks = [records] if len(data) <= _MAX_WHOLE_PACK_BYTES else _chunks(records, groups)
        for chunk in sorted({*range(len(chunks)), *old}):
            new = chunks[chunk] if chunk < len(chunks) else []
            earlier = self._records_at(old[chunk]) if chunk in old else []
            if new == earlier and not (new and at_least_one):
                continue
            self._require_kept(versions.lacking(records, earlier))
            at_least_one = False
            encoded = data if is_whole and not chunk else self._encode(number, new)
            yield self._part(number, chunk, encoded, groups)

    def _pack_data(self, number: int) -> bytes:
        archive, session_id = self._archive, self._packed.id
        with archive.db.reading():
            if archive.session_token(session_id) != self._packed.token:
                raise _NotNowError  # Another process has changed it.
            return archive.pack_data(session_id, number)

    def _decode(self, data: bytes) -> list[Record]:
        with self._archive.db.decompressing():
            return packs.decode(data) if data else []

    def _encode(self, number: int, records: list[Record]) -> bytes:
        origins = {name: (copy["app"], copy["machine"]) for name, copy in self._copies.items()}
        return packs.encode(self._packed.id, number, records, origins)

    def _records_at(self, place: PartPlace) -> list[Record]:
        try:
            if part := self._files.read(place):
                return file_format.decode_records(part)
        except BadFileError as error:
            self._files.reject(place, error)
        raise _NotNowError

    def _require_kept(self, records: list[Record]) -> None:
        """Check that records which left a pack are in other packs. If not, read them back first."""
        for number, info in self._infos.items():
            if records and not {record.group for record in records}.isdisjoint(info.groups()):
                records = versions.lacking(self._decode(self._pack_data(number)), records)
        if records:
            self._files.state.read_again([self._packed.id])
            raise _NotNowError

    def _part(self, number: int, chunk: int, data: bytes, groups: list[str]) -> MirrorPart:
        entry = PartEntry(
            session=self._packed.id,
            pack=number,
            chunk=chunk,
            serial=self._files.serial(),
            copies=self._copies,
            groups=groups,
            size=len(data),
            checksum=file_format.checksum(data),
        )
        return MirrorPart(entry, data)


def _chunks(records: list[Record], groups: list[str]) -> list[list[Record]]:
    """Cut a pack's records into chunks, oldest group first. A record's versions stay together.

    A large record is alone in its chunk, so that a change beside it does not write it again.
    """
    position = {group: n for n, group in enumerate(groups)}
    ordered = sorted(records, key=lambda r: (position.get(r.group, 0), r.source, *r.identity))
    chunks: list[list[Record]] = []
    size = _CHUNK_BYTES
    for _, same in groupby(ordered, lambda record: (record.source, record.identity)):
        record_versions = list(same)
        added = sum(len(record.body) for record in record_versions)
        if size + added >= _CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1] += record_versions
        size += added
    return chunks

"""Turn a session's packs into the parts of a mirror.

A part is replaced only after a check that the archive has every record of it.
"""

from collections.abc import Iterator
from itertools import groupby

from opencode_introspect.archive import packs, versions
from opencode_introspect.archive.store import Archive, PackInfo
from opencode_introspect.mirror import file_format
from opencode_introspect.mirror.file_format import BadFileError, CopyFacts, MirrorPart, PartEntry
from opencode_introspect.mirror.files import MirrorFiles
from opencode_introspect.mirror.state import PartPlace
from opencode_introspect.model.records import Record
from opencode_introspect.support import compression

# A pack that is larger than this when compressed is cut into chunks, of which a turn changes few.
_MAX_WHOLE_PACK_BYTES = 400_000
_CHUNK_BYTES = 256_000


class NotNowError(Exception):
    """A session must wait for another try."""


class PartMaker:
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
        # Such a pack becomes a part as it is, without being encoded again.
        is_whole = has_only_ours and 0 < len(data) <= _MAX_WHOLE_PACK_BYTES
        if is_whole and (not old or _has_exactly(old, data)):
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
                raise NotNowError  # Another process has changed it.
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
        raise NotNowError

    def _require_kept(self, records: list[Record]) -> None:
        """Check that records which left a pack are in other packs. If not, read them back first."""
        for number, info in self._infos.items():
            if records and not {record.group for record in records}.isdisjoint(info.groups()):
                records = versions.lacking(self._decode(self._pack_data(number)), records)
        if records:
            self._files.state.read_again([self._packed.id])
            raise NotNowError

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


def _has_exactly(chunks: dict[int, PartPlace], pack: bytes) -> bool:
    """Return whether some chunks are just one part, with the bytes of this pack."""
    return chunks.keys() == {0} and chunks[0].entry["checksum"] == file_format.checksum(pack)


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

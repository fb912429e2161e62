"""Put archived records together again, as each version of each file that the archive has seen."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from io import BytesIO
from typing import NamedTuple
from zlib import crc32

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.apps.claude_code.sources.repeated_lines import ArchivedPiece, expand
from opencode_introspect.archive.store import Archive


class FileVersion(NamedTuple):
    """What one file held at one time."""

    source: str
    key: str
    kind: str
    pieces: list[ArchivedPiece]
    #: When it was replaced, in Unix milliseconds, or infinity.
    ended: float

    @property
    def size(self) -> int:
        return sum(piece.length for piece in self.pieces)

    def lines(self) -> Iterator[bytes]:
        """Yield its lines, except the repeated ones of the request log."""
        for piece in self.pieces:
            yield from BytesIO(piece.read())

    def content(self) -> Content:
        if self.pieces[0].offset:  # Damage took its start, and with that the repeated lines.
            return Content(self.lines)
        return Content(partial(expand, self.pieces), self.size)


def file_versions(archive: Archive, session_id: str) -> list[FileVersion]:
    """List every version of a session's files. Those that this machine had last come last."""
    records_in = lru_cache(maxsize=2)(partial(archive.records, session_id))

    def read(pack: int, identity: object, length: int, checksum: int) -> bytes:
        # A hook's sync may have rewritten the pack meanwhile, and the last piece may have grown.
        for found in records_in(pack):
            if found.identity == identity and crc32(found.body[:length]) == checksum:
                return found.body[:length]
        raise OSError("the archive changed just now. Run the command again")

    by_file = defaultdict(list)
    for pack in archive.pack_infos(session_id):
        for record in records_in(pack.number):
            if record.kind in kinds.OF_FILES:
                reader = partial(
                    read, pack.number, record.identity, len(record.body), crc32(record.body)
                )
                piece = ArchivedPiece.of(record, reader)
                by_file[record.source, record.key, record.kind].append(piece)
    foreign = {copy.source for copy in archive.copies(session_id) if copy.elsewhere}
    versions = [
        FileVersion(source, key, kind, pieces, ended)
        for (source, key, kind), all_pieces in by_file.items()
        for pieces, ended in _versions(all_pieces)
    ]
    return sorted(
        versions, key=lambda v: (v.source not in foreign, v.ended, v.pieces[0].offset, v.size)
    )


def _versions(pieces: list[ArchivedPiece]) -> Iterator[tuple[list[ArchivedPiece], float]]:
    """Yield a file as it was each time before a piece was replaced, and as it is now."""
    pieces = sorted(pieces, key=lambda piece: piece.ended, reverse=True)
    used: set[int] = set()
    for time in sorted({piece.ended for piece in pieces}):
        # Of two pieces at one offset, the one that was replaced first was there first.
        at_offset = {piece.offset: piece for piece in pieces if piece.ended >= time}
        for start in sorted(at_offset):
            first = at_offset.get(start)
            # A piece that no other leads to follows one that damage took from the archive.
            if first and (not start or (first.ended == time and id(first) not in used)):
                run, offset = [], start
                while piece := at_offset.pop(offset, None):
                    run.append(piece)
                    offset += piece.length
                used.update(map(id, run))
                yield run, time

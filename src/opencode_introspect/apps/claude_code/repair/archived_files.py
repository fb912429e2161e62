"""Put archived records together again, as each version of each file that the archive has seen."""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from math import inf
from typing import NamedTuple

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.reading.stored_files import join_pieces
from opencode_introspect.model.records import Record, Stored

_FILE_KINDS = (kinds.TRANSCRIPT, kinds.HELPER_CALLS, kinds.FILE)


class FileVersion(NamedTuple):
    """What one file held at one time."""

    pieces: list[Record]
    #: When it was replaced, in Unix milliseconds, or infinity.
    ended: float

    @property
    def key(self) -> str:
        return self.pieces[0].key

    @property
    def kind(self) -> str:
        return self.pieces[0].kind

    @property
    def source(self) -> str:
        return self.pieces[0].source

    @property
    def size(self) -> int:
        return sum(map(_length, self.pieces))

    def lines(self) -> Iterator[bytes]:
        """Yield its lines, except the repeated ones of the request log."""
        for piece in self.pieces:
            yield from BytesIO(piece.body)

    def content(self) -> bytes:
        return self.pieces[0].body if self.kind == kinds.FILE else join_pieces(self.pieces)


def file_versions(stored: Stored) -> list[FileVersion]:
    """List every version of a session's files. Those that this machine had last come last."""
    by_file = defaultdict(list)
    for record in stored.records:
        if record.kind in _FILE_KINDS:
            by_file[record.source, record.key].append(record)
    foreign = {copy.source for copy in stored.copies if copy.elsewhere}
    versions = [version for records in by_file.values() for version in _versions(records)]
    return sorted(
        versions, key=lambda v: (v.source not in foreign, v.ended, _offset(v.pieces[0]), v.size)
    )


def _versions(records: list[Record]) -> Iterator[FileVersion]:
    """Yield a file as it was each time before a piece was replaced, and as it is now."""
    records = sorted(records, key=_ended, reverse=True)
    used: set[int] = set()
    for time in sorted(set(map(_ended, records))):
        # Of two pieces at one offset, the one that was replaced first was there first.
        at_offset = {_offset(record): record for record in records if _ended(record) >= time}
        for start in sorted(at_offset):
            first = at_offset.get(start)
            # A piece that no other leads to follows one that damage took from the archive.
            if first and (not start or (_ended(first) == time and id(first) not in used)):
                pieces, offset = [], start
                while piece := at_offset.pop(offset, None):
                    pieces.append(piece)
                    offset += _length(piece)
                used.update(map(id, pieces))
                yield FileVersion(pieces, time)


def _ended(record: Record) -> float:
    return min(filter(None, (record.vanished, record.superseded)), default=inf)


def _offset(record: Record) -> int:
    return int(record.columns.get("offset") or 0)


def _length(record: Record) -> int:
    """Count the bytes of the file that a piece covers. See `sources/pieces.py`."""
    repeats = record.columns.get("repeats") or []
    return len(record.body) + sum(sum(repeat[2::2]) for repeat in repeats)

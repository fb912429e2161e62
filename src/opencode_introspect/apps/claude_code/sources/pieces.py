"""Cut a file of JSON lines into pieces, so that a refresh stores only the end of it.

A piece ends before a new reply. So a tool call and its result are in one piece, and each piece can
be read alone. A file's last piece grows until it is full.

Claude Code logs each request, and so writes some messages many times. A piece holds only the first
copy of such a line. For a later one it says where in the file the first is.
"""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple
from zlib import crc32

from opencode_introspect.apps.claude_code.sources.peeking import lines_of
from opencode_introspect.apps.opencode.values import obj, parsed

FULL_PIECE_BYTES = 256 * 1024
#: A piece ends at this size even if no new reply has started.
LARGEST_PIECE_BYTES = 32_000_000

_REQUEST_COPY = b'{"type":"api-request-blob"'
_TYPED_DURING_TURN = b'{"type":"queue-operation","operation":"enqueue"'


class Piece(NamedTuple):
    #: Where it starts in the file, and how many of the file's bytes it covers.
    offset: int
    length: int
    #: The CRC-32 of those bytes.
    checksum: int
    #: Those bytes, without the repeated lines.
    body: bytes
    #: For each place in `body` where lines were left out: the position, and then the offset and
    #: the length of each line's first copy in the file.
    repeats: list[list[int]]
    #: The checksum and the offset of each line here that a later line may repeat.
    originals: list[tuple[int, int]]


def cut(
    file: BinaryIO, offset: int, originals: dict[int, int], *, is_subagent: bool
) -> Iterator[Piece]:
    """Yield a file's pieces from `offset`. `originals` has those of the pieces before that."""
    file.seek(offset)
    builder = _PieceBuilder(file, offset, originals)
    for line in lines_of(file):
        if builder.length >= FULL_PIECE_BYTES and builder.ends_before(line, is_subagent):
            piece = builder.finish()
            builder = _PieceBuilder(file, piece.offset + piece.length, originals)
            yield piece
        builder.add(line)
    if builder.length:
        yield builder.finish()


class _PieceBuilder:
    def __init__(self, file: BinaryIO, offset: int, originals: dict[int, int]) -> None:
        self._file, self._offset, self._all_originals = file, offset, originals
        self.length = self._body_length = self._checksum = 0
        self._lines: list[bytes] = []
        self._repeats: list[list[int]] = []
        self._originals: list[tuple[int, int]] = []

    def add(self, line: bytes) -> None:
        if not (line.startswith(_REQUEST_COPY) and self._add_as_repeat(line)):
            self._lines.append(line)
            self._body_length += len(line)
        self.length += len(line)
        self._checksum = crc32(line, self._checksum)

    def _add_as_repeat(self, line: bytes) -> bool:
        """Note where a line's first copy is. Return False if this is the first."""
        checksum, here = crc32(line), self._offset + self.length
        first = self._all_originals.setdefault(checksum, here)
        if first == here:
            self._originals.append((checksum, here))
            return False
        self._file.seek(first)
        is_same = self._file.read(len(line)) == line
        self._file.seek(here + len(line))
        if is_same:
            if not self._repeats or self._repeats[-1][0] != self._body_length:
                self._repeats.append([self._body_length])
            self._repeats[-1] += (first, len(line))
        return is_same

    def ends_before(self, line: bytes, is_subagent: bool) -> bool:
        """Tell whether nothing in this piece can be continued by `line` or later ones."""
        if self.length >= LARGEST_PIECE_BYTES:
            return True
        if (reply := _reply_id(line, is_subagent)) is None:
            return False
        for earlier in reversed(self._lines):
            if earlier.startswith(_TYPED_DURING_TURN):  # It may be delivered after this reply.
                return False
            if (earlier_reply := _reply_id(earlier, is_subagent)) is not None:
                return earlier_reply != reply
        return True

    def finish(self) -> Piece:
        return Piece(
            offset=self._offset,
            length=self.length,
            checksum=self._checksum,
            body=b"".join(self._lines),
            repeats=self._repeats,
            originals=self._originals,
        )


def _reply_id(line: bytes, is_subagent: bool) -> str | None:
    """Return the id of the reply that a line is part of, if it is part of one of this session."""
    if b'"assistant"' not in line or line.startswith(_REQUEST_COPY):
        return None
    entry = parsed(line) or {}
    if entry.get("type") != "assistant" or (entry.get("isSidechain") and not is_subagent):
        return None
    return str(obj(entry.get("message")).get("id") or entry.get("uuid"))

"""Cut a file of JSON lines into pieces, so that a refresh stores only the end of it.

A piece ends before a prompt, or between two replies. So a tool call and its result are in one
piece, and each piece can be read alone. The last piece grows until it is full.

Claude Code logs each request, and so writes some messages many times. A piece holds only the first
copy of such a line. For a later one it says where in the file the first is.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple
from zlib import crc32

from opencode_introspect.apps.claude_code.sources.peeking import lines_of
from opencode_introspect.support.json_values import obj, objects, parsed

FULL_PIECE_BYTES = 256 * 1024
#: A piece ends at this size even if no prompt or reply starts there.
LARGEST_PIECE_BYTES = 32_000_000

_REQUEST_COPY = b'{"type":"api-request-blob"'
_QUEUE_OPERATION = b'{"type":"queue-operation"'
_INTERRUPTED = b'"[Request interrupted'
_CALL_OF_RESULT = re.compile(rb'"tool_use_id":("[^"]+")')
#: `input` is anything else that the next reply may answer.
_Role = Literal["prompt", "reply", "result", "input"]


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
        role, reply_id = _role_of(line, is_subagent)
        if role not in ("prompt", "reply"):
            return False
        for earlier in reversed(self._lines):
            earlier_role, earlier_reply_id = _role_of(earlier, is_subagent)
            if earlier_role == "result" and role == "reply" and self._lacks_call(earlier):
                return False
            if earlier_role == "reply":
                return earlier_reply_id != reply_id
            if earlier_role == "prompt" or (earlier_role == "input" and role == "reply"):
                return False
        return True

    def _lacks_call(self, result: bytes) -> bool:
        """Tell whether a result is without its call, which Claude Code can write after it."""
        found = _CALL_OF_RESULT.search(result)
        if found is None:
            return False
        call = b'"id":' + found[1]
        return not any(call in line for line in reversed(self._lines))

    def finish(self) -> Piece:
        return Piece(
            offset=self._offset,
            length=self.length,
            checksum=self._checksum,
            body=b"".join(self._lines),
            repeats=self._repeats,
            originals=self._originals,
        )


def _role_of(line: bytes, is_subagent: bool) -> tuple[_Role | None, object]:
    """Say what a line is to this session's conversation. For a reply, also return its id."""
    if line.startswith(_QUEUE_OPERATION):
        return "input", None
    if line.startswith(_REQUEST_COPY) or not (b'"assistant"' in line or b'"user"' in line):
        return None, None
    entry = parsed(line) or {}
    kind, message = entry.get("type"), obj(entry.get("message"))
    if kind not in ("user", "assistant") or (entry.get("isSidechain") and not is_subagent):
        return None, None
    if kind == "assistant":
        return "reply", message.get("id") or entry.get("uuid")
    if any(block.get("type") == "tool_result" for block in objects(message.get("content"))):
        return "result", None
    continues = entry.get("isMeta") or entry.get("isCompactSummary") or _INTERRUPTED in line
    return ("input" if continues else "prompt"), None

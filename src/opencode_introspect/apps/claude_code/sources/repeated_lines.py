"""Put back the repeated lines that `pieces.py` leaves out of a file's pieces."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from opencode_introspect.model.records import Record


class ArchivedPiece(NamedTuple):
    """A record of a file, whose body may stay in the archive until it is read."""

    offset: int
    #: How many of the file's bytes it covers. See `pieces.Piece`, also for `repeats`.
    length: int
    repeats: list[list[int]]
    #: When it was replaced, in Unix milliseconds, or infinity.
    ended: float
    read: Callable[[], bytes]

    @classmethod
    def of(cls, record: Record, read: Callable[[], bytes] | None = None) -> "ArchivedPiece":
        """Describe a record. With `read`, which returns the body, the record is not kept."""
        repeats = record.columns.get("repeats") or []
        left_out = sum(length for repeat in repeats for _, length in _first_copies(repeat))
        return cls(
            offset=int(record.columns.get("offset") or 0),
            length=len(record.body) + left_out,
            repeats=repeats,
            ended=min(filter(None, (record.vanished, record.superseded)), default=inf),
            read=read or (lambda: record.body),
        )


def expand(pieces: Sequence[ArchivedPiece]) -> Iterator[bytes]:
    """Yield a file's bytes. The pieces must start at offset 0, and have no gap between them.

    Only the lines that are repeated later stay in memory.
    """
    lengths = {
        offset: length
        for piece in pieces
        for repeat in piece.repeats
        for offset, length in _first_copies(repeat)
    }
    unseen = sorted(lengths, reverse=True)
    lines: dict[int, bytes] = {}
    for piece in pieces:
        body, done, offset = piece.read(), 0, piece.offset
        end_of_body = [len(body)]
        for repeat in [*piece.repeats, end_of_body]:
            position = repeat[0]
            chunk, done = body[done:position], position
            while unseen and unseen[-1] < offset + len(chunk):
                first = unseen.pop()
                start = first - offset
                lines[first] = chunk[start : start + lengths[first]]
            yield chunk
            offset += len(chunk)
            for first, length in _first_copies(repeat):
                yield lines.get(first, b"")
                offset += length


def _first_copies(repeat: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the offset and the length of the first copy of each line that was left out."""
    return zip(repeat[1::2], repeat[2::2], strict=True)

"""A block: the searchable texts of some messages, end to end in UTF-8, compressed."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, repeat
from operator import add
from typing import NamedTuple

from opencode_introspect.search.results import Kind
from opencode_introspect.support import compression, jsonio

WINDOW_BYTES = 1_000_000
# Between texts, so that `^` and `$` work across a whole block as they do in one text.
SEPARATOR = b"\n"


class Field(NamedTuple):
    """One text in a block."""

    start: int
    end: int
    message_id: str | None
    part_id: str | None
    kind: Kind
    tool: str | None
    time: int
    #: Its place among all the texts of its pack.
    order: int
    #: Lowering its ASCII letters is all that case folding does to it.
    simple: bool


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def fold(data: bytes) -> bytes:
    return encode(decode(data).casefold())


def windows(text: bytes, field: Field, overlap: int) -> Iterator[tuple[int, bytes]]:
    """A field in pieces of whole characters, each with its start. Folding takes 12 bytes a byte."""

    def boundary(position: int) -> int:
        while position < field.end and text[position] & 0xC0 == 0x80:
            position += 1
        return min(position, field.end)

    for start in range(field.start, field.end, WINDOW_BYTES):
        yield boundary(start), text[boundary(start) : boundary(start + WINDOW_BYTES + overlap)]


class Fields:
    """A block's fields. Most are never looked at, so each is made when it is asked for."""

    def __init__(self, data: bytes) -> None:
        self._sizes, *places, times, orders, simple = jsonio.loads(compression.decompress(data))
        self._others = [*places, list(accumulate(times)), list(accumulate(orders)), simple]
        spans = map(add, self._sizes, repeat(len(SEPARATOR)))
        self._starts = list(accumulate(spans, initial=0))

    def _field(self, n: int) -> Field:
        start = self._starts[n]
        return Field(start, start + self._sizes[n], *[column[n] for column in self._others])

    def __iter__(self) -> Iterator[Field]:
        return map(self._field, range(len(self._sizes)))

    def at(self, position: int) -> Field:
        return self._field(bisect_right(self._starts, position) - 1)

    def not_simple(self) -> list[Field]:
        return [self._field(n) for n, simple in enumerate(self._others[-1]) if not simple]

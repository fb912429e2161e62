"""The format of a block: several searchable texts, joined as UTF-8 and compressed.

Each text in a block is a field. A separate list says where each field is and what it belongs to.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from opencode_introspect.search.results import Kind
from opencode_introspect.support import compression, jsonio

#: Case folding needs up to 12 bytes of memory for each byte, so a long text is folded in windows.
WINDOW_BYTES = 1_000_000
#: A character can have this many times the bytes of its folded form, as the Kelvin sign has.
MAX_FOLDING_RATIO = 3
#: Follows each text, so that `^` and `$` work in a whole block as they do in one text.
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
    #: Its position among all the texts of its pack.
    order: int
    #: Case folding changes only its ASCII letters, so the much faster `bytes.lower` is enough.
    lower_is_enough: bool


def encode(text: str) -> bytes:
    """Encode a text as UTF-8. Half a surrogate pair, which JSON can hold, is kept."""
    return text.encode(errors="surrogatepass")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def fold(data: bytes) -> bytes:
    """Apply Unicode case folding to UTF-8."""
    return encode(decode(data).casefold())


def next_character(text: bytes, position: int, field: Field) -> int:
    """Return the first position from `position` on where a character starts or the field ends."""
    while position < field.end and text[position] & 0xC0 == 0x80:  # A continuation byte.
        position += 1
    return min(position, field.end)


def windows(text: bytes, field: Field, overlap: int) -> Iterator[tuple[int, bytes]]:
    """Split a field between characters, and yield each window's start and bytes."""
    for position in range(field.start, field.end, WINDOW_BYTES):
        start = next_character(text, position, field)
        yield start, text[start : next_character(text, position + WINDOW_BYTES + overlap, field)]


class Fields:
    """A block's list of fields. Few are ever needed, so each `Field` is made on demand."""

    def __init__(self, data: bytes) -> None:
        """Unpack the columns that `block_building` wrote."""
        columns = jsonio.loads(compression.decompress(data))
        self._sizes, self._message_ids, self._part_ids, self._kinds, self._tools = columns[:5]
        time_differences, order_differences, self._lower_is_enough = columns[5:]
        self._times = list(accumulate(time_differences))
        self._orders = list(accumulate(order_differences))
        gap = len(SEPARATOR)
        self._starts = list(accumulate([size + gap for size in self._sizes], initial=0))

    def _field(self, n: int) -> Field:
        return Field(
            start=self._starts[n],
            end=self._starts[n] + self._sizes[n],
            message_id=self._message_ids[n],
            part_id=self._part_ids[n],
            kind=self._kinds[n],
            tool=self._tools[n],
            time=self._times[n],
            order=self._orders[n],
            lower_is_enough=self._lower_is_enough[n],
        )

    def __iter__(self) -> Iterator[Field]:
        return map(self._field, range(len(self._sizes)))

    def at(self, position: int) -> Field:
        """Return the field that contains a byte of the block."""
        return self._field(bisect_right(self._starts, position) - 1)

    def of_part(self, part_id: str) -> list[Field]:
        return [self._field(n) for n, own_id in enumerate(self._part_ids) if own_id == part_id]

    def needing_full_folding(self) -> list[Field]:
        """List the fields for which `bytes.lower` is not enough."""
        return [
            self._field(n)
            for n, lower_is_enough in enumerate(self._lower_is_enough)
            if not lower_is_enough
        ]

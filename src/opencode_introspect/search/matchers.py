"""Matchers: find a query in a block."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from opencode_introspect.search import blocks
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.signatures import Requirement
from opencode_introspect.support import compression

#: A field, and where in the block its first match starts and ends.
Match = tuple[Field, int, int]
#: Where a stretch of a block starts and ends.
Span = tuple[int, int]


class BlockPlace(NamedTuple):
    block: int
    session: int
    pack: int
    newest: int


class OpenedBlock:
    """A block being searched. Its list of fields is parsed only if something matches."""

    def __init__(self, place: BlockPlace, simple: bool, fields: bytes, text: bytes) -> None:
        self.place = place
        self.simple = simple
        self.text = compression.decompress(text)
        self._packed_fields = fields
        self._fields: blocks.Fields | None = None
        self._lowered: bytes | None = None

    @property
    def fields(self) -> blocks.Fields:
        if self._fields is None:
            self._fields = blocks.Fields(self._packed_fields)
        return self._fields

    @property
    def lowered(self) -> bytes:
        if self._lowered is None:
            self._lowered = self.text.lower()
        return self._lowered

    def fields_from(self, find: Callable[[int], int]) -> Iterator[Field]:
        """The fields in which a match may start. `find` gives the next such place, or -1."""
        position = find(0)
        while 0 <= position < len(self.text):
            field = self.fields.at(position)
            yield field
            position = find(field.end + 1)


class Matcher(Protocol):
    @property
    def requirement(self) -> Requirement: ...

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        """The matching fields, in order."""

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        """The first match that lies wholly in one of some stretches of a field."""


class Literal:
    def __init__(self, query: str, *, case_sensitive: bool = False) -> None:
        self.folded = blocks.encode(query.casefold())
        self.exact = blocks.encode(query) if case_sensitive else None
        self.requirement: Requirement = (self.folded,)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        needle, text = (self.exact, block.text) if self.exact else (self.folded, block.lowered)
        fields = list(block.fields_from(lambda start: text.find(needle, start)))
        if not (block.simple or self.exact):
            fields = sorted({*fields, *block.fields.not_simple()}, key=lambda field: field.start)
        for field in fields:
            if found := self._first_in(block, field):
                yield field, *found

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        for start, end in spans:
            if found := self._first_in(block, field._replace(start=start, end=end)):
                return found
        return None

    def _first_in(self, block: OpenedBlock, field: Field) -> Span | None:
        if not (field.simple or self.exact):
            return self._folded_match(block, field)
        needle, text = (self.exact, block.text) if self.exact else (self.folded, block.lowered)
        start = text.find(needle, field.start, field.end)
        return (start, start + len(needle)) if start >= 0 else None

    def _folded_match(self, block: OpenedBlock, field: Field) -> Span | None:
        # Folding shrinks a character to a third at most, as with the Kelvin sign.
        for offset, window in blocks.windows(block.text, field, 3 * len(self.folded)):
            if span := _folded_span(blocks.decode(window), blocks.decode(self.folded)):
                return offset + span[0], offset + span[1]
        return None

    def count(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> int:
        """About how often it matches in some stretches of a field, given that it does."""
        stretches = (field._replace(start=start, end=end) for start, end in spans)
        return sum(self._count_in(block, stretch) for stretch in stretches) or 1

    def _count_in(self, block: OpenedBlock, field: Field) -> int:
        if field.simple:
            return block.lowered.count(self.folded, field.start, field.end)
        pieces = blocks.windows(block.text, field, 0)
        return sum(blocks.fold(window).count(self.folded) for _, window in pieces)


def _folded_span(text: str, needle: str) -> tuple[int, int] | None:
    """The bytes of `text` that fold to where `needle` first is."""
    folded = text.casefold()
    if (start := folded.find(needle)) < 0:
        return None
    end = start + len(needle)
    if len(folded) != len(text):  # A letter such as ß became two.
        places = range(len(text) + 1)
        start = bisect_right(places, start, key=lambda n: len(text[:n].casefold())) - 1
        end = bisect_left(places, end, key=lambda n: len(text[:n].casefold()))
    return len(blocks.encode(text[:start])), len(blocks.encode(text[:end]))

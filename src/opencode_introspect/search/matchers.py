"""Find a query in one block. The matcher for literal text is here, and the other is in `regex`."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from opencode_introspect.search import blocks
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.signatures import Requirement
from opencode_introspect.support import compression

#: A field, and where in the block its first match starts and ends.
Match = tuple[Field, int, int]
#: A start and an end in a block, in bytes.
Span = tuple[int, int]


class BlockRef(NamedTuple):
    """A block's id, the numbers of its session and pack, and the time of its newest text."""

    block: int
    session: int
    pack: int
    newest: int


class OpenedBlock:
    """A block being searched. Its list of fields is parsed only if something matches."""

    def __init__(
        self, block_ref: BlockRef, lower_is_enough: bool, fields: bytes, text: bytes
    ) -> None:
        self.block_ref = block_ref
        self.lower_is_enough = lower_is_enough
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
        """The text with its ASCII letters in lower case."""
        if self._lowered is None:
            self._lowered = self.text.lower()
        return self._lowered

    def fields_from(self, find: Callable[[int], int]) -> Iterator[Field]:
        """Yield the fields with a match. `find` gives the next match from a position, or -1."""
        position = find(0)
        while 0 <= position < len(self.text):
            field = self.fields.at(position)
            yield field
            position = find(field.end + 1)


class Matcher(Protocol):
    """A query that is ready to be run on blocks."""

    @property
    def requirement(self) -> Requirement:
        """What a text must contain to match. Signatures are tested against it."""

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        """Yield the first match in each field, in order."""

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        """Return the first match that lies entirely inside one of some spans of a field."""


class LiteralMatcher:
    """Matches a literal text."""

    def __init__(self, query: str, *, case_sensitive: bool = False) -> None:
        self._case_sensitive = case_sensitive
        folded = blocks.encode(query.casefold())
        self._needle = blocks.encode(query) if case_sensitive else folded
        self.requirement: Requirement = (folded,)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        text = self._haystack(block)
        fields = list(block.fields_from(lambda start: text.find(self._needle, start)))
        if not (block.lower_is_enough or self._case_sensitive):
            # Some fields may match only after full folding.
            all_fields = {*fields, *block.fields.needing_full_folding()}
            fields = sorted(all_fields, key=lambda field: field.start)
        for field in fields:
            if span := self._first_in(block, field):
                yield field, *span

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        for start, end in spans:
            if span := self._first_in(block, field._replace(start=start, end=end)):
                return span
        return None

    def _first_in(self, block: OpenedBlock, field: Field) -> Span | None:
        if not (field.lower_is_enough or self._case_sensitive):
            return self._folded_match(block, field)
        start = self._haystack(block).find(self._needle, field.start, field.end)
        return (start, start + len(self._needle)) if start >= 0 else None

    def _haystack(self, block: OpenedBlock) -> bytes:
        return block.text if self._case_sensitive else block.lowered

    def _folded_match(self, block: OpenedBlock, field: Field) -> Span | None:
        longest_match = blocks.MAX_FOLDING_RATIO * len(self._needle)
        for offset, window in blocks.windows(block.text, field, overlap=longest_match):
            if span := _folded_span(blocks.decode(window), blocks.decode(self._needle)):
                return offset + span[0], offset + span[1]
        return None


def _folded_span(text: str, needle: str) -> tuple[int, int] | None:
    """Find `needle` in the folded `text`. Return the match's span in the bytes of the original."""
    folded = text.casefold()
    if (start := folded.find(needle)) < 0:
        return None
    end = start + len(needle)
    if len(folded) != len(text):  # A letter such as ß became two.
        positions = range(len(text) + 1)
        start = bisect_right(positions, start, key=lambda n: len(text[:n].casefold())) - 1
        end = bisect_left(positions, end, key=lambda n: len(text[:n].casefold()))
    return len(blocks.encode(text[:start])), len(blocks.encode(text[:end]))

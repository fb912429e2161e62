"""Use signatures to rule out the blocks that cannot match a query.

A gram is 2, 4 or 7 consecutive bytes of case-folded text. The short ones serve short queries. The
long ones reach across a space, and so tell a phrase from its words. The signature of a few blocks
is a bit set, in which each of their grams sets one bit. If a gram of the query has no bit, they
cannot match. So a signature can let a block pass needlessly, but it never hides a match.

A segment stores up to 2,048 signatures of one layer, transposed: slice n holds bit n of each. So a
query reads only one slice for each of its grams, and combines them as integers.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, compress
from typing import NamedTuple

from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

#: A gram is hashed as one 64-bit integer, so none can be longer.
MAX_GRAM_BYTES = 8
# A query decompresses a whole row for each slice that it reads.
_ROW_BYTES = 8 * 1024
_MAX_ROWS_PER_SEGMENT = 2**18
# Of a long literal, this many evenly spaced grams of each length are enough.
_MAX_GRAMS = 32
# Only the longest lengths that fit a literal are looked up. Shorter grams would add little.
_LENGTHS_TO_LOOK_UP = 2

#: What a text must contain to match: all of these folded strings, and one choice from each list.
Requirement = tuple["bytes | list[Requirement]", ...]


class _Segment(NamedTuple):
    #: The number of its first signature.
    first: int
    signatures: int
    layer: int


def slice_bytes(count: int) -> int:
    """Return the size of a slice of `count` signatures."""
    return (count + 7) // 8


def slices_per_row(count: int) -> int:
    return _ROW_BYTES // slice_bytes(count)


def row_id(first_signature: int, row: int) -> int:
    """Return the id in the table `slices` of one of a segment's rows."""
    return first_signature * _MAX_ROWS_PER_SEGMENT + row


def hash_constants(length: int, bits: int) -> tuple[int, int]:
    """Return the multiplier and the shift that map a gram to one of `bits` bits.

    The gram is the low bytes of a 64-bit integer. The multiplier pushes the other bytes out.
    """
    multiplier = (0x9E3779B97F4A7C15 << 8 * (MAX_GRAM_BYTES - length)) % 2**64
    return multiplier, 64 - (bits.bit_length() - 1)


def sections(layer: int) -> list[tuple[int, int, int]]:
    """List each length of gram with its first bit and its number of bits, the shortest first."""
    sizes = SIGNATURE_BITS[layer]
    return list(zip(sizes, accumulate(sizes.values(), initial=0), sizes.values(), strict=False))


@lru_cache(maxsize=256)
def _bit_numbers(literal: bytes, layer: int) -> list[int]:
    """List the bits for the grams of a literal. Those that rule out the most come first."""
    fitting = [section for section in sections(layer) if section[0] <= len(literal)]
    numbers = []
    for length, first_bit, bits in reversed(fitting[-_LENGTHS_TO_LOOK_UP:]):
        multiplier, shift = hash_constants(length, bits)
        starts = range(len(literal) - length + 1)
        for start in starts[:: len(starts) // _MAX_GRAMS + 1]:
            gram = int.from_bytes(literal[start : start + length], "little")
            numbers.append(first_bit + (gram * multiplier % 2**64 >> shift))
    return numbers


class Passing:
    """The signatures that may match a query."""

    def __init__(self, bits: int) -> None:
        self._flags = f"{bits:b}"[::-1]  # Character n is "1" if signature n passes.
        self.count = bits.bit_count()

    def has(self, signature: int | None) -> bool:
        """Whether a block with this signature may match. A block without one always may."""
        return signature is None or self._flags.startswith("1", signature)

    def has_each(self, signatures: Iterable[int | None]) -> Iterator[bool]:
        """Do what `has` does, for many signatures."""
        return map({None, *self.numbers()}.__contains__, signatures)

    def numbers(self) -> list[int]:
        return list(compress(range(len(self._flags)), map("1".__eq__, self._flags)))


def passing(index: Database, requirement: Requirement, layers: Collection[int]) -> Passing:
    """Find the signatures of some layers that meet a requirement."""
    bits = 0
    for segment in map(_Segment._make, index.rows("SELECT first, count, layer FROM segments")):
        if segment.layer in layers:
            bits |= _in_segment(index, segment, requirement) << segment.first
    return Passing(bits)


def _in_segment(index: Database, segment: _Segment, requirement: Requirement) -> int:
    """Return a bit set of one segment's signatures that meet a requirement."""
    bits = (1 << segment.signatures) - 1
    for needed in requirement:
        if isinstance(needed, list):
            any_choice = 0
            for choice in needed:
                any_choice |= _in_segment(index, segment, choice)
            bits &= any_choice
            continue
        for bit in _bit_numbers(needed, segment.layer):
            if not bits:
                return 0
            bits &= _read_slice(index, segment, bit)
    return bits


def _read_slice(index: Database, segment: _Segment, bit: int) -> int:
    """Return a bit set of the segment's signatures that have one bit."""
    width = slice_bytes(segment.signatures)
    row, position = divmod(bit, slices_per_row(segment.signatures))
    compressed = index.value("SELECT bits FROM slices WHERE id = ?", (row_id(segment.first, row),))
    with index.decompressing():
        data = compression.decompress(compressed or b"")[position * width : (position + 1) * width]
    if not data:  # A missing slice must rule nothing out.
        return ~0
    return int.from_bytes(data, "little")

"""Use signatures to rule out the blocks that cannot match a query.

A gram is four consecutive bytes of case-folded text. The signature of a few blocks is a bit set, in
which each of their grams sets one bit. If a gram of the query has no bit, they cannot match.
So a signature can let a block pass needlessly, but it never hides a match.

A segment stores up to 2,048 signatures of one layer, transposed: slice n holds bit n of each. So a
query reads only one slice for each of its grams, and combines them as integers.
"""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

GRAM_BYTES = 4
# A query decompresses a whole row for each slice that it reads.
_ROW_BYTES = 16 * 1024
_MAX_GRAMS_PER_LITERAL = 24

#: What a text must contain to match: all of these folded strings, and one choice from each list.
Requirement = tuple["bytes | list[Requirement]", ...]


class _Segment(NamedTuple):
    #: The number of its first signature.
    first: int
    signatures: int
    layer: int


def slice_bytes(count: int) -> int:
    """Return the size of a slice of `count` signatures. An extra bit says if it is inverted."""
    return count // 8 + 1


def slices_per_row(count: int) -> int:
    return _ROW_BYTES // slice_bytes(count)


def row_id(first_signature: int, row: int) -> int:
    """Return the id in the table `slices` of one of a segment's rows."""
    return first_signature * max(SIGNATURE_BITS.values()) + row


def bit_number(grams: Any, layer: int) -> Any:
    """Map a gram, or a numpy array of grams, to the number of its bit."""
    value = grams * 0x9E3779B1  # Multiplicative hashing, with 32-bit arithmetic.
    value &= 0xFFFFFFFF
    # Scale to the size of the signature, in steps that stay within 32 bits.
    value >>= 12
    value *= SIGNATURE_BITS[layer] >> 10
    value >>= 10
    return value


def _hashes(literal: bytes, layer: int) -> set[int]:
    """Return the bits for the grams of a literal. Of a long one, evenly spaced grams are enough."""
    starts = range(len(literal) - GRAM_BYTES + 1)
    grams = (
        literal[n : n + GRAM_BYTES] for n in starts[:: len(starts) // _MAX_GRAMS_PER_LITERAL + 1]
    )
    return {bit_number(int.from_bytes(gram, "little"), layer) for gram in grams}


class Passing:
    """The signatures that may match a query."""

    def __init__(self, bits: int) -> None:
        self._flags = f"{bits:b}"[::-1]  # Character n is "1" if signature n passes.
        self.count = bits.bit_count()

    def has(self, signature: int | None) -> bool:
        """Whether a block with this signature may match. A block without one always may."""
        return signature is None or self._flags.startswith("1", signature)

    def numbers(self) -> list[int]:
        return [one.start() for one in re.finditer("1", self._flags)]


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
        for bit in _hashes(needed, segment.layer):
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
    stored = int.from_bytes(data, "little")
    is_inverted = stored >> segment.signatures
    return ~stored if is_inverted else stored

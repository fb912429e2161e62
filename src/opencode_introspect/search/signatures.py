"""Signatures: for a stretch of text, one bit for each hash of the 4-byte pieces that it has.

A signature can only rule text out, so it can make a search slow but never wrong. A segment holds
the signatures of up to 2,048 stretches of one layer bit by bit: one slice says which of them have
one hash. A query reads a few slices of each segment and needs only integers.
"""

from typing import Any

from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

GRAM_BYTES = 4
# A query decompresses a whole row for each slice that it reads.
_ROW_BYTES = 16 * 1024
_MOST_GRAMS = 24

#: What a text must have in order to match: all of these folded strings, and one of each list.
Requirement = tuple["bytes | list[Requirement]", ...]


def slice_bytes(count: int) -> int:
    """A slice has a bit to spare, which is set if it is stored with all its bits flipped."""
    return count // 8 + 1


def slices_per_row(count: int) -> int:
    return _ROW_BYTES // slice_bytes(count)


def row_id(first_signature: int, row: int) -> int:
    return first_signature * max(SIGNATURE_BITS.values()) + row


def hashed(grams: Any, layer: int) -> Any:
    """The bit for a gram, or for each in an array of them."""
    value = grams * 0x9E3779B1
    value &= 0xFFFFFFFF
    value >>= 12
    value *= SIGNATURE_BITS[layer] >> 10
    value >>= 10
    return value


def _hashes(literal: bytes, layer: int) -> set[int]:
    starts = range(len(literal) - GRAM_BYTES + 1)
    grams = (literal[n : n + GRAM_BYTES] for n in starts[:: len(starts) // _MOST_GRAMS + 1])
    return {hashed(int.from_bytes(gram, "little"), layer) for gram in grams}


def candidates(index: Database, requirement: Requirement, layers: str) -> int:
    """A bit for each signature, set if its text may match. `layers` is SQL for those wanted."""
    segments = index.rows(f"SELECT first, count, layer FROM segments WHERE {layers}")
    return sum(_passing(index, segment, requirement) << segment[0] for segment in segments)


def _passing(index: Database, segment: tuple[int, int, int], requirement: Requirement) -> int:
    first, count, layer = segment
    width, bits = slice_bytes(count), (1 << count) - 1
    for needed in requirement:
        if isinstance(needed, list):
            either = 0
            for choice in needed:
                either |= _passing(index, segment, choice)
            bits &= either
            continue
        for bit in _hashes(needed, layer):
            if not bits:
                return 0
            row, place = divmod(bit, slices_per_row(count))
            slices = index.value("SELECT bits FROM slices WHERE id = ?", (row_id(first, row),))
            with index.unpacking():
                piece = compression.decompress(slices or b"")[place * width : (place + 1) * width]
            stored = int.from_bytes(piece, "little")
            bits &= ~stored if stored >> count or not piece else stored
    return bits

"""Use signatures to rule out the blocks that cannot match a query.

The signature of a few blocks is a bit set, in which their text sets the bits that `grams` defines.
If a bit of the query is not set, those blocks cannot match. So a signature can let a block pass
needlessly, but it never hides a match.

A segment stores up to 2,048 signatures of one layer, transposed: slice n holds bit n of each. So a
query reads only one slice for each of its bits, and combines the slices as integers.
"""

from collections.abc import Iterable
from itertools import compress, count
from typing import NamedTuple

from opencode_introspect.search import grams
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

# A query decompresses a whole row for each slice that it reads.
_ROW_BYTES = 8 * 1024
_MAX_ROWS_PER_SEGMENT = 2**18
_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")

#: What a text must contain to match: all of these folded strings, and one choice from each list.
Requirement = tuple["bytes | list[Requirement]", ...]

#: The number that `SIGNATURE_SQL` gives a block without a signature. Such a block always passes.
UNSIGNED = -1
SIGNATURE_SQL = f"coalesce(signature, {UNSIGNED})"


class _Segment(NamedTuple):
    #: The number of its first signature.
    first: int
    signatures: int
    layer: int


def slice_bytes(signature_count: int) -> int:
    """Return the size of each slice in a segment."""
    return (signature_count + 7) // 8


def slices_per_row(signature_count: int) -> int:
    return _ROW_BYTES // slice_bytes(signature_count)


def row_id(first_signature: int, row: int) -> int:
    """Return the id in the table `slices` of one of a segment's rows."""
    return first_signature * _MAX_ROWS_PER_SEGMENT + row


class Passing:
    """The signatures of some layers that meet a requirement."""

    def __init__(self, bits: int, total: int) -> None:
        """Bit n of `bits` says whether signature n passes. `total` counts those of all layers."""
        self.count = bits.bit_count()
        self.share = self.count / max(total, 1)
        #: Item n is 1 if signature n passes. One more item follows, as `flags[UNSIGNED]`.
        self.flags = f"{bits | 1 << total:b}"[::-1].encode().translate(_DIGITS_TO_FLAGS)

    def numbers(self) -> list[int]:
        """List the signatures that pass."""
        return list(compress(count(), self.flags[:UNSIGNED]))


class SignatureFilter:
    """Tests signatures against one requirement, each only once. Use it inside one transaction."""

    def __init__(self, index: Database, requirement: Requirement) -> None:
        self._index, self._requirement = index, requirement
        rows = index.rows("SELECT first, count, layer FROM segments")
        self._segments = [_Segment(*row) for row in rows]
        self._tested: dict[_Segment, int] = {}

    def passing(self, layers: Iterable[int]) -> Passing:
        """Find the signatures of some layers that meet the requirement."""
        wanted, bits = set(layers), 0
        with self._index.decompressing():
            for segment in self._segments:
                if segment.layer in wanted:
                    if segment not in self._tested:
                        self._tested[segment] = self._test(segment, self._requirement)
                    bits |= self._tested[segment] << segment.first
        ends = [segment.first + segment.signatures for segment in self._segments]
        return Passing(bits, total=max(ends, default=0))

    def _test(self, segment: _Segment, requirement: Requirement) -> int:
        """Return a bit set of one segment's signatures that meet a requirement."""
        bits = (1 << segment.signatures) - 1
        for needed in requirement:
            if isinstance(needed, list):
                any_choice = 0
                for choice in needed:
                    any_choice |= self._test(segment, choice)
                bits &= any_choice
                continue
            for bit in grams.required_bits(needed, segment.layer):
                if not bits:
                    return 0
                bits &= self._read_slice(segment, bit)
        return bits

    def _read_slice(self, segment: _Segment, bit: int) -> int:
        """Return a bit set of the segment's signatures that have one bit."""
        width = slice_bytes(segment.signatures)
        row, position = divmod(bit, slices_per_row(segment.signatures))
        sql = "SELECT bits FROM slices WHERE id = ?"
        compressed = self._index.value(sql, (row_id(segment.first, row),))
        data = compression.decompress(compressed or b"")[position * width : (position + 1) * width]
        if not data:  # A missing slice must rule nothing out.
            return ~0
        return int.from_bytes(data, "little")

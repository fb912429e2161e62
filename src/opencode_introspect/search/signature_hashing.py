"""Compute signatures. This is the only module that needs numpy."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from opencode_introspect.search import blocks, signatures
from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.search.signatures import MAX_GRAM_BYTES
from opencode_introspect.support import compression, parallel

#: The blocks that share one signature. Each is `lower_is_enough, fields, text`.
BlockBatch = list[tuple[bool, bytes, bytes]]

# The hashes of this much text fit in the processor's cache.
_WINDOW_BYTES = 1 << 16
_BYTES_PER_JOB = 500_000


def segment_rows(batches: Iterable[BlockBatch], count: int, layer: int) -> Iterator[bytes]:
    """Compute `count` signatures, and yield them as the compressed rows of a segment."""
    remaining = iter(batches)
    # Eight signatures fill one byte of every slice.
    eights = iter(lambda: list(islice(remaining, 8)), [])
    size = sum(SIGNATURE_BITS[layer].values())
    columns = np.zeros((signatures.slice_bytes(count), size), np.uint8)
    for n, column in enumerate(parallel.in_threads(partial(_eight_signatures, layer), eights)):
        columns[n] = column
    step = signatures.slices_per_row(count)
    pieces = (columns[:, start : start + step] for start in range(0, size, step))
    for rows in parallel.in_threads(_rows, parallel.batched(pieces, np.size, _BYTES_PER_JOB)):
        yield from rows


def _rows(pieces: list[NDArray[np.uint8]]) -> list[bytes]:
    """Transpose and compress each piece of a segment."""
    return [compression.compress([piece.T.tobytes()], level=1) for piece in pieces]


def _eight_signatures(layer: int, batches: list[BlockBatch]) -> NDArray[np.uint8]:
    """Compute up to eight signatures. Bit n of each byte belongs to signature n."""
    column = np.zeros(sum(SIGNATURE_BITS[layer].values()), np.uint8)
    hashes = [
        (first_bit, *signatures.hash_constants(length, bits))
        for length, first_bit, bits in signatures.sections(layer)
    ]
    for n, batch in enumerate(batches):
        signature = np.zeros_like(column)
        for folded in _folded(batch):
            # A view of the overlapping grams: 64-bit integers, one byte apart.
            padded = folded + bytes(MAX_GRAM_BYTES)
            grams = np.ndarray((len(folded),), dtype="<u8", buffer=padded, strides=(1,)).copy()
            for first_bit, multiplier, shift in hashes:
                numbers = grams * np.uint64(multiplier)
                numbers >>= np.uint64(shift)
                signature[first_bit:][numbers.view(np.int64)] = 1 << n
        column |= signature
    return column


def _folded(batch: BlockBatch) -> Iterator[bytes]:
    """Yield the case-folded text of some blocks, in overlapping windows."""
    for lower_is_enough, fields, compressed in batch:
        text = compression.decompress(compressed)
        yield from map(bytes.lower, _windows(text))
        if lower_is_enough:
            continue
        for field in blocks.Fields(fields).not_simple():
            for _, window in blocks.windows(text, field, 3 * MAX_GRAM_BYTES):
                yield from _windows(blocks.fold(window))


def _windows(text: bytes) -> Iterator[bytes]:
    for start in range(0, len(text), _WINDOW_BYTES):
        yield text[start : start + _WINDOW_BYTES + MAX_GRAM_BYTES]

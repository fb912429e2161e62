"""Compute signatures. This is the only module that needs numpy."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from opencode_introspect.search import blocks, signatures
from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.search.signatures import GRAM_BYTES
from opencode_introspect.support import compression, parallel

#: The blocks that share one signature. Each is `lower_is_enough, fields, text`.
BlockBatch = list[tuple[bool, bytes, bytes]]

_WINDOW_BYTES = 1 << 18


def segment_rows(batches: Iterable[BlockBatch], count: int, layer: int) -> Iterator[bytes]:
    """Compute `count` signatures, and yield them as the compressed rows of a segment."""
    remaining = iter(batches)
    # Eight signatures fill one byte of every slice.
    eights = iter(lambda: list(islice(remaining, 8)), [])
    columns = np.zeros((signatures.slice_bytes(count), SIGNATURE_BITS[layer]), np.uint8)
    for n, column in enumerate(parallel.in_threads(partial(_eight_signatures, layer), eights)):
        columns[n] = column
    # Invert the slices that are mostly ones, judging by a sample. Then all compress well together.
    is_dense = (columns[::4] == 255).sum(axis=0) > (columns[::4] == 0).sum(axis=0)
    columns ^= np.where(is_dense, np.uint8(255), np.uint8(0))
    step = signatures.slices_per_row(count)
    for start in range(0, SIGNATURE_BITS[layer], step):
        yield compression.compress([columns[:, start : start + step].T.tobytes()], level=1)


def _eight_signatures(layer: int, batches: list[BlockBatch]) -> NDArray[np.uint8]:
    """Compute up to eight signatures. Bit n of each byte belongs to signature n."""
    column = np.zeros(SIGNATURE_BITS[layer], np.uint8)
    for n, batch in enumerate(batches):
        bits = np.zeros(SIGNATURE_BITS[layer], np.uint8)
        for folded in _folded(batch):
            if len(folded) >= GRAM_BYTES:
                # A view of the overlapping grams: 32-bit integers, one byte apart.
                count = len(folded) - GRAM_BYTES + 1
                grams = np.ndarray((count,), dtype="<u4", buffer=folded, strides=(1,))
                bits[signatures.bit_number(grams, layer).astype(np.intp)] = 1 << n
        column |= bits
    return column


def _folded(batch: BlockBatch) -> Iterator[bytes]:
    """Yield the case-folded text of some blocks, in overlapping windows."""
    for lower_is_enough, fields, compressed in batch:
        text = compression.decompress(compressed)
        for start in range(0, len(text), _WINDOW_BYTES):
            yield text[start : start + _WINDOW_BYTES + GRAM_BYTES].lower()
        if lower_is_enough:
            continue
        for field in blocks.Fields(fields).not_simple():
            for _, window in blocks.windows(text, field, 3 * GRAM_BYTES):
                yield blocks.fold(window)

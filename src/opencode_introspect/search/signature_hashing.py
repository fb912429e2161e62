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

#: The blocks that share one signature, each as `simple, fields, text`.
Stretch = list[tuple[bool, bytes, bytes]]

_WINDOW_BYTES = 1 << 18


def sliced(stretches: Iterable[Stretch], count: int, layer: int) -> Iterator[bytes]:
    """The rows of a segment."""
    remaining = iter(stretches)
    eights = iter(lambda: list(islice(remaining, 8)), [])
    columns = np.zeros((signatures.slice_bytes(count), SIGNATURE_BITS[layer]), np.uint8)
    for n, column in enumerate(parallel.in_threads(partial(_eight_signatures, layer), eights)):
        columns[n] = column
    # With those that are mostly ones flipped, all slices are mostly zeros and compress alike.
    is_dense = (columns[::4] == 255).sum(axis=0) > (columns[::4] == 0).sum(axis=0)
    columns ^= is_dense * np.uint8(255)
    step = signatures.slices_per_row(count)
    for start in range(0, SIGNATURE_BITS[layer], step):
        yield compression.compress([columns[:, start : start + step].T.tobytes()], level=1)


def _eight_signatures(layer: int, stretches: list[Stretch]) -> NDArray[np.uint8]:
    """For each hash, a byte with one bit for each stretch."""
    column = np.zeros(SIGNATURE_BITS[layer], np.uint8)
    for place, stretch in enumerate(stretches):
        present = np.zeros(SIGNATURE_BITS[layer], np.uint8)
        for folded in _folded(stretch):
            if len(folded) >= GRAM_BYTES:
                grams = np.ndarray((len(folded) - GRAM_BYTES + 1,), "<u4", folded, 0, (1,))
                present[signatures.hashed(grams, layer).astype(np.intp)] = 1 << place
        column |= present
    return column


def _folded(stretch: Stretch) -> Iterator[bytes]:
    for simple, fields, packed in stretch:
        text = compression.decompress(packed)
        for start in range(0, len(text), _WINDOW_BYTES):
            yield text[start : start + _WINDOW_BYTES + GRAM_BYTES].lower()
        for field in () if simple else blocks.Fields(fields).not_simple():
            for _, window in blocks.windows(text, field, 3 * GRAM_BYTES):
                yield blocks.fold(window)

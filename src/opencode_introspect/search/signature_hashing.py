"""Compute signatures. This is the only module that needs numpy."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from opencode_introspect.search import blocks, grams, signatures
from opencode_introspect.search.layers import SIGNATURE_BITS
from opencode_introspect.support import compression, parallel

#: The blocks that share one signature. Each is `lower_is_enough, fields, text`.
BlockBatch = list[tuple[bool, bytes, bytes]]

# The hashes of this much text fit in the processor's cache.
_WINDOW_BYTES = 1 << 16
_BYTES_PER_JOB = 500_000
_PAIR_MASKS = np.array(grams.PAIR_MASKS, np.uint64)[:, np.newaxis]
_PAIR_MULTIPLIERS = np.array(grams.PAIR_MULTIPLIERS, np.uint64)[:, np.newaxis]
_PADDING = bytes(grams.KEY_BYTES)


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
    sections = grams.sections(layer)
    for n, batch in enumerate(batches):
        signature = np.zeros_like(column)
        for window in chain.from_iterable(map(_windows, _texts(batch))):
            _set_bits(signature, window, sections)
        column |= signature * np.uint8(1 << n)
    return column


def _set_bits(
    signature: NDArray[np.uint8], window: bytes, sections: list[grams.GramSection]
) -> None:
    """Set the bits for all grams and word pairs of a text. The signature has a byte for each."""

    def set_hashes(section: grams.GramSection, products: NDArray[np.uint64]) -> None:
        products >>= np.uint64(section.shift)
        signature[section.first_bit :][products.view(np.int64)] = 1

    text = np.frombuffer(_PADDING + window + _PADDING, np.uint8) | np.uint8(grams.LOWER_CASE_BIT)
    # Key n is the 8 bytes from position n on. The copy is aligned, and so faster to read.
    keys = np.ndarray((len(text) - len(_PADDING),), dtype="<u8", buffer=text, strides=(1,)).copy()
    set_hashes(sections[-1], (_word_pairs(text, keys) * _PAIR_MULTIPLIERS).ravel())
    for section in sections:
        set_hashes(section, keys[len(_PADDING) :] * np.uint64(section.multiplier))


def _word_pairs(text: NDArray[np.uint8], keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the key of each word pair in a padded text, in each form that has only letters."""
    is_letter = text >= grams.FIRST_LETTER
    spaces = np.flatnonzero(is_letter[:-2] & (text[1:-1] == grams.SPACE) & is_letter[2:]) + 1
    before = keys[spaces - grams.PAIR_SIDE_BYTES].astype(np.uint32)
    around = before | keys[spaces + 1] << np.uint64(8 * grams.PAIR_SIDE_BYTES)
    letters = ((around.view(np.uint8) >= grams.FIRST_LETTER) * np.uint8(0xFF)).view(np.uint64)
    return np.extract(letters & _PAIR_MASKS == _PAIR_MASKS, around & _PAIR_MASKS)


def _texts(batch: BlockBatch) -> Iterator[bytes]:
    """Yield the text of some blocks, and a case-folded copy of each field that needs one."""
    for lower_is_enough, fields, compressed in batch:
        text = compression.decompress(compressed)
        yield text
        if lower_is_enough:
            continue
        for field in blocks.Fields(fields).needing_full_folding():
            overlap = blocks.MAX_FOLDING_RATIO * grams.KEY_BYTES
            for _, window in blocks.windows(text, field, overlap):
                yield blocks.fold(window)


def _windows(text: bytes) -> Iterator[bytes]:
    """Cut a text into windows that overlap, so that each gram and word pair is whole in one."""
    for start in range(0, len(text), _WINDOW_BYTES):
        yield text[start : start + _WINDOW_BYTES + grams.KEY_BYTES]

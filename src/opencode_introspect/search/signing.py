"""Give signatures to the blocks that have none.

A block without a signature is scanned by every search. Signing needs numpy, which is slow to
import, so it waits until there is enough unsigned text.
"""

from collections.abc import Iterator
from itertools import islice

from opencode_introspect.search import layers, signatures
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter

# Signing is due at this much unsigned text.
_UNSIGNED_BYTES = 2_000_000
# Opening a block costs as much as scanning this much text.
_BLOCK_OVERHEAD_BYTES = 12_000
_SEGMENT_SIGNATURES = 2048
_UNSIGNED = "FROM blocks WHERE signature IS NULL AND layer = ?"


def sign_if_due(index: Database, reporter: Reporter, *, eager: bool) -> None:
    """Sign all unsigned blocks if there are enough. With `eager`, a quarter as many are enough."""
    sql = f"SELECT total(size + {_BLOCK_OVERHEAD_BYTES}) FROM blocks WHERE signature IS NULL"
    threshold = _UNSIGNED_BYTES / 4 if eager else _UNSIGNED_BYTES
    if index.value(sql) <= threshold:
        return
    for layer in layers.LAYERS:
        while _add_segment(index, layer, reporter) == _SEGMENT_SIGNATURES:
            pass  # That segment is full, so more blocks may remain.


def _drop_small_segments(index: Database, layer: int) -> None:
    """Drop small segments, so that their blocks are signed again together with the new ones.

    A segment is dropped if it has no more text than is about to be signed, or if most of its blocks
    were deleted. That leaves few segments, and signs each block only a few times.
    """
    size = index.value(f"SELECT total(size) {_UNSIGNED}", (layer,))
    for first, count, segment_size in index.rows(
        """SELECT first, count, (
            SELECT total(size) FROM blocks WHERE signature BETWEEN first AND first + count - 1)
        FROM segments WHERE layer = ? ORDER BY first DESC""",
        (layer,),
    ):
        mostly_deleted = segment_size < count * layers.SIGNATURE_BYTES[layer] / 4
        if not mostly_deleted and (segment_size > size or count == _SEGMENT_SIGNATURES):
            continue
        drop_segment(index, first, count)
        size += segment_size


def drop_segment(index: Database, first: int, count: int) -> None:
    """Delete a segment, and mark its blocks as unsigned."""
    rows = (signatures.row_id(first, 0), signatures.row_id(first + 1, 0))
    index.run("DELETE FROM slices WHERE id >= ? AND id < ?", rows)
    index.run("DELETE FROM segments WHERE first = ?", (first,))
    sql = "UPDATE blocks SET signature = NULL WHERE signature >= ? AND signature < ?"
    index.run(sql, (first, first + count))


def _batches(index: Database, layer: int) -> Iterator[list[int]]:
    """Divide the ids of the unsigned blocks into batches that will each share one signature."""
    batch: list[int] = []
    size, full = 0, layers.SIGNATURE_BYTES[layer]
    for block, block_size in index.stream(f"SELECT id, size {_UNSIGNED}", (layer,)):
        if batch and size + block_size > 2 * full:
            yield batch
            batch, size = [], 0
        batch.append(block)
        size += block_size
        if size >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _add_segment(index: Database, layer: int, reporter: Reporter) -> int:
    """Sign unsigned blocks as one new segment, and return how many signatures it has."""
    with index.writing():
        _drop_small_segments(index, layer)
        if batches := list(islice(_batches(index, layer), _SEGMENT_SIGNATURES)):
            _sign(index, layer, batches, reporter)
        return len(batches)


def _sign(index: Database, layer: int, batches: list[list[int]], reporter: Reporter) -> None:
    from opencode_introspect.search import signature_hashing

    first = index.value("SELECT coalesce(max(first + count), 0) FROM segments")

    def contents() -> Iterator[list[tuple[bool, bytes, bytes]]]:
        sql = "SELECT simple, fields, text FROM block_data WHERE id = ?"
        for done, batch in enumerate(batches, 1):
            reporter.progress("Preparing search", done, len(batches))
            yield [row for block in batch for row in index.rows(sql, (block,))]

    with index.decompressing():
        rows = list(signature_hashing.segment_rows(contents(), len(batches), layer))
    index.run_many(
        "INSERT INTO slices VALUES (?, ?)",
        ((signatures.row_id(first, n), bits) for n, bits in enumerate(rows)),
    )
    index.run("INSERT INTO segments VALUES (?, ?, ?)", (first, len(batches), layer))
    index.run_many(
        "UPDATE blocks SET signature = ? WHERE id = ?",
        [(first + n, block) for n, batch in enumerate(batches) for block in batch],
    )

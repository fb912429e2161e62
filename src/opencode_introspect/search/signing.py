"""Give signatures to the blocks that have none.

Until then a block is simply scanned. Signing waits until that is worth importing numpy for.
"""

from collections.abc import Iterator
from itertools import islice

from opencode_introspect.search import layers, signatures
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter

_UNSIGNED_BYTES = 2_000_000
# Opening a block costs as much as scanning this much text.
_BLOCK_OVERHEAD_BYTES = 12_000
_SEGMENT_SIGNATURES = 2048
_UNSIGNED = "FROM blocks WHERE signature IS NULL AND layer = ?"


def sign_if_due(index: Database, reporter: Reporter, *, eager: bool) -> None:
    sql = f"SELECT total(size + {_BLOCK_OVERHEAD_BYTES}) FROM blocks WHERE signature IS NULL"
    if index.value(sql) > _UNSIGNED_BYTES / (4 if eager else 1):
        for layer in layers.LAYERS:
            while _add_segment(index, layer, reporter) == _SEGMENT_SIGNATURES:
                pass


def _absorb_small_segments(index: Database, layer: int) -> None:
    """Sign anew the last segments, while they have no more live text than what is to be signed.

    As in a binary counter, that leaves few segments and signs each block only a few times.
    """
    size = index.value(f"SELECT total(size) {_UNSIGNED}", (layer,))
    for first, count, live in index.rows(
        """SELECT first, count, (
            SELECT total(size) FROM blocks WHERE signature BETWEEN first AND first + count - 1)
        FROM segments WHERE layer = ? ORDER BY first DESC""",
        (layer,),
    ):
        mostly_dead = live < count * layers.SIGNATURE_BYTES[layer] / 4
        if not mostly_dead and (live > size or count == _SEGMENT_SIGNATURES):
            continue
        drop_segment(index, first, count)
        size += live


def drop_segment(index: Database, first: int, count: int) -> None:
    rows = (signatures.row_id(first, 0), signatures.row_id(first + 1, 0))
    index.run("DELETE FROM slices WHERE id >= ? AND id < ?", rows)
    index.run("DELETE FROM segments WHERE first = ?", (first,))
    sql = "UPDATE blocks SET signature = NULL WHERE signature >= ? AND signature < ?"
    index.run(sql, (first, first + count))


def _stretches(index: Database, layer: int) -> Iterator[list[int]]:
    """The unsigned blocks, small ones sharing a signature."""
    stretch: list[int] = []
    size, full = 0, layers.SIGNATURE_BYTES[layer]
    for block, block_size in index.stream(f"SELECT id, size {_UNSIGNED}", (layer,)):
        if stretch and size + block_size > 2 * full:
            yield stretch
            stretch, size = [], 0
        stretch.append(block)
        size += block_size
        if size >= full:
            yield stretch
            stretch, size = [], 0
    if stretch:
        yield stretch


def _add_segment(index: Database, layer: int, reporter: Reporter) -> int:
    """Return how many signatures it has."""
    with index.writing():
        _absorb_small_segments(index, layer)
        if stretches := list(islice(_stretches(index, layer), _SEGMENT_SIGNATURES)):
            _sign(index, layer, stretches, reporter)
        return len(stretches)


def _sign(index: Database, layer: int, stretches: list[list[int]], reporter: Reporter) -> None:
    from opencode_introspect.search import signature_hashing

    first = index.value("SELECT coalesce(max(first + count), 0) FROM segments")

    def contents() -> Iterator[list[tuple[bool, bytes, bytes]]]:
        sql = "SELECT simple, fields, text FROM block_data WHERE id = ?"
        for done, stretch in enumerate(stretches, 1):
            reporter.progress("Preparing search", done, len(stretches))
            yield [row for block in stretch for row in index.rows(sql, (block,))]

    with index.unpacking():
        rows = list(signature_hashing.sliced(contents(), len(stretches), layer))
    index.run_many(
        "INSERT INTO slices VALUES (?, ?)",
        ((signatures.row_id(first, n), bits) for n, bits in enumerate(rows)),
    )
    index.run("INSERT INTO segments VALUES (?, ?, ?)", (first, len(stretches), layer))
    index.run_many(
        "UPDATE blocks SET signature = ? WHERE id = ?",
        [(first + n, block) for n, stretch in enumerate(stretches) for block in stretch],
    )

"""The inverted index of passages: for each term, the passages that have it.

A passage is a few sentences of one text of the layers TITLE and TALK. The index is an FTS5 table
that stores no text, only each passage's id. The id says where the passage is and what kind it is.
"""

import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice, starmap
from typing import NamedTuple

from opencode_introspect.search import layers, terms
from opencode_introspect.search.block_scan import StoredBlock, load_block
from opencode_introspect.search.blocks import Field, next_character
from opencode_introspect.search.matchers import BlockRef, OpenedBlock
from opencode_introspect.search.results import KINDS, Kind
from opencode_introspect.support import jsonio, parallel
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter

#: A passage ends at the first space after this many bytes.
PASSAGE_BYTES = 400
_SPACE = re.compile(rb"\s")
_BLOCKS_PER_TRANSACTION = 10_000
_BLOCKS_PER_BATCH = 100
_BLOCKS_WORTH_PROCESSES = 3000

#: What the lowest bits of an id can say: a passage's kind, and whether it is its text's first.
TYPES: list[tuple[Kind, bool]] = [(kind, is_first) for kind in KINDS for is_first in (False, True)]
#: An id is the block's id, then the passage's number in the block, then its place in `TYPES`.
_TYPE_BITS = 4
TYPE_MASK = 2**_TYPE_BITS - 1
BLOCK_SHIFT = _TYPE_BITS + 22

_PENDING = f"NOT has_passages AND layer != {layers.WORK}"
SCHEMA = f"""
    CREATE VIRTUAL TABLE passages USING fts5 (
        text, content = '', contentless_delete = 1, detail = none,
        tokenize = "{" ".join(f"'{word}'" for word in terms.TOKENIZER)}"
    );
    CREATE VIRTUAL TABLE passage_terms USING fts5vocab (passages, instance);
    CREATE INDEX blocks_without_passages ON blocks (id) WHERE {_PENDING};
    CREATE TRIGGER delete_passages AFTER DELETE ON blocks WHEN old.has_passages BEGIN
        DELETE FROM passages
        WHERE rowid >= old.id << {BLOCK_SHIFT} AND rowid < (old.id + 1) << {BLOCK_SHIFT};
    END;
"""


class Passage(NamedTuple):
    """The field that a passage belongs to, and its start and end in the block."""

    field: Field
    start: int
    end: int


class BlockPassages:
    """Finds the passages of one block by id. It cuts the block only as far as is needed."""

    def __init__(self, block: OpenedBlock) -> None:
        self._remaining = _cut(block)
        self._spans: list[tuple[Field, int, int]] = []

    def get(self, passage_id: int) -> Passage | None:
        number = passage_id % 2**BLOCK_SHIFT >> _TYPE_BITS
        self._spans += islice(self._remaining, max(number + 1 - len(self._spans), 0))
        return Passage(*self._spans[number]) if number < len(self._spans) else None


def _cut(block: OpenedBlock) -> Iterator[tuple[Field, int, int]]:
    """Cut a block's texts into passages. Yield the field, the start and the end of each."""
    for field in block.fields:
        start = field.start
        while start < field.end:
            end = _end_of_passage(block.text, start, field)
            yield field, start, end
            start = end


def _end_of_passage(text: bytes, start: int, field: Field) -> int:
    if field.end - start <= PASSAGE_BYTES:
        return field.end
    shortest, longest = start + PASSAGE_BYTES, start + 3 * PASSAGE_BYTES
    if space := _SPACE.search(text, shortest, min(longest, field.end)):
        return space.start()
    return next_character(text, longest, field)


def add_new(index: Database, reporter: Reporter) -> None:
    """Index the passages of the blocks that were added since the last call."""
    total = index.value(f"SELECT count(*) FROM blocks WHERE {_PENDING}")
    pending = f"""SELECT id, session, pack, newest FROM blocks WHERE {_PENDING}
        ORDER BY id LIMIT {_BLOCKS_PER_TRANSACTION}"""
    for done in range(0, total, _BLOCKS_PER_TRANSACTION):
        with index.writing(), index.decompressing():
            refs = [BlockRef(*row) for row in index.rows(pending)]
            with closing(_rows_in_batches(index, refs)) as batches:
                for number, rows in enumerate(batches, 1):
                    index.run_many("INSERT INTO passages (rowid, text) VALUES (?, ?)", rows)
                    progress = min(done + number * _BLOCKS_PER_BATCH, total)
                    reporter.progress("Preparing ranked search", progress, total)
            sql = "UPDATE blocks SET has_passages = 1 WHERE id = ?"
            index.run_many(sql, [(ref.block,) for ref in refs])


def _rows_in_batches(
    index: Database, refs: list[BlockRef]
) -> Generator[list[tuple[int, bytes]], None, None]:
    """Yield the rows for some blocks. With many, workers compute them while FTS5 stores them."""
    stored = (load_block(index, ref) for ref in refs)
    batches = parallel.batched(stored, lambda _: 1, _BLOCKS_PER_BATCH)
    if len(refs) > _BLOCKS_WORTH_PROCESSES and parallel.cores() > 1:
        yield from parallel.in_processes(_rows, batches)
    else:
        yield from map(_rows, batches)


def _rows(batch: list[StoredBlock]) -> list[tuple[int, bytes]]:
    """Return the id and the terms of each passage in some blocks."""
    rows = []
    for block in starmap(OpenedBlock, batch):
        first_id = block.block_ref.block << BLOCK_SHIFT
        for number, (field, start, end) in enumerate(_cut(block)):
            passage_id = first_id | number << _TYPE_BITS
            passage_id |= TYPES.index((field.kind, start == field.start))
            rows.append((passage_id, terms.for_indexing(block.text[start:end])))
    return rows


@contextmanager
def reading_all(index: Database, reporter: Reporter) -> Iterator[None]:
    """Open a transaction in which the passages of all blocks are indexed."""
    while True:  # Another process may add a block between the two steps.
        add_new(index, reporter)
        with index.reading():
            if not index.value(f"SELECT 1 FROM blocks WHERE {_PENDING} LIMIT 1"):
                yield
                return


def drop_all(index: Database) -> None:
    """Empty the index of passages. Deleting a single passage leaves its terms in the file."""
    index.run("INSERT INTO passages (passages) VALUES ('delete-all')")
    index.run("UPDATE blocks SET has_passages = 0 WHERE has_passages")


def with_term(index: Database, term: str) -> list[int]:
    """List the ids of the passages that have a term, in order."""
    return _listed(index, "term = ?", (term,))


def with_longer_terms(index: Database, start: str) -> list[int]:
    """List the passages that have a longer term with this start. An id may come several times."""
    return _listed(index, "term BETWEEN ? AND ?", (start + "\x01", start + chr(sys.maxunicode)))


def _listed(index: Database, condition: str, values: tuple[str, ...]) -> list[int]:
    sql = f"SELECT json_group_array(doc) FROM passage_terms WHERE {condition}"
    passage_ids: list[int] = jsonio.loads(index.value(sql, values).encode())
    return passage_ids

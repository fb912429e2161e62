"""The part of the index that keeps the searchable text of each pack, and its signatures."""

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.search import block_building, passages, signing
from opencode_introspect.support.database import Database

# `signature` is NULL until `signing` has given the block one. `has_passages` is set by `passages`.
_BLOCK_COLUMNS = """id INTEGER PRIMARY KEY, layer INTEGER NOT NULL, oldest INTEGER NOT NULL,
    newest INTEGER NOT NULL, size INTEGER NOT NULL, signature INTEGER,
    has_passages INTEGER NOT NULL DEFAULT 0"""
# The text has a table of its own, so that `blocks` stays small and is quick to scan.
_SCHEMA = """
    CREATE INDEX blocks_by_signature ON blocks (signature);
    CREATE INDEX blocks_by_time ON blocks (newest);
    CREATE TABLE block_data (
        id INTEGER PRIMARY KEY, simple INTEGER NOT NULL, fields BLOB NOT NULL, text BLOB NOT NULL
    );
    CREATE TRIGGER delete_block_data AFTER DELETE ON blocks
        BEGIN DELETE FROM block_data WHERE id = old.id; END;
    CREATE TABLE segments (
        first INTEGER PRIMARY KEY, count INTEGER NOT NULL, layer INTEGER NOT NULL
    );
    CREATE TABLE slices (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);
"""


def _rows(pack: PackContents) -> PackRows:
    blocks = list(block_building.build(pack.session, pack.messages))
    if pack.head:
        blocks.append(block_building.title_block(pack.session))
    return {"blocks": list(blocks)}


def _insert(index: Database, session: int, pack: int, rows: PackRows) -> None:
    sql = """
        INSERT INTO blocks (session, pack, layer, oldest, newest, size) VALUES (?, ?, ?, ?, ?, ?);
        INSERT INTO block_data VALUES (last_insert_rowid(), ?, ?, ?)"""
    for block in rows["blocks"]:
        index.run(sql, (session, pack, *block))


def _erase(index: Database) -> None:
    """Delete all signatures and passages. Both leave traces when their blocks are deleted."""
    passages.drop_all(index)
    for first, count in index.rows("SELECT first, count FROM segments"):
        signing.drop_segment(index, first, count)


INDEX = FeatureIndex(
    pack_tables={"blocks": _BLOCK_COLUMNS},
    schema=_SCHEMA + passages.SCHEMA,
    rows=_rows,
    insert=_insert,
    erase=_erase,
)

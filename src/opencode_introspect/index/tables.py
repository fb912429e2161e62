"""The tables of the index. A change to them raises `schema.VERSION`."""

from opencode_introspect.support.database import Database
from opencode_introspect.usage import indexing

SESSION_COLUMNS = """
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, short TEXT NOT NULL,
    title TEXT NOT NULL, directory TEXT NOT NULL, parent_id TEXT, created INTEGER NOT NULL,
    updated INTEGER NOT NULL, state TEXT NOT NULL, slug TEXT, model TEXT, agent TEXT, version TEXT,
    resumable INTEGER NOT NULL, stand_in INTEGER NOT NULL, extra BLOB, app TEXT NOT NULL,
    machine TEXT, weight INTEGER,
    turns INTEGER, messages INTEGER, cost REAL, token INTEGER, head_key TEXT
"""

#: Tables with rows for each pack. They start with `session, pack`, and go when the pack changes.
PACK_TABLES = {
    "packs": """token INTEGER NOT NULL, turns INTEGER NOT NULL, messages INTEGER NOT NULL,
        cost REAL NOT NULL, replied INTEGER, model TEXT, agent TEXT""",
    "voices": "model TEXT NOT NULL, agent TEXT NOT NULL",
    # When a session's own messages were made. `offsets` is JSON: each time less `first`.
    "activity": "first INTEGER NOT NULL, last INTEGER NOT NULL, offsets TEXT NOT NULL",
    "stretches": "first INTEGER NOT NULL, last INTEGER NOT NULL, runs BLOB",
    "problems": "message TEXT NOT NULL",
    # The first answer that is masked fills these two: see sharing/secrets/known.py.
    "secret_scans": "rules INTEGER NOT NULL",
    "secrets": "value BLOB NOT NULL, rule TEXT NOT NULL, is_word INTEGER NOT NULL",
} | indexing.TABLES

_OTHER_TABLES = f"""
    CREATE TABLE state (archive TEXT, token INTEGER, next_to_verify INTEGER DEFAULT 1);
    CREATE TABLE sessions ({SESSION_COLUMNS});
    CREATE INDEX sessions_by_time ON sessions (updated, id);
    CREATE INDEX sessions_by_short ON sessions (short);
    CREATE INDEX sessions_by_directory ON sessions (directory, updated);
    CREATE INDEX sessions_by_state ON sessions (state);
    CREATE INDEX sessions_by_parent ON sessions (parent_id);
    CREATE INDEX sessions_tokens ON sessions (id, token);
    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY, session INTEGER NOT NULL, pack INTEGER NOT NULL,
        layer INTEGER NOT NULL, oldest INTEGER NOT NULL, newest INTEGER NOT NULL,
        size INTEGER NOT NULL, signature INTEGER
    );
    CREATE INDEX blocks_by_pack ON blocks (session, pack);
    CREATE INDEX blocks_by_signature ON blocks (signature);
    CREATE INDEX blocks_by_time ON blocks (newest);
    CREATE TABLE block_data (
        id INTEGER PRIMARY KEY, simple INTEGER NOT NULL, fields BLOB NOT NULL, text BLOB NOT NULL
    );
    CREATE TRIGGER block_goes AFTER DELETE ON blocks
        BEGIN DELETE FROM block_data WHERE id = old.id; END;
    CREATE TABLE reviews (session INTEGER PRIMARY KEY, key TEXT NOT NULL, data BLOB NOT NULL);
    CREATE TABLE segments (
        first INTEGER PRIMARY KEY, count INTEGER NOT NULL, layer INTEGER NOT NULL
    );
    CREATE TABLE slices (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);
"""


def create(db: Database) -> None:
    db.run(_OTHER_TABLES)
    for name, columns in PACK_TABLES.items():
        db.run(
            f"""CREATE TABLE {name} (session INTEGER, pack INTEGER, {columns});
            CREATE INDEX {name}_by_pack ON {name} (session, pack)"""
        )
    db.run("CREATE INDEX activity_by_time ON activity (last)")
    indexing.create(db)

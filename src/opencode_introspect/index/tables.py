"""Create the tables of the index. Raise `schema.VERSION` when you change them."""

from opencode_introspect.index import features
from opencode_introspect.support.database import Database

# Most columns hold the field of `Session` with their name. The others are:
# - `number`: names the session in the other tables, where it is the column `session`.
# - `short`: its short id, even if another session has the same.
# - `token`, `weight` and `head_key`: its state when it was indexed. See `IndexedSession`.
SESSION_COLUMNS = """
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, short TEXT NOT NULL, estimate REAL,
    title TEXT NOT NULL, directory TEXT NOT NULL, parent_id TEXT, created INTEGER NOT NULL,
    updated INTEGER NOT NULL, state TEXT NOT NULL, slug TEXT, model TEXT, agent TEXT, version TEXT,
    resumable INTEGER NOT NULL, stand_in INTEGER NOT NULL, extra BLOB, app TEXT NOT NULL,
    machine TEXT, worktree_of TEXT, repository TEXT,
    project TEXT AS (coalesce(worktree_of, directory)),
    is_empty INTEGER NOT NULL,
    ended TEXT, open_since INTEGER, open_todos INTEGER NOT NULL, weight INTEGER,
    turns INTEGER, messages INTEGER, cost REAL, token INTEGER, head_key TEXT
"""

# The catalog's own tables with rows for each pack, as in `FeatureIndex.pack_tables`.
_CATALOG_PACK_TABLES = {
    # A pack's totals, and the time, model and agent of its last reply.
    "packs": """token INTEGER NOT NULL, turns INTEGER NOT NULL, messages INTEGER NOT NULL,
        cost REAL NOT NULL, replied INTEGER, model TEXT, agent TEXT""",
    # Each pair of model and agent that its messages name.
    "models_and_agents": "model TEXT NOT NULL, agent TEXT NOT NULL",
    # When its own messages were created. `offsets` is a JSON array of each time minus `first`.
    "activity": "first INTEGER NOT NULL, last INTEGER NOT NULL, offsets TEXT NOT NULL",
    # The span of time that all its messages cover, and their compressed outline.
    "pack_outlines": "first INTEGER NOT NULL, last INTEGER NOT NULL, runs BLOB",
    # What could not be read.
    "problems": "message TEXT NOT NULL",
    # The pack was read with too little memory. It is read again once this many bytes are free.
    "short_of_memory": "needed_bytes INTEGER NOT NULL",
}

# `state` has one row: the archive's name, its token at the last full update, and the page of it
# that `sync` verifies next.
_CATALOG_SCHEMA = f"""
    CREATE TABLE state (archive TEXT, token INTEGER, next_to_verify INTEGER DEFAULT 1);
    CREATE TABLE sessions ({SESSION_COLUMNS});
    CREATE INDEX sessions_by_time ON sessions (updated, id);
    CREATE INDEX sessions_by_short ON sessions (short);
    CREATE INDEX sessions_by_directory ON sessions (directory, updated);
    CREATE INDEX sessions_by_worktree ON sessions (worktree_of) WHERE worktree_of NOT NULL;
    CREATE INDEX sessions_by_repository ON sessions (repository, directory)
        WHERE repository NOT NULL;
    CREATE INDEX sessions_by_app ON sessions (app);
    CREATE INDEX sessions_by_state ON sessions (state);
    CREATE INDEX sessions_by_parent ON sessions (parent_id);
    CREATE INDEX sessions_tokens ON sessions (id, token);
    CREATE INDEX activity_by_time ON activity (last);
"""


def pack_tables() -> dict[str, str]:
    """Return the columns of every table that has rows for each pack, by the table's name."""
    tables = dict(_CATALOG_PACK_TABLES)
    for feature in features.load():
        tables.update(feature.pack_tables)
    return tables


def create(index: Database) -> None:
    """Create the tables of the catalog and of every feature."""
    for name, columns in pack_tables().items():
        index.run(
            f"""CREATE TABLE {name} (session INTEGER, pack INTEGER, {columns});
            CREATE INDEX {name}_by_pack ON {name} (session, pack)"""
        )
    index.run(_CATALOG_SCHEMA)
    for feature in features.load():
        index.run(feature.schema)
    queries = [feature.extra_activity for feature in features.load() if feature.extra_activity]
    index.run(f"CREATE VIEW extra_activity (session, time) AS {' UNION ALL '.join(queries)}")

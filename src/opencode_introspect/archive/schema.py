"""The tables of the archive's current format. docs/archive.md describes each column.

Two things here serve only the rescue of a damaged file. Each row names its table in the column
`tag`, so it can be recognised in a loose page. Each small table has an index on all its columns,
which is a second copy of it in other pages.
"""

from opencode_introspect.support.database import Database

FILE_NAME = "archive.db"
FORMAT = 2
#: At byte 68 of the file.
APPLICATION_ID = b"ocin"

#: Each small table's columns. The first ones are its key, and this says how many those are.
SMALL_TABLES = {
    "state": (1, "machine TEXT, host TEXT, live_source TEXT, token INT, sessions INT"),
    "machines": (1, "id TEXT, name TEXT"),
    "sources": (1, "name TEXT, app TEXT, machine TEXT, imported INT, stamp TEXT, synced INT"),
    "sessions": (1, "id TEXT, token INT, weight INT"),
    "copies": (2, "session TEXT, source TEXT, fingerprint TEXT, vanished INT, changed INT"),
    "vanishings": (2, "source TEXT, time INT, lost INT, stayed INT"),
    "forgotten": (1, "session TEXT, named TEXT"),
    "damage": (1, "session TEXT, noticed INT, weight INT, dismissed INT, restored INT"),
}

_OTHER_OBJECTS = """
    CREATE INDEX copies_by_source ON copies (source, vanished, fingerprint);
    CREATE TRIGGER session_added AFTER INSERT ON sessions
        BEGIN UPDATE state SET sessions = sessions + 1; END;
    CREATE TRIGGER session_removed AFTER DELETE ON sessions
        BEGIN UPDATE state SET sessions = sessions - 1; END;
    CREATE TABLE inventories (
        tag TEXT DEFAULT 'inventories', session TEXT, number INT, weight INT, data BLOB,
        UNIQUE (session, number)
    );
    CREATE TABLE packs (
        tag TEXT DEFAULT 'packs', session TEXT, number INT, token INT, size INT,
        stamps BLOB, data BLOB,
        UNIQUE (session, number)
    );
"""


def column_names(table: str) -> list[str]:
    """List the columns of a small table, without `tag`."""
    return [column.split()[0] for column in SMALL_TABLES[table][1].split(", ")]


def insert(table: str, *, on_conflict: str = "ABORT") -> str:
    """Make the SQL that adds one row to a small table."""
    names = column_names(table)
    placeholders = ", ".join("?" * len(names))
    return f"INSERT OR {on_conflict} INTO {table} ({', '.join(names)}) VALUES ({placeholders})"


def create(db: Database, machine_id: str, host: str) -> None:
    """Make the tables in an empty file."""
    with db.writing():
        db.run(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")
        db.run(f"PRAGMA user_version = {FORMAT}")
        for table, (key_size, columns) in SMALL_TABLES.items():
            names = column_names(table)
            db.run(
                f"""CREATE TABLE {table} ({columns}, tag TEXT DEFAULT '{table}',
                    PRIMARY KEY ({", ".join(names[:key_size])})) WITHOUT ROWID;
                CREATE INDEX {table}_copy ON {table} ({", ".join(names)}, tag)"""
            )
        db.run(_OTHER_OBJECTS)
        db.run(insert("state"), (machine_id, host, "", 0, 0))

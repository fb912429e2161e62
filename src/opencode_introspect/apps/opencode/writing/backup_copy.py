"""Copy a database for a backup, without credentials and without forgotten sessions.

The copy is filled table by table. So rows outside `_COPIED_TABLES` are never read, and the
original's free space, which may hold deleted data, is not copied.
"""

import os
from collections.abc import Collection
from contextlib import closing

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import database_facts
from opencode_introspect.apps.opencode.sources import spill, tables
from opencode_introspect.apps.opencode.sources.connection import connect
from opencode_introspect.apps.opencode.sources.tables import quoted
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import SourceError
from opencode_introspect.support import folders, jsonio
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.sqlite_uri import sqlite_uri

# Only these tables keep their rows. A table that a later OpenCode adds may hold credentials.
_COPIED_TABLES = frozenset(
    [
        *tables.ALLOWED,
        "data_migration",
        "instruction_blob",
        "instruction_entry",
        "instruction_state",
        "job",
        "permission",
        "project_directory",
        "schedule",
        "session_context_epoch",
    ]
)
_SESSION_COLUMNS = ("session_id", "aggregate_id", "child_session_id")
_GIVEN_IDS = "(SELECT value FROM json_each(:ids))"


def _read_only_uri(path: str) -> str:
    return sqlite_uri(os.path.realpath(path), "mode=ro")


def session_columns(connection: apsw.Connection, table: str) -> list[str]:
    """List the columns of a table that name the session to which a row belongs."""
    names = ("id",) if table in tables.SESSIONS else _SESSION_COLUMNS
    return [name for name in _columns(connection, table) if name in names]


def belongs_to_sessions(connection: apsw.Connection, table: str) -> str:
    """Return an SQL condition for the rows that belong to the sessions in the parameter `:ids`."""
    owners = session_columns(connection, table)
    return " OR ".join(f"coalesce({owner}, '') IN {_GIVEN_IDS}" for owner in owners) or "false"


def _columns(connection: apsw.Connection, table: str) -> list[str]:
    rows = connection.execute("SELECT name FROM pragma_table_info(?, 'main')", (table,))
    return [str(name) for (name,) in rows]


def copy_history(path: str, copy_path: str, *, without: Collection[str]) -> None:
    """Write a consistent copy of a database and its WAL as one file, and verify it."""
    store_files.create_private(copy_path)
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(copy_path, flags=flags)) as copy:
        copy.set_busy_timeout(5000)
        copy.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        copy.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        copy.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF").fetchall()
        copy.execute("ATTACH ? AS original", (_read_only_uri(path),))
        with copy:
            _fill(copy, jsonio.dumps(list(without)).decode())
    folders.flush(copy_path)
    if fault := database_facts.integrity_fault(copy_path):
        raise SourceError(f"The copy of {tilde(path)} failed SQLite's integrity check ({fault}).")


def _fill(copy: apsw.Connection, left_out_ids: str) -> None:
    """Create the original's schema in the copy, and copy the allowed rows.

    `left_out_ids` is a JSON array of session ids. `blob` is filled last, as it keeps only what the
    copied rows refer to.
    """
    objects = copy.execute(
        """SELECT type, name, sql FROM original.sqlite_schema
        WHERE sql LIKE 'CREATE %' AND name NOT LIKE 'sqlite~_%' ESCAPE '~'
        ORDER BY type != 'table', name = 'blob', rowid"""
    ).fetchall()
    for kind, name, sql in objects:
        # The table may exist already, because a virtual table creates helper tables.
        if not copy.execute("SELECT 1 FROM main.sqlite_schema WHERE name = ?", (name,)).fetchall():
            next(copy.execute(str(sql)), None)
        if kind == "table" and name in _COPIED_TABLES:
            condition = f"NOT ({belongs_to_sessions(copy, name)})"
            if name == "kv":  # Plugins can store anything there, including credentials.
                condition = f"key = '{tables.IMPORT_MARKER_KEY}'"
            elif name == kinds.BLOB:
                condition = f"hash IN (SELECT hash FROM main.{kinds.BLOB_REF})"
            copy.execute(
                f"INSERT INTO main.{quoted(name)} SELECT * FROM original.{quoted(name)} "
                f"WHERE {condition}",
                {"ids": left_out_ids},
            )


def has_any_of(path: str, session_ids: Collection[str]) -> bool:
    """Return whether any of the copied tables has a row of one of these sessions."""
    if (connection := connect(path)) is None:
        return False
    ids = {"ids": jsonio.dumps(list(session_ids)).decode()}
    with closing(connection):
        for table in sorted(_COPIED_TABLES):
            if _columns(connection, table):
                where = belongs_to_sessions(connection, table)
                sql = f"SELECT 1 FROM {quoted(table)} WHERE {where} LIMIT 1"
                if connection.execute(sql, ids).fetchall():
                    return True
    return False


def spills_in_use(path: str, keys: list[str]) -> list[str]:
    """Return the spill files that some row of the database refers to."""
    if not keys or (connection := connect(path)) is None:
        return []
    named: set[str] = set()
    with closing(connection):
        for table in tables.CHILDREN:
            if table.body in _columns(connection, table.name):
                for (body,) in connection.execute(
                    f"SELECT CAST({table.body} AS BLOB) FROM {table.name}"
                ):
                    named.update(spill.keys_named_in(body or b""))
    return [key for key in keys if key in named]

"""Copy the history in a database, and leave out credentials and forgotten sessions.

The copy is filled table by table. So the other tables' rows are never read, and no free page or
unused space of the original is carried over.
"""

import os
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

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

# Only these tables keep their rows, as one that a later OpenCode adds may hold credentials.
_COPIED = frozenset(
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
_LISTED = "(SELECT value FROM json_each(:ids))"


def _uri(path: str) -> str:
    return f"{Path(os.path.realpath(path)).as_uri()}?mode=ro"


def _owned_by_listed(table: str, columns: list[str]) -> str:
    """SQL that holds for the rows of a table that belong to the sessions `:ids`."""
    owners = ["id"] if table in tables.SESSIONS else [c for c in columns if c in _SESSION_COLUMNS]
    return " OR ".join(f"coalesce({owner}, '') IN {_LISTED}" for owner in owners) or "false"


def _columns(connection: apsw.Connection, table: str) -> list[str]:
    found = connection.execute("SELECT name FROM pragma_table_info(?, 'main')", (table,))
    return [str(name) for (name,) in found]


def copy_history(path: str, copy_path: str, *, without: Collection[str]) -> None:
    """Write one consistent, verified copy of a database, with what its WAL holds."""
    store_files.create_private(copy_path)
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(copy_path, flags=flags)) as copy:
        copy.set_busy_timeout(5000)
        copy.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        copy.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        copy.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF").fetchall()
        copy.execute("ATTACH ? AS original", (_uri(path),))
        with copy:
            _fill(copy, jsonio.dumps(list(without)).decode())
    folders.flush(copy_path)
    if fault := database_facts.integrity_fault(copy_path):
        raise SourceError(f"The copy of {tilde(path)} does not read back as it should ({fault}).")


def _fill(copy: apsw.Connection, left_out_ids: str) -> None:
    objects = copy.execute(
        """SELECT type, name, sql FROM original.sqlite_schema
        WHERE sql LIKE 'CREATE %' AND name NOT LIKE 'sqlite~_%' ESCAPE '~'
        ORDER BY type != 'table', name = 'blob', rowid"""
    ).fetchall()
    for kind, name, sql in objects:
        # A virtual table makes tables of its own.
        if not copy.execute("SELECT 1 FROM main.sqlite_schema WHERE name = ?", (name,)).fetchall():
            next(copy.execute(str(sql)), None)
        if kind == "table" and name in _COPIED:
            condition = f"NOT ({_owned_by_listed(name, _columns(copy, name))})"
            if name == "kv":  # Plugins keep what they like there.
                condition = f"key = '{tables.IMPORT_MARKER_KEY}'"
            elif name == kinds.BLOB:
                condition = f"hash IN (SELECT hash FROM main.{kinds.BLOB_REF})"
            copy.execute(
                f"INSERT INTO main.{quoted(name)} SELECT * FROM original.{quoted(name)} "
                f"WHERE {condition}",
                {"ids": left_out_ids},
            )


def has_any_of(path: str, session_ids: Collection[str]) -> bool:
    """Whether any table of a database has a row of one of these sessions."""
    if (connection := connect(path)) is None:
        return False
    ids = {"ids": jsonio.dumps(list(session_ids)).decode()}
    with closing(connection):
        for table in sorted(_COPIED):
            if columns := _columns(connection, table):
                sql = f"SELECT 1 FROM {quoted(table)} WHERE {_owned_by_listed(table, columns)}"
                if connection.execute(f"{sql} LIMIT 1", ids).fetchall():
                    return True
    return False


def spills_in_use(path: str, keys: list[str]) -> list[str]:
    """Those of some spill files that a row of a database names."""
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

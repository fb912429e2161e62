"""Run one query, which can only read."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING, Any

import apsw

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.filters import Filters
from opencode_introspect.sql.results import Table
from opencode_introspect.sql.row_loader import RowLoader
from opencode_introspect.sql.views import VIEWS
from opencode_introspect.sql.virtual_tables import Module
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

MOST_CELLS, MOST_CHARACTERS = 20_000_000, 2_000_000_000
_READING = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE)
_DESCRIBING = ("table_info", "table_xinfo", "table_list")
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_READ_ONLY = "A query can only read, and can attach nothing. Nothing was changed. Use SELECT."


def run(
    workspace: Workspace, filters: Filters, sql: str, values: Any, masker: Masker | None
) -> Table:
    with RowLoader(workspace, filters, masker) as supply, closing(_connect(supply)) as connection:
        try:
            columns = _columns(connection, sql, values)
            return Table(columns, _fetch(connection.execute(sql, values), len(columns)))
        except (apsw.AuthError, apsw.ReadOnlyError):
            raise InvalidInputError(_READ_ONLY) from None
        except (apsw.Error, UnicodeError) as error:
            if "may not be modified" in str(error) or "not authorized" in str(error):
                raise InvalidInputError(_READ_ONLY) from None
            raise InvalidInputError(
                f"The query failed: {str(error).removeprefix('SQLError: ')}. The views are "
                f"{', '.join(VIEWS)}. To see their columns: ocin sql"
            ) from None


def _connect(supply: RowLoader) -> apsw.Connection:
    connection = apsw.Connection(":memory:")
    module: Any = Module(supply)
    connection.create_module("history", module, use_bestindex_object=True)
    for view, columns in VIEWS.items():
        declared = ", ".join(f"{column.name} {column.type}" for column in columns)
        connection.execute(f"CREATE VIRTUAL TABLE {view} USING history({declared})")
    connection.execute("PRAGMA query_only = ON")
    connection.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
    connection.authorizer = _authorize
    connection.set_progress_handler(lambda: False, 100_000)  # Lets Ctrl-C through.
    return connection


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    describes = action == apsw.SQLITE_PRAGMA and (first or "").lower() in _DESCRIBING
    unsafe = action == apsw.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS
    return apsw.SQLITE_OK if (action in _READING or describes) and not unsafe else apsw.SQLITE_DENY


def _columns(connection: apsw.Connection, sql: str, values: Any) -> tuple[str, ...]:
    """Prepare the query without running it, which names its columns even if it has no rows."""
    found: list[tuple[str, tuple[str, ...]]] = []

    def prepared(cursor: apsw.Cursor, statement: str, _: object) -> bool:
        if not cursor.has_vdbe:  # A comment, or a stray semicolon.
            return True
        if not cursor.is_readonly:
            raise InvalidInputError(_READ_ONLY)
        found.append((statement, tuple(name for name, _ in cursor.get_description())))
        return False

    if "\0" in sql:
        raise InvalidInputError(
            "The query holds a NUL character. If it is a file, save it as UTF-8."
        )
    cursor, rest = connection.cursor(), sql
    cursor.exec_trace = prepared
    while len(found) < 2:
        try:
            cursor.execute(rest, () if found else values)
            break
        except apsw.ExecTraceAbort:
            rest = rest.partition(found[-1][0])[2]
    if len(found) != 1:
        raise InvalidInputError(
            'Give exactly one statement, such as: ocin sql "SELECT title FROM sessions"'
        )
    return found[0][1]


def _fetch(cursor: apsw.Cursor, width: int) -> list[tuple[Any, ...]]:
    rows, characters, most_rows = [], 0, MOST_CELLS // max(width, 4)
    for row in cursor:
        rows.append(row)
        for cell in row:
            if isinstance(cell, str | bytes):
                characters += len(cell)
        if len(rows) > most_rows or characters > MOST_CHARACTERS:
            raise InvalidInputError(
                f"The answer has over {most_rows:,} rows or 2 GB of text. Add a LIMIT or choose "
                "fewer columns. To get everything: ocin export --all --format jsonl"
            )
    return rows

"""Run one query, and refuse anything that does more than read."""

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

MAX_CELLS = 20_000_000
MAX_CHARACTERS = 2_000_000_000
_READ_ACTIONS = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_RECURSIVE)
_SCHEMA_PRAGMAS = ("table_info", "table_xinfo", "table_list")
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_READ_ONLY_MESSAGE = (
    "A query can only read, and can attach nothing. Nothing was changed. Use SELECT."
)


def run(
    workspace: Workspace, filters: Filters, sql: str, values: Any, masker: Masker | None
) -> Table:
    """Run a query over the sessions that pass the filters. `values` are its parameters."""
    with RowLoader(workspace, filters, masker) as loader, closing(_connect(loader)) as connection:
        try:
            columns = _check_statement(connection, sql, values)
            return Table(columns, _fetch(connection.execute(sql, values), len(columns)))
        except (apsw.AuthError, apsw.ReadOnlyError):
            raise InvalidInputError(_READ_ONLY_MESSAGE) from None
        except (apsw.Error, UnicodeError) as error:
            if "may not be modified" in str(error) or "not authorized" in str(error):
                raise InvalidInputError(_READ_ONLY_MESSAGE) from None
            raise InvalidInputError(
                f"The query failed: {str(error).removeprefix('SQLError: ')}. The views are "
                f"{', '.join(VIEWS)}. To see their columns: ocin sql"
            ) from None


def _connect(loader: RowLoader) -> apsw.Connection:
    """Open a read-only database that has only the views."""
    connection = apsw.Connection(":memory:")
    module: Any = Module(loader)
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
    """Allow only actions that read. `first` names a pragma, and `second` a function."""
    if action == apsw.SQLITE_PRAGMA:
        allowed = (first or "").lower() in _SCHEMA_PRAGMAS
    elif action == apsw.SQLITE_FUNCTION:
        allowed = second not in _UNSAFE_FUNCTIONS
    else:
        allowed = action in _READ_ACTIONS
    return apsw.SQLITE_OK if allowed else apsw.SQLITE_DENY


def _check_statement(connection: apsw.Connection, sql: str, values: Any) -> tuple[str, ...]:
    """Check that the query is one read-only statement, and return the names of its columns.

    It is prepared but not run, so this works even if it has no rows.
    """
    statements: list[tuple[str, tuple[str, ...]]] = []

    def prepared(cursor: apsw.Cursor, statement: str, _: object) -> bool:
        """Record a statement. Returning False stops it from running."""
        if not cursor.has_vdbe:  # A comment, or a stray semicolon.
            return True
        if not cursor.is_readonly:
            raise InvalidInputError(_READ_ONLY_MESSAGE)
        statements.append((statement, tuple(name for name, _ in cursor.get_description())))
        return False

    if "\0" in sql:
        raise InvalidInputError(
            "The query holds a NUL character. If it is a file, save it as UTF-8."
        )
    # Each round prepares the next statement. A second one is already too many.
    cursor, rest = connection.cursor(), sql
    cursor.exec_trace = prepared
    while len(statements) < 2:
        try:
            cursor.execute(rest, () if statements else values)
            break
        except apsw.ExecTraceAbort:
            rest = rest.partition(statements[-1][0])[2]
    if len(statements) != 1:
        raise InvalidInputError(
            'Give exactly one statement, such as: ocin sql "SELECT title FROM sessions"'
        )
    return statements[0][1]


def _fetch(cursor: apsw.Cursor, width: int) -> list[tuple[Any, ...]]:
    """Collect all rows, or raise if they would take too much memory."""
    max_rows = MAX_CELLS // max(width, 4)  # Even a narrow row takes the memory of a few cells.
    rows = []
    characters = 0
    for row in cursor:
        rows.append(row)
        for cell in row:
            if isinstance(cell, str | bytes):
                characters += len(cell)
        if len(rows) > max_rows or characters > MAX_CHARACTERS:
            raise InvalidInputError(
                f"The answer has over {max_rows:,} rows or 2 GB of text. Add a LIMIT or choose "
                "fewer columns. To get everything: ocin export --all --format jsonl"
            )
    return rows

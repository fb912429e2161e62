"""Write to OpenCode's database, and log each change so that it can be reversed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import highest_number_sql
from opencode_introspect.apps.opencode.inspection.schema import read_schema
from opencode_introspect.apps.opencode.sources import changes
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.writing.row_sql import RowAccess
from opencode_introspect.errors import WriteError
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import Json

_LOCK_TIMEOUT_MILLIS = 5000
_SETTINGS = ("foreign_keys = ON", "cache_size = -64000", "temp_store = MEMORY")
_DRAFT_SETTINGS = ("journal_mode = MEMORY", "synchronous = OFF")
# Several sessions use these rows.
_SHARED_TABLES = (kinds.PROJECT, kinds.BLOB)
# Rows that OpenCode wrote after a repair depend on the numbers that it left in these columns.
_EVENT_NUMBERS = frozenset(("seq", "epoch_start", "through_seq"))


class Change(NamedTuple):
    """One logged change to the database, with the values that it takes to reverse it."""

    kind: Literal["insert", "update", "delete"]
    table: str
    #: The column values that select the row. For a new session, they select all of its rows.
    key: Json
    before: Json | None = None
    after: Json | None = None


class WritableDatabase:
    def __init__(self, path: str, *, draft: bool = False) -> None:
        """A `draft` is a new file that is thrown away after a crash, so it skips safe writing."""
        self.path = path
        with self._explain_errors():
            self.connection = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE)
            self.connection.set_busy_timeout(_LOCK_TIMEOUT_MILLIS)
            settings = _SETTINGS + _DRAFT_SETTINGS if draft else _SETTINGS
            for setting in settings:
                self.connection.execute(f"PRAGMA {setting}").fetchall()
            self.rows = Rows("", path, self.connection)
            self.schema = read_schema(self.rows)
        self.row_access = RowAccess(self.connection)
        #: The changes so far. The caller empties it before each session.
        self.log: list[Change] = []

    def close(self) -> None:
        self.connection.close(force=True)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        """Turn an SQLite error into a `WriteError` that says what to do."""
        try:
            yield
        except apsw.Error as error:
            cause, remedy = str(error), "Run `ocin doctor --deep`"
            if isinstance(error, apsw.BusyError | apsw.LockedError):
                cause, remedy = "another program keeps it locked", "Close OpenCode"
            elif isinstance(error, apsw.FullError):
                cause, remedy = "the disk is full", "Free some space"
            elif isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError):
                cause, remedy = "it is read-only", "Make it and its folder writable"
            raise WriteError(
                f"Cannot write to {tilde(self.path)}: {cause}. No session is half written. "
                f"{remedy}, then run the command again."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explain_errors():
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.connection.execute("COMMIT")
            finally:
                if self.connection.in_transaction:
                    self.connection.execute("ROLLBACK")

    def fingerprint(self, session_id: str) -> str | None:
        """Return a text that changes when any row of a session does, or None if it has no rows."""
        fingerprint = changes.fingerprints(self.rows, session_id).get(session_id)
        return fingerprint and fingerprint.rpartition(":")[0]

    def insert(self, table: str, key: Json, row: Json) -> None:
        """Add a row unless it exists. Columns that the table does not have are left out."""
        if not self.row_access.exists(table, key):
            columns = self.schema.columns[table]
            values = {name: value for name, value in (row | key).items() if name in columns}
            self.row_access.insert(table, values)
            self.log.append(Change("insert", table, key))

    def update(self, table: str, key: Json, row: Json) -> None:
        """Set those columns of a row that the table has, and whose values differ."""
        names = [name for name in row if name in self.schema.columns[table]]
        current = self.row_access.get(table, key, names) or {}
        before = {name: value for name, value in current.items() if value != row[name]}
        if before:
            after = {name: row[name] for name in before}
            self.row_access.update(table, key, after)
            self.log.append(Change("update", table, key, before=before, after=after))

    def delete(self, table: str, key: Json) -> None:
        if before := self.row_access.get(table, key, self.schema.columns[table]):
            self.row_access.delete(table, key)
            self.log.append(Change("delete", table, key, before))

    def raise_counter(self, session_id: str, at_least: int = -1) -> None:
        """Raise a session's event counter to the highest number that the session uses.

        Otherwise the next prompt is numbered before old messages, and OpenCode's run fails.
        """
        if kinds.SEQUENCE not in self.schema.columns:
            return
        key = {"aggregate_id": session_id}
        sql = f"SELECT max(?2, {highest_number_sql(self.schema.columns, '?1')})"
        [(wanted,)] = self.rows.execute(sql, (session_id, at_least))
        counter = self.row_access.get(kinds.SEQUENCE, key, ["seq"])
        if counter is None and wanted >= 0:
            self.insert(kinds.SEQUENCE, key, {"seq": wanted})
        elif counter and not (type(counter["seq"]) is int and counter["seq"] >= wanted):
            self.update(kinds.SEQUENCE, key, {"seq": wanted})

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """Open a transaction in which deleting a row does not delete the rows that refer to it."""
        self.connection.execute("PRAGMA foreign_keys = OFF")
        with self.transaction():
            yield

    def reverse(self, session_id: str, logged: list[Change], *, untouched: bool) -> bool:
        """Reverse the logged changes to a session, and return whether all could be reversed.

        `untouched` says that OpenCode has not written to the session since. If it has, the rows
        that were added stay, because its new rows depend on them.
        """
        all_reversed = True
        for values in reversed(logged):
            change = Change(*values)  # The journal gives plain lists.
            if not self._reverse_change(session_id, change, untouched=untouched):
                all_reversed = False
        return all_reversed

    def _reverse_change(self, session_id: str, change: Change, *, untouched: bool) -> bool:
        """Reverse one change. Return False if it has to stay."""
        kind, table, key, before, after = change
        if table not in self.schema.columns:
            return False
        if kind == "insert":
            if table in _SHARED_TABLES:
                if not self.is_used(table, key):
                    self.row_access.delete(table, key)
            elif untouched:
                self.row_access.delete(table, key)
            else:
                return not self.row_access.exists(table, key)
        elif kind == "update" and before and after:
            current = self.row_access.get(table, key, after)
            if current != after or not (untouched or _EVENT_NUMBERS.isdisjoint(after)):
                return current in (None, before)
            self.row_access.update(table, key, before)
        elif before and self._parent_row_exists(session_id, table, before):
            self.row_access.insert(table, before)
        return True

    def _parent_row_exists(self, session_id: str, table: str, row: Json) -> bool:
        """Return whether the project, message or session that a deleted row belonged to exists."""
        if table == kinds.PROJECT:
            return True
        if table in kinds.PROJECT_FOLDERS:
            return self.row_access.exists(kinds.PROJECT, {"id": row["project_id"]})
        if "message_id" in row and self.schema.generation == 1:
            return self.row_access.exists(kinds.MESSAGE, {"id": row["message_id"]})
        return self.row_access.exists(self.schema.session_table, {"id": session_id})

    def is_used(self, table: str, key: Json) -> bool:
        """Return whether any other row refers to a row through a foreign key."""
        [value] = key.values()
        references = self.rows.execute(
            """SELECT t.name, f."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) f
            WHERE t.type = 'table' AND f."table" = ?""",
            (table,),
        )
        return any(self.row_access.exists(name, {column: value}) for name, column in references)

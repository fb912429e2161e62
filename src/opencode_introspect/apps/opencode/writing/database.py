"""OpenCode's database, open for writing. Every change comes back with what reverses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import highest_number_sql
from opencode_introspect.apps.opencode.inspection.schema import read_schema
from opencode_introspect.apps.opencode.sources import changes
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.apps.opencode.writing.row_sql import Cells
from opencode_introspect.errors import WriteError
from opencode_introspect.support.folders import tilde

_LOCK_PATIENCE_MILLIS = 5000
_SETTINGS = ("foreign_keys = ON", "cache_size = -64000", "temp_store = MEMORY")
_DRAFT_SETTINGS = ("journal_mode = MEMORY", "synchronous = OFF")
# Several sessions use these rows.
_SHARED = (kinds.PROJECT, kinds.BLOB)
# What OpenCode wrote after a plan rests on the numbers that the plan left in these columns.
_EVENT_NUMBERS = frozenset(("seq", "epoch_start", "through_seq"))


class Change(NamedTuple):
    kind: Literal["insert", "update", "delete"]
    table: str
    #: The columns that pick the row, or all the rows that a new session has in the table.
    key: Json
    before: Json | None = None
    after: Json | None = None


class WritableDatabase:
    def __init__(self, path: str, *, draft: bool = False) -> None:
        """A `draft` is a file that nothing else knows, and that is thrown away after a crash."""
        self.path = path
        with self._explained():
            self.connection = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE)
            self.connection.set_busy_timeout(_LOCK_PATIENCE_MILLIS)
            for setting in (*_SETTINGS, *_DRAFT_SETTINGS * draft):
                self.connection.execute(f"PRAGMA {setting}").fetchall()
            self.rows = Rows("", path, self.connection)
            self.schema = read_schema(self.rows)
        self.cells = Cells(self.connection)
        #: What was done since it was last emptied.
        self.log: list[Change] = []

    def close(self) -> None:
        self.connection.close(force=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            cause, remedy = str(error), "Run `ocin doctor --deep`"
            if isinstance(error, apsw.BusyError | apsw.LockedError):
                cause, remedy = "another program keeps it locked", "Close OpenCode"
            elif isinstance(error, apsw.FullError):
                cause, remedy = "the disk is full", "Make room"
            elif isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError):
                cause, remedy = "it is read-only", "Make it and its folder writable"
            raise WriteError(
                f"Cannot write to {tilde(self.path)}: {cause}. No session is half written. "
                f"{remedy}, then run the command again."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained():
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.connection.execute("COMMIT")
            finally:
                if self.connection.in_transaction:
                    self.connection.execute("ROLLBACK")

    def fingerprint(self, session_id: str) -> str | None:
        """Changes with any of the session's rows. None if it has none."""
        found = changes.fingerprints(self.rows, session_id).get(session_id)
        return found and found.rpartition(":")[0]

    def insert(self, table: str, key: Json, row: Json) -> None:
        """Add a row unless there is one, with those of its columns that the table has."""
        if not self.cells.exists(table, key):
            self.cells.insert(table, {n: v for n, v in (row | key).items() if self._has(table, n)})
            self.log.append(Change("insert", table, key))

    def _has(self, table: str, column: str) -> bool:
        return column in self.schema.columns[table]

    def update(self, table: str, key: Json, row: Json) -> None:
        before = self.cells.get(table, key, [name for name in row if self._has(table, name)]) or {}
        if after := {name: row[name] for name, value in before.items() if value != row[name]}:
            self.cells.update(table, key, after)
            self.log.append(Change("update", table, key, {n: before[n] for n in after}, after))

    def delete(self, table: str, key: Json) -> None:
        if before := self.cells.get(table, key, self.schema.columns[table]):
            self.cells.delete(table, key)
            self.log.append(Change("delete", table, key, before))

    def raise_counter(self, session_id: str, at_least: int = -1) -> None:
        """Without this, the next prompt lands before old messages and the run dies."""
        if kinds.SEQUENCE not in self.schema.columns:
            return
        key = {"aggregate_id": session_id}
        sql = f"SELECT max(?2, {highest_number_sql(self.schema.columns, '?1')})"
        [(wanted,)] = self.rows.execute(sql, (session_id, at_least))
        counter = self.cells.get(kinds.SEQUENCE, key, ["seq"])
        if counter is None and wanted >= 0:
            self.insert(kinds.SEQUENCE, key, {"seq": wanted})
        elif counter and not (type(counter["seq"]) is int and counter["seq"] >= wanted):
            self.update(kinds.SEQUENCE, key, {"seq": wanted})

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """A transaction in which a deletion takes no other row with it."""
        self.connection.execute("PRAGMA foreign_keys = OFF")
        with self.transaction():
            yield

    def reverse(self, session_id: str, done: list[Change], *, untouched: bool) -> bool:
        """Undo the changes that still stand. Returns whether all of them could be.

        Rows that were added stay unless the session is `untouched`: what came since rests on them.
        """
        whole = True
        for kind, table, key, before, after in reversed(done):
            if table not in self.schema.columns:
                whole = False
            elif kind == "insert" and table in _SHARED:
                if not self.is_used(table, key):
                    self.cells.delete(table, key)
            elif kind == "insert" and untouched:
                self.cells.delete(table, key)
            elif kind == "insert":
                whole &= not self.cells.exists(table, key)
            elif kind == "update" and before and after:
                now = self.cells.get(table, key, after)
                if now == after and (untouched or _EVENT_NUMBERS.isdisjoint(after)):
                    self.cells.update(table, key, before)
                else:
                    whole &= now in (None, before)
            elif before and self._has_owner(session_id, table, before):
                self.cells.insert(table, before)
        return whole

    def _has_owner(self, session_id: str, table: str, row: Json) -> bool:
        if table == kinds.PROJECT:
            return True
        if table in kinds.PROJECT_FOLDERS:
            return self.cells.exists(kinds.PROJECT, {"id": row["project_id"]})
        if "message_id" in row and self.schema.generation == 1:
            return self.cells.exists(kinds.MESSAGE, {"id": row["message_id"]})
        return self.cells.exists(self.schema.session_table, {"id": session_id})

    def is_used(self, table: str, key: Json) -> bool:
        """Whether a row of any other table refers to a row."""
        [value] = key.values()
        users = self.rows.execute(
            """SELECT t.name, f."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) f
            WHERE t.type = 'table' AND f."table" = ?""",
            (table,),
        )
        return any(self.cells.exists(name, {column: value}) for name, column in users)

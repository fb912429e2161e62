"""Rows of an open database as records, whatever columns its version has."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources import tables
from opencode_introspect.apps.opencode.sources.bodies import too_large
from opencode_introspect.apps.opencode.sources.tables import SessionTable, quoted
from opencode_introspect.apps.opencode.values import label
from opencode_introspect.model.records import HEAD, Record, records_from
from opencode_introspect.support.file_stamps import digest

#: What a bad page or cell raises. Locks and I/O errors concern the whole file, and are not here.
DAMAGE = (apsw.CorruptError, apsw.TooBigError, UnicodeDecodeError)
#: A column's value is kept as JSON, so one that is not text or a number becomes `{BYTES: hex}`.
BYTES = "$bytes"
_LARGEST_IN_A_QUERY = 4_000_000
_INFINITIES = (float("inf"), float("-inf"))


class Rows:
    def __init__(self, source: str, path: str, connection: apsw.Connection) -> None:
        self.source, self.path, self.connection = source, path, connection
        names = ", ".join(f"'{name}'" for name in tables.ALLOWED)
        self.columns: dict[str, list[str]] = {}
        for name, column in self.execute(
            f"""SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND t.name IN ({names}) ORDER BY t.name, c.cid"""
        ):
            self.columns.setdefault(name, []).append(column)
        self.session_tables = [n for n in tables.SESSIONS if "id" in self.columns.get(n, ())]
        self.children = [t for t in tables.CHILDREN if t.needs <= {*self.columns.get(t.name, ())}]

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def until_error(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        try:
            yield from self.connection.execute(sql, values)
        except DAMAGE:
            return

    @cached_property
    def import_record(self) -> Record | None:
        """In a file that holds both generations, how far 2.x got with importing 1.x."""
        if len(self.session_tables) < len(tables.SESSIONS):
            return None
        key = tables.IMPORT_MARKER_KEY
        found = self.whole_rows("kv", "key", key, [])
        return Record(HEAD, kinds.IMPORT, key, found[0].columns if found else {}, b"", self.source)

    @cached_property
    def generation_stamp(self) -> str:
        """Changes when something changes that bears on all sessions."""
        return digest(repr((self.columns, self.import_record)))[-8:]

    def whole_rows(
        self, name: str, column: str, value: object, problems: list[str], group: str = HEAD
    ) -> list[Record]:
        """The row of a table that has `value` in its key `column`."""
        if column not in self.columns.get(name, ()):
            return []
        body = "data" if name == kinds.BLOB else None
        table = SessionTable(name, "''", column, body, frozenset())
        found = self.records(table, f"{column} = ?", (value,), problems)
        return [record._replace(group=group) for record in found]

    def records(
        self, table: SessionTable, where: str, values: Sequence[Any], problems: list[str]
    ) -> list[Record]:
        """The rows that match. Those that cannot be read are named in `problems`."""
        try:
            return self._select(table, where, values, problems, careful=False)
        except DAMAGE as error:
            damage: Exception | None = None if isinstance(error, UnicodeDecodeError) else error
        found = []
        for (rowid,) in list(
            self.until_error(f"SELECT rowid FROM {table.name} WHERE {where}", values)
        ):
            try:
                found += self._select(table, "rowid = ?", (rowid,), problems, careful=True)
            except DAMAGE as error:
                damage = error
        if damage:
            problems.append(f"Some rows of {values[0]} are corrupt, and were not read.")
        return found

    def _select(
        self,
        table: SessionTable,
        where: str,
        values: Sequence[Any],
        problems: list[str],
        *,
        careful: bool,
    ) -> list[Record]:
        """With `careful`, text that is not UTF-8 is read too."""
        names = [column for column in self.columns[table.name] if column != table.body]
        ids = [f"coalesce(CAST({sql} AS TEXT), '')" for sql in (table.group, table.key)]
        cells = [*ids, *map(quoted, names)]
        if careful:
            cells = [f"iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in cells]
        body = "x''"
        if table.body:
            # SQLite would copy a large body twice over, so that is left to `_body`.
            small = f"octet_length({table.body}) BETWEEN 1 AND {_LARGEST_IN_A_QUERY}"
            body = f"iif({small}, CAST({table.body} AS BLOB), rowid)"
        sql = f"SELECT {body}, {', '.join(cells)} FROM {table.name} WHERE {where}"
        rows = self.execute(sql, values)
        if careful:
            rows = [(r[0], *map(label, map(_decoded, r[1:3])), *map(_decoded, r[3:])) for r in rows]
        if int in {type(row[0]) for row in rows}:
            whole = ((self._body(table, row, values[0], problems), *row[1:]) for row in rows)
            rows = [row for row in whole if row[0] is not None]
        if not rows:
            return []
        bodies, groups, keys, *by_column = zip(*rows, strict=True)
        columns = dict(zip(names, map(_as_json, by_column), strict=True))
        return list(records_from(groups, table.name, keys, columns, bodies, self.source))

    def _body(
        self, table: SessionTable, row: Any, owner: object, problems: list[str]
    ) -> bytes | None:
        """The body of a row that may have its rowid in its place. None if it is too large."""
        body, _, key, *_ = row
        if isinstance(body, bytes):
            return body
        sql = f"SELECT coalesce(octet_length({table.body}), 0) FROM {table.name} WHERE rowid = ?"
        [(size,)] = self.execute(sql, (body,))
        if problem := too_large(f"`{table.name}` row {key} of {owner}", size):
            problems.append(problem)
            return None
        if not size:
            return b""
        blob = self.connection.blob_open("main", table.name, str(table.body), body, False)
        with closing(blob):
            return blob.read()


def _as_json(cells: Sequence[Any]) -> Sequence[Any]:
    if set(map(type, cells)).isdisjoint((bytes, float)):
        return cells
    return [
        {BYTES: cell.hex()} if type(cell) is bytes else None if cell in _INFINITIES else cell
        for cell in cells
    ]


def _decoded(cell: object) -> object:
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else cell

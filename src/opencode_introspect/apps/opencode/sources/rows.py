"""Turn the rows of an open database into records, whatever columns its version has."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources import tables
from opencode_introspect.apps.opencode.sources.tables import SessionTable, quoted
from opencode_introspect.apps.record_files import size_problem
from opencode_introspect.model.records import HEAD, Record, records_from
from opencode_introspect.support.file_stamps import digest
from opencode_introspect.support.json_values import label

#: What a bad page or cell raises. Locks and I/O errors concern the whole file, and are not here.
DAMAGE_ERRORS = (apsw.CorruptError, apsw.TooBigError, UnicodeDecodeError)
#: Columns are archived as JSON, which has no bytes. So a BLOB value becomes `{BYTES: hex}`.
BYTES = "$bytes"
# A query makes two more copies of each value, so a larger body is read as a blob instead.
_LARGEST_QUERIED_BODY = 4_000_000
_INFINITIES = (float("inf"), float("-inf"))


class Rows:
    """An open database, and what its schema has of the tables that may be read."""

    def __init__(self, source: str, path: str, connection: apsw.Connection) -> None:
        self.source = source
        self.path = path
        self.connection = connection
        #: The names of the columns, by table.
        self.columns: dict[str, list[str]] = {}
        allowed = ", ".join(f"'{name}'" for name in tables.ALLOWED)
        for table, column in self.execute(
            f"""SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND t.name IN ({allowed}) ORDER BY t.name, c.cid"""
        ):
            self.columns.setdefault(table, []).append(column)
        #: Those of `tables.SESSIONS`, and of `tables.CHILDREN`, that this database has.
        self.session_tables = [
            name for name in tables.SESSIONS if "id" in self.columns.get(name, ())
        ]
        self.children = [
            table for table in tables.CHILDREN if table.needs <= {*self.columns.get(table.name, ())}
        ]

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self.connection.execute(sql, parameters).fetchall()

    def until_error(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Yield a query's rows, and stop quietly at the first damage."""
        try:
            yield from self.connection.execute(sql, parameters)
        except DAMAGE_ERRORS:
            return

    @cached_property
    def import_record(self) -> Record | None:
        """How far 2.x got with importing 1.x. None unless the file has the tables of both."""
        if len(self.session_tables) < len(tables.SESSIONS):
            return None
        markers = self.lookup("kv", "key", tables.IMPORT_MARKER_KEY, [])
        return Record(
            group=HEAD,
            kind=kinds.IMPORT,
            key=tables.IMPORT_MARKER_KEY,
            columns=markers[0].columns if markers else {},
            body=b"",
            source=self.source,
        )

    @cached_property
    def schema_stamp(self) -> str:
        """A hash of what affects every session: the columns, and the progress of 2.x's import."""
        return digest(repr((self.columns, self.import_record)))[-8:]

    def lookup(
        self, table: str, column: str, value: object, problems: list[str], group: str = HEAD
    ) -> list[Record]:
        """Read the rows of a table that have `value` in their key `column`."""
        if column not in self.columns.get(table, ()):
            return []
        layout = SessionTable(
            name=table,
            group=tables.IN_HEAD,
            key=column,
            body="data" if table == kinds.BLOB else None,
            needs=frozenset(),
        )
        records = self.records(layout, f"{column} = ?", (value,), problems)
        return [record._replace(group=group) for record in records]

    def records(
        self, table: SessionTable, where: str, parameters: Sequence[Any], problems: list[str]
    ) -> list[Record]:
        """Read the rows that match. The first parameter is the id of what they belong to.

        If some rows cannot be read, the others are returned and `problems` gets a message.
        """
        try:
            return self._select(table, where, parameters, problems, allow_bad_text=False)
        except DAMAGE_ERRORS as error:
            is_corrupt = not isinstance(error, UnicodeDecodeError)
        rowids = list(self.until_error(f"SELECT rowid FROM {table.name} WHERE {where}", parameters))
        records = []
        for (rowid,) in rowids:
            try:
                records += self._select(table, "rowid = ?", (rowid,), problems, allow_bad_text=True)
            except DAMAGE_ERRORS:
                is_corrupt = True
        if is_corrupt:
            problems.append(f"Some rows of {parameters[0]} are corrupt, and were not read.")
        return records

    def _select(
        self,
        table: SessionTable,
        where: str,
        parameters: Sequence[Any],
        problems: list[str],
        *,
        allow_bad_text: bool,
    ) -> list[Record]:
        """Read rows with one query. With `allow_bad_text`, text need not be valid UTF-8."""
        names = [column for column in self.columns[table.name] if column != table.body]
        cells = [f"coalesce(CAST({sql} AS TEXT), '')" for sql in (table.group, table.key)]
        cells += map(quoted, names)
        if allow_bad_text:
            cells = [f"iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in cells]
        body = "x''"
        if table.body:
            # In place of a large or empty body comes the rowid, and `_read_body` does the rest.
            is_small = f"{table.body_length} BETWEEN 1 AND {_LARGEST_QUERIED_BODY}"
            body = f"iif({is_small}, CAST({table.body} AS BLOB), rowid)"
        sql = f"SELECT {body}, {', '.join(cells)} FROM {table.name} WHERE {where}"
        rows = self.execute(sql, parameters)
        if allow_bad_text:
            rows = list(map(_decode_row, rows))
        if int in {type(row[0]) for row in rows}:
            rows = list(self._with_bodies(table, rows, parameters[0], problems))
        if not rows:
            return []
        bodies, groups, keys, *cells_by_column = zip(*rows, strict=True)
        columns = dict(zip(names, map(_json_safe, cells_by_column), strict=True))
        return list(records_from(groups, table.name, keys, columns, bodies, self.source))

    def _with_bodies(
        self, table: SessionTable, rows: list[Any], owner: object, problems: list[str]
    ) -> Iterator[tuple[Any, ...]]:
        """Replace each rowid by the body that it stands for. Skip a row that is too large."""
        for body, group, key, *cells in rows:
            if type(body) is int:
                description = f"`{table.name}` row {key} of {owner}"
                body = self._read_body(table, body, description, problems)
            if body is not None:
                yield (body, group, key, *cells)

    def _read_body(
        self, table: SessionTable, rowid: int, description: str, problems: list[str]
    ) -> bytes | None:
        sql = f"SELECT coalesce({table.body_length}, 0) FROM {table.name} WHERE rowid = ?"
        [(size,)] = self.execute(sql, (rowid,))
        if problem := size_problem(description, size):
            problems.append(problem)
            return None
        if not size:
            return b""
        blob = self.connection.blob_open("main", table.name, str(table.body), rowid, False)
        with closing(blob):
            return blob.read()


def _json_safe(cells: Sequence[Any]) -> Sequence[Any]:
    """Replace the values of a column that JSON cannot hold: bytes and infinities."""
    if set(map(type, cells)).isdisjoint((bytes, float)):
        return cells
    safe = []
    for cell in cells:
        if type(cell) is bytes:
            cell = {BYTES: cell.hex()}
        elif cell in _INFINITIES:
            cell = None
        safe.append(cell)
    return safe


def _decode_row(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """Decode the cells after the body, which were selected as bytes."""
    group, key, *cells = (
        cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else cell
        for cell in row[1:]
    )
    return (row[0], label(group), label(key), *cells)

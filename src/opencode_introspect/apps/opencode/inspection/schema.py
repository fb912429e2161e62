"""Which schema a database has, and whether the writer knows it."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.projects import Rules
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.validation.records import SHAPES

JOURNAL, OLD_JOURNAL = "migration", "__drizzle_migrations"
#: The last migration of each generation that the writer was tested on.
LAST_KNOWN = {1: "20260622202450_simplify_session_input", 2: "20261030054400_job"}
NEEDED_TABLES = {
    1: (kinds.PROJECT, kinds.SESSION, kinds.MESSAGE, kinds.PART),
    2: (kinds.PROJECT, kinds.SESSION_V2, kinds.SESSION_MESSAGE, kinds.SEQUENCE),
}
_ROW = "id session_id time_created time_updated data"
#: The columns that the writer always fills.
_FILLED = {
    kinds.PROJECT: "id worktree time_created time_updated sandboxes",
    kinds.MESSAGE: _ROW,
    kinds.PART: f"{_ROW} message_id",
    kinds.SESSION_MESSAGE: f"{_ROW} type seq",
    **{t: " ".join(["id project_id", *SHAPES[t]]) for t in (kinds.SESSION, kinds.SESSION_V2)},
}


class Schema(NamedTuple):
    #: 2 for any file with 2.x's tables, 1 for one with only those of 1.x, else 0.
    generation: int
    columns: dict[str, list[str]]
    last_migration: str
    #: When the file was made, as far as its journal tells, in Unix milliseconds.
    born: int
    #: Why the writer must leave it alone, if it must.
    unknown: str | None

    @property
    def session_table(self) -> str:
        return kinds.SESSION_V2 if self.generation == 2 else kinds.SESSION

    @property
    def message_table(self) -> str:
        return kinds.SESSION_MESSAGE if self.generation == 2 else kinds.MESSAGE

    @property
    def has_v1_tables(self) -> bool:
        return kinds.SESSION in self.columns

    @property
    def missing_tables(self) -> list[str]:
        return [name for name in NEEDED_TABLES[self.generation or 1] if name not in self.columns]

    @property
    def rules(self) -> Rules:
        has_paths = "path" in self.columns.get(self.session_table, ["path"])
        return Rules(self.generation or 1, has_paths, OLD_JOURNAL not in self.columns or self._late)

    @property
    def _late(self) -> bool:
        return JOURNAL in self.columns


NO_SCHEMA = Schema(0, {}, "", 0, None)


def read_schema(rows: Rows) -> Schema:
    columns = rows.columns
    generation = 2 if kinds.SESSION_V2 in columns else int(kinds.SESSION in columns)
    entries: list[tuple[object, object]] = []
    if {"id", "time_completed"} <= {*columns.get(JOURNAL, ())}:
        entries += rows.execute(f"SELECT id, time_completed FROM {JOURNAL}")
    if {"name", "applied_at"} <= {*columns.get(OLD_JOURNAL, ())}:
        entries += rows.execute(f"SELECT name, unixepoch(applied_at) * 1000 FROM {OLD_JOURNAL}")
    last = max((name for name, _ in entries if type(name) is str), default="")
    born = min((time for _, time in entries if type(time) is int), default=0)
    unknown = _unknown_column(rows, generation) if generation else None
    if last > LAST_KNOWN[generation or 2]:
        unknown = f"its last migration is {last}"
    return Schema(generation, columns, last, born, unknown)


def _unknown_column(rows: Rows, generation: int) -> str | None:
    sql = """SELECT name FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL"""
    for table in NEEDED_TABLES[generation]:
        if table in _FILLED and table in rows.columns:
            filled = _FILLED[table].replace("?", "").split()
            if odd := [name for (name,) in rows.execute(sql, (table,)) if name not in filled]:
                return f"its table `{table}` needs a column `{odd[0]}`"
            if lacking := [
                n for n in ("id", "data") if n in filled and n not in rows.columns[table]
            ]:
                return f"its table `{table}` has no column `{lacking[0]}`"
    return None

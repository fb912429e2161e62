"""Read a database's schema, and decide whether ocin knows it well enough to write to it."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.projects import ProjectRules
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.validation.records import SHAPES

#: The tables in which newer and older releases list the migrations that they have run.
MIGRATIONS, OLD_MIGRATIONS = "migration", "__drizzle_migrations"
#: For each generation, the last migration with which writing was tested.
LAST_KNOWN_MIGRATION = {1: "20260622202450_simplify_session_input", 2: "20261030054400_job"}
NEEDED_TABLES = {
    1: (kinds.PROJECT, kinds.SESSION, kinds.MESSAGE, kinds.PART),
    2: (kinds.PROJECT, kinds.SESSION_V2, kinds.SESSION_MESSAGE, kinds.SEQUENCE),
}
_COMMON_COLUMNS = "id session_id time_created time_updated data"
#: The columns that ocin fills when it writes a row. Some names end in `?`, as in a shape.
_FILLED_COLUMNS = {
    kinds.PROJECT: "id worktree time_created time_updated sandboxes",
    kinds.MESSAGE: _COMMON_COLUMNS,
    kinds.PART: f"{_COMMON_COLUMNS} message_id",
    kinds.SESSION_MESSAGE: f"{_COMMON_COLUMNS} type seq",
    kinds.SESSION: " ".join(["id project_id", *SHAPES[kinds.SESSION]]),
    kinds.SESSION_V2: " ".join(["id project_id", *SHAPES[kinds.SESSION_V2]]),
}


class Schema(NamedTuple):
    #: 2 for any file with 2.x's tables, 1 for one with only those of 1.x, else 0.
    generation: int
    columns: dict[str, list[str]]
    last_migration: str
    #: When its first migration ran, in Unix milliseconds.
    created_at: int
    #: Why ocin does not know this schema and must not write to it. None if it does know it.
    unknown_reason: str | None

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
    def project_rules(self) -> ProjectRules:
        """How the release that made this schema names projects and stores paths."""
        return ProjectRules(
            generation=self.generation or 1,
            # A schema without the `path` column is too old to use the git remote.
            by_remote="path" in self.columns.get(self.session_table, ["path"]),
            forward_slashes=MIGRATIONS in self.columns or OLD_MIGRATIONS not in self.columns,
        )


NO_SCHEMA = Schema(generation=0, columns={}, last_migration="", created_at=0, unknown_reason=None)


def read_schema(rows: Rows) -> Schema:
    """Read the generation, columns and migrations of an open database."""
    columns = rows.columns
    generation = 0
    if kinds.SESSION_V2 in columns:
        generation = 2
    elif kinds.SESSION in columns:
        generation = 1
    migrations: list[tuple[object, object]] = []
    if {"id", "time_completed"} <= {*columns.get(MIGRATIONS, ())}:
        migrations += rows.execute(f"SELECT id, time_completed FROM {MIGRATIONS}")
    if {"name", "applied_at"} <= {*columns.get(OLD_MIGRATIONS, ())}:
        migrations += rows.execute(
            f"SELECT name, unixepoch(applied_at) * 1000 FROM {OLD_MIGRATIONS}"
        )
    last = max((name for name, _ in migrations if type(name) is str), default="")
    created_at = min((time for _, time in migrations if type(time) is int), default=0)
    unknown_reason = _unknown_column(rows, generation) if generation else None
    if last > LAST_KNOWN_MIGRATION[generation or 2]:
        unknown_reason = f"its last migration is {last}"
    return Schema(
        generation=generation,
        columns=columns,
        last_migration=last,
        created_at=created_at,
        unknown_reason=unknown_reason,
    )


def _unknown_column(rows: Rows, generation: int) -> str | None:
    """Describe a required column that ocin cannot fill, or a missing column that it needs."""
    required = """SELECT name FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL"""
    for table in NEEDED_TABLES[generation]:
        if table not in _FILLED_COLUMNS or table not in rows.columns:
            continue
        filled = _FILLED_COLUMNS[table].replace("?", "").split()
        for (name,) in rows.execute(required, (table,)):
            if name not in filled:
                return f"its table `{table}` needs a column `{name}`"
        for name in ("id", "data"):
            if name in filled and name not in rows.columns[table]:
                return f"its table `{table}` has no column `{name}`"
    return None

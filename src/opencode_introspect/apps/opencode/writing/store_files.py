"""Create, copy and rename files in OpenCode's data folder: databases and spill files."""

import os
import shutil
import time
from contextlib import closing, suppress

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import database_facts, schema
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError
from opencode_introspect.apps.opencode.sources.spill import spill_key
from opencode_introspect.apps.opencode.writing.row_sql import RowAccess
from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.folders import flush, make_missing_folders

# The files of one database, in the order of renaming. If that is interrupted, a WAL without its
# database gets salvaged. A database without its WAL would wrongly look intact.
_ENDINGS = ("", "-wal", "-shm", "-journal")


def create_private(path: str) -> None:
    """Create or empty a file that only its owner can read."""
    make_missing_folders(os.path.dirname(path))
    os.close(os.open(path, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))


def draft_path(database: str) -> str:
    """Return the path of a database's draft: beside it, with a name that OpenCode ignores."""
    return os.path.join(os.path.dirname(database), ".ocin-draft")


def new_draft(database: str) -> str:
    """Create an empty draft beside a database."""
    draft = draft_path(database)
    remove_database(draft)
    create_private(draft)
    return draft


def copy_database(source: apsw.Connection, path: str) -> None:
    """Write a consistent copy of an open database and its WAL as one file."""
    create_private(path)
    with closing(apsw.Connection(path)) as copy:
        copy.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF").fetchall()
        with copy.backup("main", source, "main") as backup:
            backup.step()
        copy.execute("PRAGMA journal_mode = DELETE").fetchall()


def remove_projects(path: str) -> None:
    """Remove from a new database the project that OpenCode added for the scratch folder."""
    with closing(apsw.Connection(path)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema")}
        for table in tables & {kinds.PROJECT, kinds.SEQUENCE}:
            database.execute(f"DELETE FROM {table}")
        database.execute("VACUUM")


def copy_schema(damaged: str, path: str) -> bool:
    """Copy a damaged database's tables, indexes and list of migrations to an empty database.

    Return False if those cannot be read intact, or if ocin does not know the schema.
    """
    try:
        with (
            database_facts.read_transaction(damaged) as rows,
            closing(apsw.Connection(path)) as copy,
            copy,
        ):
            original = schema.read_schema(rows)
            if original.unknown_reason or original.missing_tables or not original.last_migration:
                return False
            migration_tables = [
                name
                for name in (schema.MIGRATIONS, schema.OLD_MIGRATIONS)
                if name in original.columns
            ]
            checks = [
                f"PRAGMA integrity_check({name})" for name in ("sqlite_schema", *migration_tables)
            ]
            if any(rows.execute(check) != [("ok",)] for check in checks):
                return False
            for (sql,) in rows.execute(
                """SELECT sql FROM sqlite_schema WHERE type IN ('table', 'index')
                AND name NOT LIKE 'sqlite~_%' ESCAPE '~' ORDER BY type = 'index', rowid"""
            ):
                if not str(sql).startswith("CREATE ") or ";" in sql:
                    return False
                copy.execute(sql)
            for name in migration_tables:
                for row in rows.execute(f"SELECT * FROM {name}"):
                    RowAccess(copy).insert(
                        name, dict(zip(original.columns[name], row, strict=True))
                    )
    except DamageError:
        return False
    return True


def set_aside_name(database: str, reason: str) -> str:
    """Return an unused name for a database that is set aside.

    It does not end in `.db`, so it is not taken for the database of another release channel.
    """
    stem = name = f"{database}.{reason}-{time.strftime('%Y%m%d-%H%M%S')}"
    tries = 1
    while exists(name):
        tries += 1
        name = f"{stem}-{tries}"
    return name


def exists(database: str) -> bool:
    """Return whether a database, or any of its side files, exists."""
    return any(os.path.lexists(database + ending) for ending in _ENDINGS)


def move_database(old: str, new: str) -> None:
    """Rename a database and its side files. If one rename fails, the others are reversed."""
    try:
        for ending in _ENDINGS:
            with suppress(FileNotFoundError):
                os.rename(old + ending, new + ending)
    except OSError:
        move_back(new, old)
        raise
    flush(os.path.dirname(new))


def move_back(aside: str, path: str) -> None:
    """Rename a set-aside database back. Its main file goes last, so it never lacks its WAL."""
    for ending in reversed(_ENDINGS):
        with suppress(FileNotFoundError):
            os.replace(aside + ending, path + ending)
    flush(os.path.dirname(path))


def can_move_back(aside: str, path: str, moved_at: int) -> bool:
    """Return whether no other database has appeared at `path` since `moved_at` (Unix ms)."""
    if os.path.lexists(path):
        return False
    wal = f"{path}-wal"
    if not file_size(wal):  # Any reader leaves an empty one.
        return True
    return not os.path.lexists(f"{aside}-wal") and os.path.getmtime(wal) * 1000 <= moved_at + 1


def remove_database(path: str) -> None:
    for ending in _ENDINGS:
        with suppress(FileNotFoundError):
            os.remove(path + ending)


def spill_path(folder: str, key: str) -> str | None:
    """Return a spill file's path, or None if the key could lead anywhere else."""
    return os.path.join(folder, *key.split("/")) if spill_key(key) == key else None


def spill_files(folder: str) -> list[str]:
    """List the keys of a data folder's spill files. Links are skipped: they may lead to logins."""
    keys = []
    for spill_folder in ("tool-output", "shell"):
        for parent, _, names in os.walk(os.path.join(folder, spill_folder)):
            for name in names:
                path = os.path.join(parent, name)
                key = os.path.relpath(path, folder).replace(os.sep, "/")
                if os.path.isfile(path) and not os.path.islink(path) and spill_key(key) == key:
                    keys.append(key)
    return keys


def copy_spill(folder: str, to_folder: str, key: str) -> None:
    """Copy a spill file to another data folder, unless OpenCode has just deleted it."""
    with (
        suppress(FileNotFoundError),
        open(os.path.join(folder, key), "rb") as spill,
        atomic_write(os.path.join(to_folder, key), fsync=False) as copy,
    ):
        shutil.copyfileobj(spill, copy)


def write_spill(path: str, body: bytes) -> None:
    with atomic_write(path, fsync=False) as file:
        file.write(body)

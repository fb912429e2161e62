"""Whole files in OpenCode's data folder: a new database, one that is set aside, spilled output."""

import os
import shutil
import time
from contextlib import closing, suppress

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import database_facts, schema
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError
from opencode_introspect.apps.opencode.sources.spill import spill_key
from opencode_introspect.apps.opencode.writing.row_sql import Cells
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.folders import flush

# The database goes first: a WAL that is left alone gets salvaged, but a database that has lost its
# WAL would pass for sound.
_ENDINGS = ("", "-wal", "-shm", "-journal")


def _make_folders(folder: str) -> None:
    """`os.makedirs` would give the mode only to the last of them."""
    if not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder))
        os.mkdir(folder, 0o700)


def create_private(path: str) -> None:
    _make_folders(os.path.dirname(path))
    os.close(os.open(path, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))


def new_draft(database: str) -> str:
    """An empty file beside a database, with a name that OpenCode takes for none."""
    draft = os.path.join(os.path.dirname(database), ".ocin-draft")
    remove_database(draft)
    create_private(draft)
    return draft


def copy_database(source: apsw.Connection, path: str) -> None:
    """One consistent copy, with what the WAL holds, as a single file."""
    create_private(path)
    with closing(apsw.Connection(path)) as copy:
        copy.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF").fetchall()
        with copy.backup("main", source, "main") as backup:
            backup.step()
        copy.execute("PRAGMA journal_mode = DELETE").fetchall()


def remove_projects(path: str) -> None:
    """Take out of a new database the project that OpenCode made for the folder it was run in."""
    with closing(apsw.Connection(path)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema")}
        for table in tables & {kinds.PROJECT, kinds.SEQUENCE}:
            database.execute(f"DELETE FROM {table}")
        database.execute("VACUUM")


def copy_schema(damaged: str, path: str) -> bool:
    """Give an empty file the tables and the journal of a damaged database, if those are whole."""
    try:
        with database_facts.reading(damaged) as rows, closing(apsw.Connection(path)) as copy, copy:
            found = schema.read_schema(rows)
            if found.unknown or found.missing_tables or not found.last_migration:
                return False
            journals = [n for n in (schema.JOURNAL, schema.OLD_JOURNAL) if n in found.columns]
            checks = [f"PRAGMA integrity_check({name})" for name in ("sqlite_schema", *journals)]
            if any(rows.execute(check) != [("ok",)] for check in checks):
                return False
            for (sql,) in rows.execute(
                """SELECT sql FROM sqlite_schema WHERE type IN ('table', 'index')
                AND name NOT LIKE 'sqlite~_%' ESCAPE '~' ORDER BY type = 'index', rowid"""
            ):
                if not str(sql).startswith("CREATE ") or ";" in sql:
                    return False
                copy.execute(sql)
            for name in journals:
                for row in rows.execute(f"SELECT * FROM {name}"):
                    Cells(copy).insert(name, dict(zip(found.columns[name], row, strict=True)))
    except DamageError:
        return False
    return True


def aside_name(database: str, reason: str) -> str:
    """A free name beside the database. It does not end in `.db`, so it is no channel's."""
    stem = name = f"{database}.{reason}-{time.strftime('%Y%m%d-%H%M%S')}"
    tries = 1
    while exists(name):
        tries += 1
        name = f"{stem}-{tries}"
    return name


def exists(database: str) -> bool:
    return any(os.path.lexists(database + ending) for ending in _ENDINGS)


def move_database(old: str, new: str) -> None:
    """Rename a database with its WAL. If one rename fails, the others are taken back."""
    try:
        for ending in _ENDINGS:
            with suppress(FileNotFoundError):
                os.rename(old + ending, new + ending)
    except OSError:
        move_back(new, old)
        raise
    flush(os.path.dirname(new))


def move_back(aside: str, path: str) -> None:
    """Return the files that were set aside. The database goes last, so it never lacks its WAL."""
    for ending in reversed(_ENDINGS):
        with suppress(FileNotFoundError):
            os.replace(aside + ending, path + ending)
    flush(os.path.dirname(path))


def can_move_back(aside: str, path: str, moved_at: int) -> bool:
    """Whether no other database has come to `path` since `moved_at`, in Unix milliseconds."""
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
    """None unless the key is a plain name of a spill file."""
    return os.path.join(folder, *key.split("/")) if spill_key(key) == key else None


def spill_files(folder: str) -> list[str]:
    """The keys of the spill files in a data folder. A link could lead to credentials."""
    found = [
        os.path.relpath(path, folder).replace(os.sep, "/")
        for top in ("tool-output", "shell")
        for inner, _, names in os.walk(os.path.join(folder, top))
        for name in names
        if os.path.isfile(path := os.path.join(inner, name)) and not os.path.islink(path)
    ]
    return [key for key in found if spill_key(key) == key]


def copy_spill(folder: str, to_folder: str, key: str) -> None:
    with suppress(FileNotFoundError), open(os.path.join(folder, key), "rb") as spill:
        create_private(copy := os.path.join(to_folder, key))
        with open(copy, "wb") as file:
            shutil.copyfileobj(spill, file)


def write_spill(path: str, body: bytes) -> None:
    draft = f"{path}.ocin-draft"
    create_private(draft)
    with open(draft, "wb") as file:
        file.write(body)
    os.replace(draft, path)

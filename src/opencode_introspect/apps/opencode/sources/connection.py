"""Open OpenCode's database so that reading changes nothing in it."""

import os

import apsw

from opencode_introspect.errors import SourceError
from opencode_introspect.support.file_stamps import file_size, file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.sqlite_uri import sqlite_uri

_BUSY_TIMEOUT_MILLIS = 3000


def connect(path: str) -> apsw.Connection | None:
    """Open a read-only connection. Return None if the file is missing or empty."""
    # SQLite deletes the WAL beside an empty file, even read-only, and it may be the only copy.
    if file_stamp(path) == "-" or not (os.path.isfile(path) and file_size(path)):
        return None
    try:
        return _open(path, uri_options="")
    except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.IOError, apsw.FullError):
        # SQLite could not make its shared-memory file, so no writer has the database open either.
        if not os.path.exists(f"{path}-wal"):
            return _open(path, uri_options="immutable=1")
        without_locks = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
        return _open(path, uri_options=without_locks)


def _open(path: str, *, uri_options: str) -> apsw.Connection:
    if uri_options:
        uri = sqlite_uri(path, uri_options)
        connection = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    else:
        connection = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READONLY)
    try:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        connection.set_busy_timeout(_BUSY_TIMEOUT_MILLIS)
        if uri_options:
            # In this mode, SQLite reads a WAL without a shared-memory file.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
        # SQLite opens the file only at the first query. Its errors belong here.
        connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    except BaseException:
        connection.close(force=True)
        raise
    return connection


def explain_error(path: str, error: Exception) -> Exception:
    """Turn SQLite's error into one that tells the user the cause and the next step."""
    if isinstance(error, apsw.NoMemError):
        return MemoryError()  # The database is not at fault.
    if isinstance(error, apsw.BusyError | apsw.LockedError):
        cause = "another program has locked it. Try again once that program is done"
    elif isinstance(error, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError):
        cause = f"it is corrupt ({error}). Keep OpenCode closed and run `ocin doctor`"
    elif isinstance(error, apsw.CantOpenError | apsw.PermissionsError):
        cause = "permission is denied. Check who owns it"
    else:
        cause = str(error)
    return SourceError(f"Cannot read the database {tilde(path)}: {cause}.")

"""Open OpenCode's database so that reading changes nothing in it."""

import os

import apsw

from opencode_introspect.errors import SourceError
from opencode_introspect.support.file_stamps import file_size, file_stamp
from opencode_introspect.support.folders import tilde

_LOCK_PATIENCE_MILLIS = 3000


def connect(path: str) -> apsw.Connection | None:
    """A read-only connection, or None if there is no database to read."""
    # SQLite deletes the WAL beside an empty file, even read-only, and it may be the only copy.
    if file_stamp(path) == "-" or not (os.path.isfile(path) and file_size(path)):
        return None
    try:
        return _opened(path, "")
    except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.IOError, apsw.FullError):
        # SQLite could not make its shared-memory file, so no writer has the database open either.
        has_wal = os.path.exists(f"{path}-wal")
        without_locks = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
        return _opened(path, without_locks if has_wal else "immutable=1")


def _opened(path: str, options: str) -> apsw.Connection:
    if options:
        from pathlib import Path

        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        connection = apsw.Connection(f"{Path(path).absolute().as_uri()}?{options}", flags=flags)
    else:
        connection = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READONLY)
    try:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        connection.set_busy_timeout(_LOCK_PATIENCE_MILLIS)
        if options:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
        connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    except BaseException:
        connection.close(force=True)
        raise
    return connection


def explain(path: str, error: Exception) -> Exception:
    """Why a database cannot be read, in the user's words."""
    if isinstance(error, apsw.NoMemError):
        return MemoryError()  # It is no fault of the database.
    if isinstance(error, apsw.BusyError | apsw.LockedError):
        cause = "another program has locked it. Try again once that program is done"
    elif isinstance(error, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError):
        cause = f"it is corrupt ({error}). Keep OpenCode closed and run `ocin doctor`"
    elif isinstance(error, apsw.CantOpenError | apsw.PermissionsError):
        cause = "permission is denied. Check who owns it"
    else:
        cause = str(error)
    return SourceError(f"Cannot read the database {tilde(path)}: {cause}.")

"""Open and query ocin's own SQLite files, such as the archive and the index.

They use a rollback journal, not a WAL. So reading creates no file and works on a read-only disk,
and no deleted text stays in a file beside the database.
"""

import os
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import apsw

from opencode_introspect.errors import StorageError
from opencode_introspect.support import page_checksums
from opencode_introspect.support.compression import DamagedError
from opencode_introspect.support.folders import make_private, tilde

_LOCK_TIMEOUT_SECONDS = 900
_POLL_SECONDS = 0.004
_MIN_FREE_TEMP_BYTES = 2_000_000_000

Values = Sequence[Any]


class UnwritableError(StorageError):
    """The disk is full or read-only."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(
            f"Cannot write {tilde(path) or 'a temporary file'}: {cause}. "
            "Make room or make it writable, or set OCIN_HOME to another folder."
        )
        self.path, self.cause = path, cause


class CorruptError(StorageError):
    """One of ocin's own files is damaged."""

    def __init__(self, path: str, cause: object) -> None:
        super().__init__(f"{tilde(path)} is damaged ({cause}).")
        self.path = path


class MovedError(StorageError):
    """A file was moved or deleted while it was open, for example by a cache cleaner."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{tilde(path)} was moved or deleted while it was in use. Run the command again."
        )
        self.path = path


def keep_waiting(tries: int) -> bool:
    """Sleep briefly, and return whether to try a lock again. This is SQLite's busy handler."""
    # A short, constant delay catches the gaps between another process's transactions.
    time.sleep(_POLL_SECONDS)
    return tries * _POLL_SECONDS < _LOCK_TIMEOUT_SECONDS


def translate_error(path: str, error: Exception) -> Exception:
    """Convert a SQLite error to one that names the file and the cause. Return others unchanged."""
    if isinstance(error, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError):
        return CorruptError(path, error)
    if isinstance(error, apsw.NoMemError):
        return MemoryError()
    if isinstance(error, apsw.FullError):
        return UnwritableError(path, "the disk is full")
    if getattr(error, "extendedresult", None) == apsw.SQLITE_READONLY_DBMOVED:
        return MovedError(path)
    if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | apsw.PermissionsError):
        return UnwritableError(path, "it is read-only, or permission is denied")
    if isinstance(error, apsw.IOError):
        return UnwritableError(path, "disk I/O error; the disk may be full")
    if isinstance(error, apsw.BusyError):
        return StorageError(f"Another process holds {tilde(path)}. End it and try again.")
    return error


class Database:
    """A SQLite connection whose errors say which file failed, and why."""

    def __init__(self, path: str, *, read_only: bool = False, checksums: bool = False) -> None:
        """Open the database at `path`, or create it as a private file.

        If `path` is "", the database is temporary, and is deleted when it is closed.
        With `checksums`, every page that is read is checked: see `page_checksums`.
        """
        self.path, self.checksums = path, checksums
        vfs = page_checksums.vfs().name if checksums else None
        is_new = bool(path) and not os.path.exists(path)
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
        if read_only:
            flags = apsw.SQLITE_OPEN_READONLY
        try:
            if is_new and not read_only:
                make_private(os.path.dirname(path))
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self.connection = apsw.Connection(path or self._temporary_name(), flags, vfs)
        except OSError as error:
            raise UnwritableError(path, (error.strerror or str(error)).lower()) from error
        except apsw.Error as error:
            raise translate_error(self.path, error) from error
        self.connection.set_busy_handler(keep_waiting)
        if checksums and is_new:
            self.run(f"PRAGMA page_size = {page_checksums.PAGE_BYTES}")
            self.connection.reserve_bytes(reserve=page_checksums.RESERVED_BYTES)
        self.run("PRAGMA secure_delete = ON")

    @staticmethod
    def _temporary_name() -> str:
        """Return "", which gives a temporary file, or ":memory:" if the disk has little room."""
        import shutil

        configured = [os.environ.get(name) for name in ("SQLITE_TMPDIR", "TMPDIR", "TEMP")]
        for folder in [*configured, "/var/tmp", "/tmp"]:
            if folder and os.access(folder, os.W_OK | os.X_OK):
                return "" if shutil.disk_usage(folder).free > _MIN_FREE_TEMP_BYTES else ":memory:"
        return ":memory:"

    def copy_to(self, copy: "Database") -> "Database":
        """Fill an empty database with this one's pages, and return it."""
        copy.run(f"PRAGMA page_size = {self.value('PRAGMA page_size')}")
        try:
            with copy.connection.backup("main", self.connection, "main") as backup:
                backup.step()
        except apsw.Error as error:
            copy.close()
            source_is_damaged = isinstance(error, apsw.CorruptError | apsw.NotADBError)
            raise translate_error(self.path if source_is_damaged else copy.path, error) from error
        return copy

    def rows(self, sql: str, values: Values = ()) -> list[Any]:
        """Run a query and return all its rows."""
        try:
            return self.connection.execute(sql, values).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise translate_error(self.path, error) from None

    def stream(self, sql: str, values: Values = ()) -> Generator[Any, None, None]:
        """Run a query and yield its rows one at a time."""
        try:
            yield from self.connection.execute(sql, values)
        except (apsw.Error, UnicodeDecodeError) as error:
            raise translate_error(self.path, error) from None

    def value(self, sql: str, values: Values = ()) -> Any:
        """Return the first column of a query's first row, or None if it has no rows."""
        rows = self.rows(sql, values)
        return rows[0][0] if rows else None

    def run(self, sql: str, values: Values = ()) -> None:
        self.rows(sql, values)

    def run_many(self, sql: str, rows: Iterable[Values]) -> None:
        try:
            self.connection.executemany(sql, rows)
        except apsw.Error as error:
            raise translate_error(self.path, error) from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        """Start a transaction with the statement `begin`, or join the one that is open."""
        if self.connection.in_transaction:
            yield
            return
        self.run(begin)
        try:
            yield
            self.run("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.run("ROLLBACK")

    def writing(self) -> AbstractContextManager[None]:
        """Open a transaction that holds the write lock from its start."""
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        """Open a transaction in which all reads see the same state."""
        return self._transaction("BEGIN")

    @contextmanager
    def decompressing(self) -> Iterator[None]:
        """Report a decompression error inside the block as damage to this file."""
        try:
            yield
        except DamagedError as error:
            raise CorruptError(self.path, error) from error

    def compact(self) -> None:
        """Vacuum the file, so that no old copy of a deleted row stays in a page's unused space."""
        # Deleted rows are already zeroed, so it is not an error if the disk is too full for this.
        with suppress(UnwritableError):
            self.run("VACUUM")

    def close(self) -> None:
        self.connection.close(force=True)


def new_token() -> int:
    """Return a random positive number that identifies one version of some stored data.

    A counter or a clock could repeat a value, for example after a backup is restored.
    """
    return int.from_bytes(os.urandom(7)) + 1

"""The product's own SQLite files.

They use a rollback journal, not a WAL: a read then creates no file, works on a read-only disk, and
no deleted text lingers beside the database.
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

_PATIENCE_SECONDS = 900
_POLL_SECONDS = 0.004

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
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(f"{tilde(path)} is damaged ({cause}).")
        self.path = path


def keep_waiting(tries: int) -> bool:
    """Pause before another try at a lock, and return whether one is still worthwhile."""
    # Short, even naps catch the gaps between another process's transactions.
    time.sleep(_POLL_SECONDS)
    return tries * _POLL_SECONDS < _PATIENCE_SECONDS


def translated(path: str, error: Exception) -> Exception:
    """An error of SQLite's as one that names the file and the cause."""
    if isinstance(error, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError):
        return CorruptError(path, error)
    if isinstance(error, apsw.NoMemError):
        return MemoryError()
    if isinstance(error, apsw.FullError):
        return UnwritableError(path, "the disk is full")
    if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | apsw.PermissionsError):
        return UnwritableError(path, "it is read-only, or permission is denied")
    if isinstance(error, apsw.IOError):
        return UnwritableError(path, "disk I/O error; the disk may be full")
    if isinstance(error, apsw.BusyError):
        return StorageError(f"Another process holds {tilde(path)}. End it and try again.")
    return error


class Database:
    """A connection whose errors say which file failed, and how."""

    def __init__(self, path: str, *, read_only: bool = False, checksums: bool = False) -> None:
        """Open or create the private file `path`, or with "" one that leaves no trace.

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
            self.connection = apsw.Connection(path or self._scratch_name(), flags, vfs)
        except OSError as error:
            raise UnwritableError(path, (error.strerror or str(error)).lower()) from error
        except apsw.Error as error:
            raise translated(self.path, error) from error
        self.connection.set_busy_handler(keep_waiting)
        if checksums and is_new:
            self.run(f"PRAGMA page_size = {page_checksums.PAGE_BYTES}")
            self.connection.reserve_bytes(reserve=page_checksums.RESERVED_BYTES)
        self.run("PRAGMA secure_delete = ON")

    @staticmethod
    def _scratch_name() -> str:
        """SQLite's self-deleting file, or memory when no temporary folder has room."""
        import shutil

        names = (os.environ.get(name) for name in ("SQLITE_TMPDIR", "TMPDIR", "TEMP"))
        for folder in filter(None, (*names, "/var/tmp", "/tmp")):
            if os.access(folder, os.W_OK | os.X_OK):
                return "" if shutil.disk_usage(folder).free > 2_000_000_000 else ":memory:"
        return ":memory:"

    def copy_to(self, copy: "Database") -> "Database":
        """Fill an empty database with this one's pages, and return it."""
        copy.run(f"PRAGMA page_size = {self.value('PRAGMA page_size')}")
        try:
            with copy.connection.backup("main", self.connection, "main") as backup:
                backup.step()
        except apsw.Error as error:
            copy.close()
            is_ours = isinstance(error, apsw.CorruptError | apsw.NotADBError)
            raise translated(self.path if is_ours else copy.path, error) from error
        return copy

    def rows(self, sql: str, values: Values = ()) -> list[Any]:
        try:
            return self.connection.execute(sql, values).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise translated(self.path, error) from None

    def stream(self, sql: str, values: Values = ()) -> Generator[Any, None, None]:
        try:
            yield from self.connection.execute(sql, values)
        except (apsw.Error, UnicodeDecodeError) as error:
            raise translated(self.path, error) from None

    def value(self, sql: str, values: Values = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, values)
        return rows[0][0] if rows else None

    def run(self, sql: str, values: Values = ()) -> None:
        self.rows(sql, values)

    def run_many(self, sql: str, rows: Iterable[Values]) -> None:
        try:
            self.connection.executemany(sql, rows)
        except apsw.Error as error:
            raise translated(self.path, error) from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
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
        """A transaction that holds the write lock from its start."""
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        """A transaction in which all reads see one state."""
        return self._transaction("BEGIN")

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        """In here, compressed data that turns out damaged means that this file is."""
        try:
            yield
        except DamagedError as error:
            raise CorruptError(self.path, error) from error

    def compact(self) -> None:
        """Rewrite the file, so that no stale copy of a deleted row stays in a page's slack."""
        # Deleted rows are zeroed already, so a disk too full for this is no failure.
        with suppress(UnwritableError):
            self.run("VACUUM")

    def close(self) -> None:
        self.connection.close(force=True)


def new_token() -> int:
    """A value that marks one state of something. Unlike a counter or a clock, it never recurs."""
    return int.from_bytes(os.urandom(7)) + 1

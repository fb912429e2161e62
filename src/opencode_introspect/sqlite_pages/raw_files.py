"""Read the bytes of a database file and its WAL. Neither is ever opened for writing."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from typing import IO

import apsw

from opencode_introspect.errors import SourceError
from opencode_introspect.support.folders import tilde

_MAX_WAL_BYTES_IN_MEMORY = 64_000_000


class RawFiles:
    """A database file and its WAL, open for reading. Either may be missing."""

    def __init__(self, path: str, *, copy_wal: bool) -> None:
        """Open the files. With `copy_wal`, read from a temporary copy of the WAL, made now.

        The copy matters because any program that opens the database may apply and delete the WAL.
        """
        self.path = os.path.realpath(path)
        self._database: apsw.VFSFile | None = None
        self._wal: IO[bytes] | None = None
        with ExitStack() as stack:
            if os.path.isfile(f"{self.path}-wal"):
                self._wal = stack.enter_context(open(f"{self.path}-wal", "rb"))
                if copy_wal:
                    copy = stack.enter_context(
                        tempfile.SpooledTemporaryFile(_MAX_WAL_BYTES_IN_MEMORY)
                    )
                    with self._wal:
                        shutil.copyfileobj(self._wal, copy)
                    self._wal = copy
            if os.path.isfile(self.path):
                self._database = _open_through_sqlite(self.path)
                stack.callback(self._database.xClose)
            self._stack = stack.pop_all()
        self.wal_size = self._wal.seek(0, os.SEEK_END) if self._wal else 0

    def __enter__(self) -> "RawFiles":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def size(self) -> int:
        return self._database.xFileSize() if self._database else 0

    def read(self, offset: int, size: int) -> bytes:
        """Read from the database file. Bytes that are past its end or unreadable become zeros."""
        try:
            data = self._database.xRead(size, offset) if self._database else b""
        except (apsw.IOError, apsw.CorruptError):
            data = b""
        return data.ljust(size, b"\0")

    def read_wal(self, offset: int, size: int) -> bytes:
        """Read from the WAL. Bytes past its end become zeros."""
        if self._wal is None:
            return bytes(size)
        self._wal.seek(offset)
        return self._wal.read(size).ljust(size, b"\0")


def _open_through_sqlite(path: str) -> apsw.VFSFile:
    """Open a file with SQLite's file layer, which reads no page and does not touch the WAL.

    With `open`, closing the file would release every POSIX lock that this process has on it.
    SQLite's file layer knows about those locks, and keeps them.
    """
    try:
        return apsw.VFSFile("", path, [apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB, 0])
    except apsw.Error as error:
        raise SourceError(
            f"Cannot open {tilde(path)}. Nothing was changed. Check who owns it."
        ) from error

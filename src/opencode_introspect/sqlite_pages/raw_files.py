"""A database file and its WAL as bytes. Neither is ever opened for writing."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from typing import IO

import apsw

from opencode_introspect.errors import SourceError
from opencode_introspect.support.folders import tilde

_LARGEST_WAL_IN_MEMORY = 64_000_000


class RawFiles:
    def __init__(self, path: str, *, hold_wal: bool) -> None:
        """With `hold_wal`, copy the WAL at once to a nameless file that ends with this object.

        Any program that opens the database may apply the WAL, and delete it.
        """
        self.path = os.path.realpath(path)
        self._database: apsw.VFSFile | None = None
        self._wal: IO[bytes] | None = None
        with ExitStack() as stack:
            if os.path.isfile(f"{self.path}-wal"):
                self._wal = stack.enter_context(open(f"{self.path}-wal", "rb"))
                if hold_wal:
                    copy = stack.enter_context(
                        tempfile.SpooledTemporaryFile(_LARGEST_WAL_IN_MEMORY)
                    )
                    with self._wal:
                        shutil.copyfileobj(self._wal, copy)
                    self._wal = copy
            if os.path.isfile(self.path):
                self._database = _opened(self.path)
                stack.callback(self._database.xClose)
            self._stack = stack.pop_all()
        self.wal_size = self._wal.seek(0, os.SEEK_END) if self._wal else 0

    def __enter__(self) -> "RawFiles":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def size(self) -> int:
        return self._database.xFileSize() if self._database else 0

    def read(self, at: int, size: int) -> bytes:
        """Zeros stand for what lies past the end, or on a sector that the disk cannot read."""
        try:
            data = self._database.xRead(size, at) if self._database else b""
        except (apsw.IOError, apsw.CorruptError):
            data = b""
        return data.ljust(size, b"\0")

    def read_wal(self, at: int, size: int) -> bytes:
        if self._wal is None:
            return bytes(size)
        self._wal.seek(at)
        return self._wal.read(size).ljust(size, b"\0")


def _opened(path: str) -> apsw.VFSFile:
    # Closing a descriptor of our own would drop every POSIX lock that this process has on the
    # file. SQLite's file layer knows of those locks. It reads no page and leaves the WAL alone.
    try:
        return apsw.VFSFile("", path, [apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB, 0])
    except apsw.Error as error:
        raise SourceError(
            f"Cannot open {tilde(path)}. Nothing was changed. Check who owns it."
        ) from error

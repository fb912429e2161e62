"""Open an archive file, telling the current format from older ones, newer ones and damage."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from opencode_introspect.archive import schema
from opencode_introspect.archive.machines import Machine
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import StorageError
from opencode_introspect.support import page_checksums
from opencode_introspect.support.database import CorruptError, Database, MovedError, translate_error
from opencode_introspect.support.folders import tilde

# Offsets in SQLite's file header.
_RESERVED_BYTES_AT = slice(20, 21)
_VERSION_AT = slice(60, 64)
_APPLICATION_AT = slice(68, 72)


class OlderFormatError(StorageError):
    """The archive must be migrated before it can be used."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{tilde(path)} has an older format, and could not be upgraded.")
        self.path = path


@contextmanager
def raw_file(path: str, *, writable: bool = False) -> Iterator[apsw.VFSFile]:
    """Open a file for reading its bytes, through SQLite's file layer.

    Closing an ordinary file descriptor would drop every lock that this process has on the file.
    """
    access = apsw.SQLITE_OPEN_READWRITE if writable else apsw.SQLITE_OPEN_READONLY
    try:
        file = apsw.VFSFile("", os.path.realpath(path), [access | apsw.SQLITE_OPEN_MAIN_DB, 0])
    except apsw.Error as error:
        raise (
            translate_error(path, error) if os.path.exists(path) else MovedError(path)
        ) from error
    try:
        yield file
    finally:
        file.xClose()


def _first_page(path: str) -> bytes:
    with raw_file(path) as file:
        try:
            return file.xRead(page_checksums.PAGE_BYTES, 0)
        except apsw.Error as error:
            raise CorruptError(path, "its first page cannot be read") from error


def has_archive_header(path: str) -> bool:
    return _first_page(path)[_APPLICATION_AT] == schema.APPLICATION_ID


def open_database(path: str, *, read_only: bool = False) -> Database:
    """Open an archive of any format. Every format after the first has page checksums."""
    has_checksums = _first_page(path)[_RESERVED_BYTES_AT] not in (b"", b"\0")
    return Database(path, read_only=read_only, checksums=has_checksums)


def open_archive(path: str, *, read_only: bool = False) -> Archive:
    """Open an archive that exists. Raises `OlderFormatError` or `CorruptError` if it needs work."""
    _refuse_newer_format(path)
    db = open_database(path, read_only=read_only)
    try:
        version = db.value("PRAGMA user_version")
        if db.checksums and version == schema.FORMAT:
            return Archive(db)
        if not db.checksums and version == 1:
            raise OlderFormatError(path)
        raise CorruptError(path, "its header is wrong" if os.path.getsize(path) else "it is empty")
    except BaseException as error:
        db.close()
        if isinstance(error, apsw.Error):  # SQLite's other words for a damaged header.
            raise CorruptError(path, error) from error
        raise


def _refuse_newer_format(path: str) -> None:
    page = bytearray(_first_page(path))
    version = int.from_bytes(page[_VERSION_AT])
    if version <= schema.FORMAT or page[_APPLICATION_AT] != schema.APPLICATION_ID:
        return
    # Damage can raise the number too. Then the rest of the page is as a known format has it.
    page[_VERSION_AT] = schema.FORMAT.to_bytes(4)
    if page[_RESERVED_BYTES_AT] != b"\0" and not page_checksums.is_intact(1, bytes(page)):
        raise StorageError(
            f"A newer release of ocin wrote the archive {tilde(path)} (format {version}; this "
            f"release reads up to {schema.FORMAT}). Nothing was changed. Upgrade ocin."
        )


def create_archive(path: str, machine: Machine) -> Archive:
    """Make an empty archive in a new file. If `path` is "", the archive is temporary."""
    db = Database(path, checksums=bool(path))
    try:
        with db.writing():
            schema.create(db, machine.id, machine.host)
            archive = Archive(db)
            archive.machines.set_name(machine.id, machine.name)
    except BaseException:
        db.close()
        raise
    return archive

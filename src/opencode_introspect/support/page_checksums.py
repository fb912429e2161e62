"""Add a checksum to every page of a SQLite file, and verify it on every read.

SQLite has no checksums of its own, so a flipped bit can change what a query returns. This module is
a VFS: a layer between SQLite and the disk. It puts the checksum in the bytes that SQLite reserves
for extensions at the end of each page, so any other SQLite can still read the file.
"""

import struct
from functools import cache
from typing import Any
from zlib import crc32

import apsw

PAGE_BYTES = 4096
#: They hold the page's number and the CRC-32 of its content. The number reveals a misplaced page.
RESERVED_BYTES = 8
_CONTENT_BYTES = PAGE_BYTES - RESERVED_BYTES
# SQLite reads a few bytes of the file's header before it reads the whole first page.
_HEADER_BYTES = 100
#: SQLite keeps its locks at 1 GiB, and never writes the page there.
LOCK_PAGE = 2**30 // PAGE_BYTES + 1


def _trailer(number: int, content: bytes) -> bytes:
    return struct.pack(">II", number, crc32(content))


def is_intact(number: int, page: bytes) -> bool:
    """Return whether a page matches its checksum. Pages are numbered from 1."""
    return page[_CONTENT_BYTES:] == _trailer(number, page[:_CONTENT_BYTES])


class _CheckedFile(apsw.VFSFile):
    def xRead(self, amount: int, offset: int) -> bytes:
        data = super().xRead(amount, offset)
        number = offset // PAGE_BYTES + 1
        if offset + amount > _HEADER_BYTES and not is_intact(number, data):
            raise apsw.CorruptError(f"page {number} does not match its checksum")
        return data

    def xWrite(self, data: Any, offset: int) -> None:
        content = bytes(data[:_CONTENT_BYTES])
        super().xWrite(content + _trailer(offset // PAGE_BYTES + 1, content), offset)

    def xDeviceCharacteristics(self) -> int:
        # Otherwise SQLite would read parts of pages, which cannot be checked.
        return super().xDeviceCharacteristics() & ~apsw.SQLITE_IOCAP_SUBPAGE_READ


class _CheckingVFS(apsw.VFS):
    name = "ocin-checksums"

    def __init__(self) -> None:
        super().__init__(self.name, base="")

    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:
        is_database = flags[0] & apsw.SQLITE_OPEN_MAIN_DB
        return (_CheckedFile if is_database else apsw.VFSFile)("", name, flags)


@cache
def vfs() -> _CheckingVFS:
    """Register the VFS with SQLite and return it. The cache keeps it alive, and so registered."""
    return _CheckingVFS()

"""A checksum at the end of every page of a SQLite file.

SQLite has no checksums of its own, so a flipped bit can change what a query returns. This layer
lies between SQLite and the disk: it sets a page's checksum when SQLite writes the page, and checks
it when SQLite reads it. The checksum is in the bytes that SQLite reserves for extensions, so any
other SQLite can still read the file.
"""

from functools import cache
from typing import Any
from zlib import crc32

import apsw

PAGE_BYTES = 4096
#: The page's number and the CRC-32 of its content. The number shows a page in the wrong place.
RESERVED_BYTES = 8
_CONTENT_BYTES = PAGE_BYTES - RESERVED_BYTES
# SQLite peeks at a few bytes of the file's header before it reads the whole first page.
_HEADER_BYTES = 100
#: SQLite keeps its locks at 1 GiB, and never writes the page there.
LOCK_PAGE = 2**30 // PAGE_BYTES + 1


def _trailer(number: int, content: bytes) -> bytes:
    return (number << 32 | crc32(content)).to_bytes(RESERVED_BYTES)


def is_intact(number: int, page: bytes) -> bool:
    """Whether a page matches its checksum. Pages are numbered from 1."""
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
    """Register the layer with SQLite. It stays registered as long as this cache holds it."""
    return _CheckingVFS()

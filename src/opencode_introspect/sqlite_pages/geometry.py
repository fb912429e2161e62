"""Find the size of a file's pages, with or without its header."""

from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.sqlite_pages import page, wal
from opencode_introspect.sqlite_pages.raw_files import RawFiles

_MAGIC = b"SQLite format 3\0"
_SIZES = (4096, 512, 1024, 2048, 8192, 16_384, 32_768, 65_536)
# Extensions keep a few bytes at the end of each page: Apple's build 12, the checksum shim 8.
_RESERVED = (0, 12, 8)
_SMALLEST_USABLE = 480
_SAMPLES = 64


class Geometry(NamedTuple):
    size: int
    usable: int
    #: A header or some sound pages bear it out.
    proven: bool


def measure(files: RawFiles) -> Geometry:
    """What the header says if a page agrees, or else what the most pages agree with."""
    header = files.read(0, page.FILE_HEADER_BYTES)
    stated = int.from_bytes(header[16:18])
    stated = 65_536 if stated == 1 else stated
    if stated in _SIZES and stated - header[20] >= _SMALLEST_USABLE:
        usable = stated - header[20]
        if any(_is_sound(n, data[:usable]) for n, data in _samples(files, stated)):
            return Geometry(stated, usable, True)
    votes = {}
    for size in _SIZES:
        samples = list(_samples(files, size))
        for usable in (size - reserved for reserved in _RESERVED):
            votes[size, usable] = sum(_is_sound(n, data[:usable]) for n, data in samples)
    best = max(votes, key=votes.__getitem__)
    return Geometry(*best, bool(votes[best]) or header.startswith(_MAGIC))


def _samples(files: RawFiles, size: int) -> Iterator[tuple[int, bytes]]:
    for n in _spread(files.size() // size):
        yield n + 1, files.read(n * size, size)
    for n in _spread(wal.frame_count(files, size)):
        yield 0, files.read_wal(wal.page_offset(n, size), size)


def _spread(count: int) -> list[int]:
    return sorted({*range(min(count, _SAMPLES)), *range(0, count, count // _SAMPLES + 1)})


def _is_sound(number: int, data: bytes) -> bool:
    parsed = page.parse(data, number)
    if not (parsed and parsed.kind in page.LEAVES and parsed.pointers):
        return False
    cells, sound = page.listed_cells(data, parsed)
    return sound and any(cell.header for cell in cells)

"""Find a database's page size, even if its header is damaged."""

from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.sqlite_pages import page, wal
from opencode_introspect.sqlite_pages.raw_files import RawFiles

_MAGIC = b"SQLite format 3\0"
# Fields of the file's header.
_PAGE_SIZE_FIELD = slice(16, 18)
_RESERVED_BYTES_FIELD = 20

# SQLite's default is first in both lists, so that it wins a tie.
_PAGE_SIZES = (4096, 512, 1024, 2048, 8192, 16_384, 32_768, 65_536)
# Extensions reserve bytes at the end of each page: Apple's build 12, and page checksums 8.
_RESERVED_BYTES = (0, 12, 8)
_MIN_USABLE_BYTES = 480
_SAMPLES = 64


class Geometry(NamedTuple):
    page_size: int
    #: The page size without the reserved bytes.
    usable_size: int
    #: False if neither the header nor any page looks like SQLite. The sizes are then defaults.
    is_sqlite: bool


def detect_geometry(files: RawFiles) -> Geometry:
    """Return the header's sizes if a page confirms them, or else those that fit the most pages."""
    header = files.read(0, page.FILE_HEADER_BYTES)
    page_size = int.from_bytes(header[_PAGE_SIZE_FIELD])
    if page_size == 1:  # The largest size does not fit in two bytes.
        page_size = page.MAX_PAGE_BYTES
    usable_size = page_size - header[_RESERVED_BYTES_FIELD]
    if page_size in _PAGE_SIZES and usable_size >= _MIN_USABLE_BYTES:
        for number, data in _sample_pages(files, page_size):
            if _is_intact_leaf(number, data[:usable_size]):
                return Geometry(page_size, usable_size, is_sqlite=True)

    votes = {}
    for page_size in _PAGE_SIZES:
        samples = list(_sample_pages(files, page_size))
        for reserved in _RESERVED_BYTES:
            usable_size = page_size - reserved
            votes[page_size, usable_size] = sum(
                _is_intact_leaf(number, data[:usable_size]) for number, data in samples
            )
    page_size, usable_size = max(votes, key=lambda sizes: votes[sizes])
    is_sqlite = votes[page_size, usable_size] > 0 or header.startswith(_MAGIC)
    return Geometry(page_size, usable_size, is_sqlite)


def _sample_pages(files: RawFiles, page_size: int) -> Iterator[tuple[int, bytes]]:
    """Yield the number and bytes of some pages. A page from the WAL has the number 0."""
    for index in _sample_indexes(files.size() // page_size):
        yield index + 1, files.read(index * page_size, page_size)
    for frame in _sample_indexes(wal.frame_count(files, page_size)):
        yield 0, files.read_wal(wal.page_offset(frame, page_size), page_size)


def _sample_indexes(count: int) -> list[int]:
    """Return the first indexes below `count`, and some that are spread over all of them."""
    first = range(min(count, _SAMPLES))
    spread = range(0, count, count // _SAMPLES + 1)
    return sorted({*first, *spread})


def _is_intact_leaf(number: int, data: bytes) -> bool:
    parsed = page.parse(data, number)
    if not (parsed and parsed.kind in page.LEAVES and parsed.pointers):
        return False
    cells, is_intact = page.listed_cells(data, parsed)
    return is_intact and any(cell.header for cell in cells)

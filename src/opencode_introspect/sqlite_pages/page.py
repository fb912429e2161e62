"""Parse one b-tree page: its header, the cells that it lists, and its free space."""

import struct
from typing import NamedTuple

from opencode_introspect.sqlite_pages.rows import Header, parse_header, varint

# The kinds of page, by their first byte.
INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
LEAVES = (INDEX_LEAF, TABLE_LEAF)
INTERIORS = (INDEX_INTERIOR, TABLE_INTERIOR)

#: Page 1 starts with the file's header.
FILE_HEADER_BYTES = 100
PAGE_NUMBER_BYTES = 4
#: A freeblock is a deleted cell. It starts with the next freeblock's offset and its own size.
FREEBLOCK_HEADER_BYTES = 4
MAX_PAGE_BYTES = 65_536

_LEAF_HEADER_BYTES = 8
_INTERIOR_HEADER_BYTES = 12
_CELL_POINTER_BYTES = 2
_MIN_CELL_BYTES = 4


class Page(NamedTuple):
    """What a b-tree page's header says."""

    kind: int
    #: The offsets of its cells, in the order of their keys.
    pointers: tuple[int, ...]
    #: The start and end of each free span: first the unallocated space, then the freeblocks.
    free_spans: list[tuple[int, int]]
    #: How many bytes its cells should take.
    used_bytes: int
    #: The page number of the last child. Only an interior page has one.
    last_child: int


class ListedCell(NamedTuple):
    """A cell that one of its page's pointers leads to. The numbers are offsets in the page."""

    types_at: int
    values_at: int
    end: int
    #: None if the header is invalid or too long.
    header: Header | None


def uint32_at(data: bytes, offset: int) -> int:
    """Read a four-byte number, such as a page number."""
    return int.from_bytes(data[offset : offset + 4])


def parse(data: bytes, number: int) -> Page | None:
    """Parse the usable bytes of page `number`. Return None if it is not a b-tree page."""
    header_at = FILE_HEADER_BYTES if number == 1 else 0
    kind, freeblock, cell_count, content_at, fragmented_bytes, last_child = struct.unpack_from(
        ">BHHHBI", data, header_at
    )
    if kind in LEAVES:
        pointers_at = header_at + _LEAF_HEADER_BYTES
    elif kind in INTERIORS:
        pointers_at = header_at + _INTERIOR_HEADER_BYTES
    else:
        return None
    size = len(data)
    content_at = (
        content_at or MAX_PAGE_BYTES
    )  # That does not fit in two bytes, so it is stored as 0.
    pointers_end = pointers_at + _CELL_POINTER_BYTES * cell_count
    if not pointers_end <= content_at <= size:
        return None

    free_spans = [(pointers_end, content_at)]
    used_bytes = size - content_at - fragmented_bytes
    previous_end = content_at
    # Each freeblock must come after the one before, so a damaged list cannot loop.
    while previous_end <= freeblock <= size - FREEBLOCK_HEADER_BYTES:
        next_freeblock, length = struct.unpack_from(">HH", data, freeblock)
        if not FREEBLOCK_HEADER_BYTES <= length <= size - freeblock:
            break
        previous_end = freeblock + length
        free_spans.append((freeblock, previous_end))
        used_bytes -= length
        freeblock = next_freeblock
    return Page(
        kind=kind,
        pointers=struct.unpack_from(f">{cell_count}H", data, pointers_at),
        free_spans=free_spans,
        used_bytes=used_bytes,
        last_child=last_child,
    )


def record_size_on_page(record_size: int, usable_size: int, *, index: bool = False) -> int:
    """Return how many bytes of a record stay in its cell. The rest goes to overflow pages.

    The formulas are those of "Cell Payload Overflow Pages" in SQLite's file format.
    """
    max_local = (usable_size - 12) * 64 // 255 - 23 if index else usable_size - 35
    if record_size <= max_local:
        return record_size
    min_local = (usable_size - 12) * 32 // 255 - 23
    size_on_page = min_local + (record_size - min_local) % (usable_size - PAGE_NUMBER_BYTES)
    return size_on_page if size_on_page <= max_local else min_local


def listed_cells(data: bytes, page: Page) -> tuple[list[ListedCell], bool]:
    """Return the valid cells that a page lists, by offset, and whether the page is intact.

    It is intact if every pointer leads to a valid cell, and their sizes add up to `used_bytes`.
    """
    cells: list[ListedCell] = []
    usable_size = len(data)
    is_index = page.kind != TABLE_LEAF
    child_bytes = PAGE_NUMBER_BYTES if page.kind == INDEX_INTERIOR else 0
    _, previous_end = page.free_spans[0]
    used_bytes = 0
    for start in sorted(page.pointers):
        try:
            record_size, record_at = varint(data, start + child_bytes)
            if not is_index:
                _rowid, record_at = varint(data, record_at)
            header_size, types_at = varint(data, record_at)
        except IndexError:
            continue
        size_on_page = record_size_on_page(record_size, usable_size, index=is_index)
        end = record_at + size_on_page
        if size_on_page < record_size:
            end += PAGE_NUMBER_BYTES  # The number of the first overflow page.
        end = max(end, start + _MIN_CELL_BYTES)
        if start < previous_end or end > usable_size or header_size > size_on_page:
            continue
        values_at = record_at + header_size
        header = parse_header(data[types_at:values_at])
        if header is None or header.size == record_size:
            cells.append(ListedCell(types_at, values_at, end, header))
            used_bytes += end - start
            if header:
                previous_end = end
    return cells, len(cells) == len(page.pointers) and used_bytes == page.used_bytes


def children(data: bytes, page: Page) -> list[int]:
    """Return the page numbers of an interior page's children."""
    return [uint32_at(data, start) for start in page.pointers] + [page.last_child]

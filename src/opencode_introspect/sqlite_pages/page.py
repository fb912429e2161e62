"""One b-tree page: the cells that it lists, and the space between them."""

import struct
from typing import NamedTuple

from opencode_introspect.sqlite_pages.rows import Header, header_of, varint

INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
LEAVES = (INDEX_LEAF, TABLE_LEAF)
INTERIORS = (INDEX_INTERIOR, TABLE_INTERIOR)
FILE_HEADER_BYTES = 100
POINTER_BYTES = 4
_SMALLEST_CELL = 4


class Page(NamedTuple):
    kind: int
    #: Where its cells start, in the order of their keys.
    pointers: tuple[int, ...]
    #: Its unallocated space and its freeblocks.
    free: list[tuple[int, int]]
    #: How many bytes its cells take, if its header tells the truth.
    used: int
    #: An interior page's last child.
    last_child: int


class ListedCell(NamedTuple):
    """A cell that its page lists."""

    start: int
    #: Where its types start, and its values.
    types_at: int
    values_at: int
    end: int
    header: Header | None


def number_at(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + POINTER_BYTES])


def parse(data: bytes, number: int) -> Page | None:
    """`data` is the usable part of page `number`. None if it is no b-tree page."""
    at = FILE_HEADER_BYTES if number == 1 else 0
    kind, block, count, content, fragments, last_child = struct.unpack_from(">BHHHBI", data, at)
    at += 8 if kind in LEAVES else 12
    content, size = content or 65_536, len(data)
    if not (kind in LEAVES or kind in INTERIORS) or not at + 2 * count <= content <= size:
        return None
    free, used, floor = [(at + 2 * count, content)], size - content - fragments, content
    while floor <= block <= size - _SMALLEST_CELL:  # Blocks ascend, so this cannot cycle.
        following, length = struct.unpack_from(">HH", data, block)
        if not _SMALLEST_CELL <= length <= size - block:
            break
        free.append((block, block + length))
        block, floor, used = following, block + length, used - length
    return Page(kind, struct.unpack_from(f">{count}H", data, at), free, used, last_child)


def local_size(size: int, usable: int, *, index: bool = False) -> int:
    """How much of a record stays in its cell. The rest goes to overflow pages."""
    most = (usable - 12) * 64 // 255 - 23 if index else usable - 35
    if size <= most:
        return size
    least = (usable - 12) * 32 // 255 - 23
    kept = least + (size - least) % (usable - POINTER_BYTES)
    return kept if kept <= most else least


def listed_cells(data: bytes, page: Page) -> tuple[list[ListedCell], bool]:
    """The cells that hold records, by place, and whether they account for all of the page."""
    cells: list[ListedCell] = []
    usable, index, floor, used = len(data), page.kind != TABLE_LEAF, page.free[0][1], 0
    child_bytes = POINTER_BYTES * (page.kind == INDEX_INTERIOR)
    for start in sorted(page.pointers):
        try:
            size, at = varint(data, start + child_bytes)
            if not index:
                _, at = varint(data, at)
            header_size, types_at = varint(data, at)
        except IndexError:
            continue
        kept = local_size(size, usable, index=index)
        end = max(at + kept + POINTER_BYTES * (kept < size), start + _SMALLEST_CELL)
        if floor <= start and end <= usable and header_size <= kept:
            header = header_of(data[types_at : at + header_size])
            if header is None or header.size == size:
                cells.append(ListedCell(start, types_at, at + header_size, end, header))
                floor, used = end if header else floor, used + end - start
    return cells, len(cells) == len(page.pointers) and used == page.used


def children(data: bytes, page: Page) -> list[int]:
    return [*(number_at(data, start) for start in page.pointers), page.last_child]

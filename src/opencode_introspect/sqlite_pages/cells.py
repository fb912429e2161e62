"""Find the records in a page, including deleted ones, and follow their overflow pages.

A *cell* is the part of a record that lies in a b-tree page. A long record continues in a *chain*
of overflow pages. *Carving* means finding cells by their content, without the page's pointers.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.sqlite_pages import page, rows
from opencode_introspect.sqlite_pages.image import FILE_ALONE, Image
from opencode_introspect.sqlite_pages.page import PAGE_NUMBER_BYTES
from opencode_introspect.sqlite_pages.rows import Header

# Damage to a disk starts and ends at a sector's boundary.
_SECTOR_BYTES = 512
# A record can end in this many bytes of numbers, which still look valid when overwritten.
_UNCHECKED_TAIL_BYTES = 48
# A cell's type codes follow three varints: the record's size, the rowid and the header's size.
_MIN_PREFIX_BYTES = 3
_MAX_PREFIX_BYTES = 9

# An address packs these fields into 63 bits, from the highest to the lowest:
# page_version (37 bits), values_at (17), the length of the type codes (7), listed (1) and
# uncertain_end (1).
_UNCERTAIN_END_FLAG = 0b01
_LISTED_FLAG = 0b10
_TYPES_LENGTH_SHIFT, _TYPES_LENGTH_MASK = 2, 2**7 - 1
_VALUES_AT_SHIFT, _VALUES_AT_MASK = 9, 2**17 - 1
_PAGE_VERSION_SHIFT = 26


class Cell(NamedTuple):
    """A table's record, as found in one version of one page."""

    page_version: int
    #: The offsets in the page of the record's type codes, and of its values.
    types_at: int
    values_at: int
    #: True if its page lists it. Otherwise it was deleted or moved, or its page is damaged.
    listed: bool
    #: True if something else may have overwritten its last few bytes.
    uncertain_end: bool
    header: Header
    #: The bytes of the values that lie in this page.
    bytes_on_page: bytes
    #: The number of the first overflow page, or 0.
    overflow: int

    @property
    def fits_in_page(self) -> bool:
        return len(self.bytes_on_page) == self.header.values_size

    @property
    def first_value(self) -> bytes:
        """The bytes of the first column, which is usually the row's id."""
        return self.bytes_on_page[: self.header.bounds[1]]

    @property
    def address(self) -> int:
        """One integer from which `at_address` reads this cell again."""
        return (
            (self.page_version << _PAGE_VERSION_SHIFT)
            | (self.values_at << _VALUES_AT_SHIFT)
            | ((self.values_at - self.types_at) << _TYPES_LENGTH_SHIFT)
            | (_LISTED_FLAG if self.listed else 0)
            | (_UNCERTAIN_END_FLAG if self.uncertain_end else 0)
        )


class CarvingPattern(NamedTuple):
    """How to recognise a record that no page lists. Its first column must be short text."""

    #: Matches inside the first column, `lead` bytes after that column's start.
    anchor: re.Pattern[bytes]
    lead: int
    #: The sizes that the first column can have.
    key_sizes: range
    #: How many blob columns the record can have.
    most_blobs: int
    #: The final check. It gets a candidate's header, and the values that lie in the page.
    fits: Callable[[Header, bytes], object]


def page_version_of(address: int) -> int:
    """Return the page version that holds the cell at an address."""
    return address >> _PAGE_VERSION_SHIFT


def at_address(address: int, data: bytes) -> Cell | None:
    """Read a cell again, or return None if it is gone.

    `data` is the content of `page_version_of(address)`.
    """
    values_at = (address >> _VALUES_AT_SHIFT) & _VALUES_AT_MASK
    types_at = values_at - ((address >> _TYPES_LENGTH_SHIFT) & _TYPES_LENGTH_MASK)
    header = rows.parse_header(data[types_at:values_at])
    if header is None:
        return None
    return _read_cell(
        page_version_of(address),
        data,
        types_at,
        values_at,
        header,
        listed=bool(address & _LISTED_FLAG),
        uncertain_end=bool(address & _UNCERTAIN_END_FLAG),
    )


def on_page(
    image: Image, page_version: int, sought: CarvingPattern | None = None
) -> tuple[list[Cell], bool]:
    """Return the table records in a page of any kind, and whether it is an intact table leaf.

    With `sought`, also carve records from its free space, or from all of a damaged page.
    """
    data = image.read(page_version)
    parsed = page.parse(data, image.number(page_version))
    entire_page = [(0, len(data))]
    spans_to_carve = parsed.free_spans if parsed else entire_page
    cells = []
    is_intact = False
    if parsed and parsed.kind == page.TABLE_LEAF:
        listed, is_intact = page.listed_cells(data, parsed)
        for types_at, values_at, end, header in listed:
            if header:
                uncertain = not is_intact and _ends_just_inside_sector(end)
                cell = _read_cell(
                    page_version,
                    data,
                    types_at,
                    values_at,
                    header,
                    listed=True,
                    uncertain_end=uncertain,
                )
                cells.append(cell)
        if not is_intact:
            spans_to_carve = entire_page
    if sought:
        listed_offsets = {cell.values_at for cell in cells}
        for start, stop in spans_to_carve:
            if sought.anchor.search(data, start, stop):
                carved = _carve(page_version, data, start, stop, sought)
                cells += [cell for cell in carved if cell.values_at not in listed_offsets]
    return cells, is_intact


def index_rows(image: Image, page_version: int) -> Iterator[tuple[Header, bytes]]:
    """Yield the header and values of each record in an index page, unless it overflows.

    A table without rowids is stored in index pages too.
    """
    data = image.read(page_version)
    parsed = page.parse(data, image.number(page_version))
    if parsed is None or parsed.kind not in (page.INDEX_LEAF, page.INDEX_INTERIOR):
        return
    listed, is_intact = page.listed_cells(data, parsed)
    for _, values_at, end, header in listed:
        if (
            header is None
            or page.record_size_on_page(header.size, len(data), index=True) < header.size
        ):
            continue
        if is_intact or not _ends_just_inside_sector(end):
            yield header, data[values_at:end]


def _read_cell(
    page_version: int,
    data: bytes,
    types_at: int,
    values_at: int,
    header: Header,
    *,
    listed: bool,
    uncertain_end: bool,
) -> Cell:
    record_size_on_page = page.record_size_on_page(header.size, len(data))
    record_at = types_at - 1  # The header's size takes one byte.
    end = record_at + record_size_on_page
    overflows = record_size_on_page < header.size and end + PAGE_NUMBER_BYTES <= len(data)
    overflow = page.uint32_at(data, end) if overflows else 0
    bytes_on_page = data[values_at:end]
    # This runs several times for each row, and keywords would slow it down.
    return Cell(
        page_version, types_at, values_at, listed, uncertain_end, header, bytes_on_page, overflow
    )


def _ends_just_inside_sector(end: int) -> bool:
    """Return whether damage to a cell's last sector could have hit only its trailing numbers."""
    return 0 < end % _SECTOR_BYTES <= _UNCHECKED_TAIL_BYTES


def _carve(
    page_version: int, data: bytes, start: int, stop: int, sought: CarvingPattern
) -> Iterator[Cell]:
    """Yield the records that match `sought` in a span of a page, from the last to the first.

    Deleting a cell overwrites its first four bytes, which hold its size. So this finds the first
    value, reads the type codes backwards from there, and computes the size from them.
    """
    next_cell_at = stop
    for match in reversed(list(sought.anchor.finditer(data, start, stop))):
        values_at = match.start() - sought.lead
        candidates = rows.headers_ending_at(data, values_at, sought.key_sizes, sought.most_blobs)
        for types_at, header in candidates:
            cell = _read_cell(
                page_version, data, types_at, values_at, header, listed=False, uncertain_end=False
            )
            if sought.fits(header, cell.bytes_on_page):
                yield cell._replace(uncertain_end=_has_uncertain_end(cell, data, next_cell_at))
                next_cell_at = _cell_start(data, types_at, header)
                break


def _has_uncertain_end(cell: Cell, data: bytes, next_cell_at: int) -> bool:
    """Return whether a carved cell's last bytes may belong to something else."""
    end = cell.values_at + len(cell.bytes_on_page)
    if not cell.fits_in_page:
        end += PAGE_NUMBER_BYTES
    if end > next_cell_at:  # SQLite puts a new cell at the end of a free block.
        return True
    ends_cleanly = end == next_cell_at or data[end : end + 1] == b"\0"
    return _ends_just_inside_sector(end) and not ends_cleanly


def _cell_start(data: bytes, types_at: int, header: Header) -> int:
    """Return a carved cell's offset: that of its size, or of the freeblock header over it."""
    earliest = max(types_at - _MAX_PREFIX_BYTES, 0)
    for offset in range(types_at - _MIN_PREFIX_BYTES, earliest - 1, -1):
        padded = data[offset : offset + rows.MAX_VARINT_BYTES].ljust(rows.MAX_VARINT_BYTES)
        size, _ = rows.varint(padded, 0)
        if size == header.size:
            return offset
    return types_at - page.FREEBLOCK_HEADER_BYTES


class _BrokenChainError(Exception):
    """An overflow chain loops, leads out of the file, or does not match its record's size."""


class OverflowChains:
    """Follows overflow chains.

    The total number of steps is limited to a multiple of the file's pages. Otherwise many cells
    that point to one long chain would take quadratic time.
    """

    def __init__(self, image: Image) -> None:
        self._image = image
        self._steps_left = 32 * len(image.page_versions) + 10_000

    def values(self, cell: Cell) -> bytes | None:
        """Return all the bytes of a cell's values, or None if its chain is broken."""
        if cell.fits_in_page:
            return cell.bytes_on_page
        try:
            chunks = [chunk for _, chunk in self._follow(cell)]
        except _BrokenChainError:
            return None
        return b"".join([cell.bytes_on_page, *chunks])

    def last_page_version(self, cell: Cell) -> int | None:
        """Return the last page version in a cell's chain, or None if the chain is broken.

        Two chains that share any page also share their last page.
        """
        last = None
        try:
            for page_version, _ in self._follow(cell):
                last = page_version
        except _BrokenChainError:
            return None
        return last

    def _follow(self, cell: Cell) -> Iterator[tuple[int, bytes]]:
        """Yield the version and content of each overflow page. Raise if the chain is broken."""
        image = self._image
        number = cell.overflow
        view = image.view_from(cell.page_version)
        seen = set()
        missing = cell.header.values_size - len(cell.bytes_on_page)
        if missing > len(image.page_versions) * image.usable_size:
            raise _BrokenChainError
        while missing > 0:
            page_version = image.page_version(number, view)
            self._steps_left -= 1
            if not page_version or number == 1 or number in seen or self._steps_left < 0:
                raise _BrokenChainError
            if page_version <= image.pages and not image.is_committed_frame(cell.page_version):
                # The file is newer than these old frames, so its pages never lead back to them.
                view = FILE_ALONE
            seen.add(number)
            data = image.read(page_version)
            number = page.uint32_at(data, 0)
            chunk = data[PAGE_NUMBER_BYTES : PAGE_NUMBER_BYTES + missing]
            missing -= len(chunk)
            yield page_version, chunk
        if number:  # The chain is longer than the record.
            raise _BrokenChainError

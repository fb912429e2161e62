"""Records where they lie, listed by their page or not, and their overflow chains."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.sqlite_pages import page, rows
from opencode_introspect.sqlite_pages.image import FILE_ALONE, Image
from opencode_introspect.sqlite_pages.rows import Header

_SECTOR_BYTES = 512
# Numbers at the end of a record can be overwritten and still look right. This many bytes of them.
_UNCHECKED_BYTES = 48
_MOST_BYTES_BEFORE_TYPES = 9


class Cell(NamedTuple):
    place: int
    types_at: int
    values_at: int
    #: Its page lists it. Any other was deleted, or moved, or its page is damaged.
    listed: bool
    #: Something else may have been written over its last few bytes.
    frayed: bool
    header: Header
    #: The values that lie in the page.
    local: bytes
    #: The page that holds the next of them, or 0.
    overflow: int

    @property
    def is_whole(self) -> bool:
        return len(self.local) == self.header.bounds[-1]

    @property
    def address(self) -> int:
        """A number of at most 63 bits from which `at_address` finds it again."""
        place = (self.place << 17 | self.values_at) << 7 | self.values_at - self.types_at
        return place << 2 | self.listed << 1 | self.frayed


class Sought(NamedTuple):
    """How to tell a record that no page lists."""

    #: Matches inside the record's first column, `lead` bytes from its start.
    anchor: re.Pattern[bytes]
    lead: int
    key_sizes: range
    most_blobs: int
    fits: Callable[[Header, bytes], object]


def _cell(
    place: int, data: bytes, types_at: int, at: int, header: Header, listed: bool, frayed: bool
) -> Cell:
    kept = page.local_size(header.size, len(data))
    end = types_at - 1 + kept
    overflows = kept < header.size and end + page.POINTER_BYTES <= len(data)
    overflow = page.number_at(data, end) if overflows else 0
    return Cell(place, types_at, at, listed, frayed, header, data[at:end], overflow)


def _end(cell: Cell) -> int:
    return cell.values_at + len(cell.local) + page.POINTER_BYTES * (not cell.is_whole)


def at_address(address: int, data: bytes) -> Cell | None:
    """`data` is the page at `place_of(address)`."""
    values_at = address >> 9 & 0x1FFFF
    types_at = values_at - (address >> 2 & 0x7F)
    header = rows.header_of(data[types_at:values_at])
    flags = bool(address & 2), bool(address & 1)
    return header and _cell(place_of(address), data, types_at, values_at, header, *flags)


def place_of(address: int) -> int:
    return address >> 26


def on_page(image: Image, place: int, sought: Sought | None) -> tuple[list[Cell], bool]:
    """The table rows in a page of any kind, and whether it is a sound leaf of a table."""
    data = image.read(place)
    parsed = page.parse(data, image.number(place))
    found, sound, spans = [], False, parsed.free if parsed else [(0, len(data))]
    if parsed and parsed.kind == page.TABLE_LEAF:
        listed, sound = page.listed_cells(data, parsed)
        for _, types_at, at, end, header in listed:
            if header:
                frayed = not sound and _ends_near_sector(end)
                found.append(_cell(place, data, types_at, at, header, True, frayed))
        spans = spans if sound else [(0, len(data))]
    if sought:
        taken = {cell.values_at for cell in found}
        for start, stop in spans:
            if sought.anchor.search(data, start, stop):
                carved = _carve(place, data, start, stop, sought)
                found += [cell for cell in carved if cell.values_at not in taken]
    return found, sound


def _ends_near_sector(end: int) -> bool:
    return 0 < end % _SECTOR_BYTES <= _UNCHECKED_BYTES


def _carve(place: int, data: bytes, start: int, stop: int, sought: Sought) -> Iterator[Cell]:
    """Freeing a cell overwrites its first 4 bytes, but its types tell all that those did."""
    limit = stop
    for match in reversed(list(sought.anchor.finditer(data, start, stop))):
        at = match.start() - sought.lead
        for types_at, header in rows.headers_ending_at(
            data, at, sought.key_sizes, sought.most_blobs
        ):
            cell = _cell(place, data, types_at, at, header, False, False)
            if sought.fits(header, cell.local):
                # A new cell takes the end of a free block, so a sound head can have a foreign tail.
                end, previous = _end(cell), limit
                limit = _start(data, types_at, header)
                abuts = end == previous or data[end : end + 1] == b"\0"
                yield cell._replace(frayed=end > previous or (_ends_near_sector(end) and not abuts))
                break


def _start(data: bytes, types_at: int, header: Header) -> int:
    """Where a cell starts: at its size if that is still there, or else at a freeblock's header."""
    for at in range(types_at - 3, max(types_at - _MOST_BYTES_BEFORE_TYPES, 0) - 1, -1):
        if rows.varint(data[at : at + 9].ljust(9), 0)[0] == header.size:
            return at
    return types_at - 4


def index_rows(image: Image, place: int) -> Iterator[tuple[Header, bytes]]:
    """The short rows in a sound page of an index, or of a table without rowids."""
    data = image.read(place)
    parsed = page.parse(data, image.number(place))
    if parsed and parsed.kind in (page.INDEX_LEAF, page.INDEX_INTERIOR):
        listed, sound = page.listed_cells(data, parsed)
        for _, _, at, end, header in listed:
            whole = header and page.local_size(header.size, len(data), index=True) == header.size
            if header and whole and (sound or not _ends_near_sector(end)):
                yield header, data[at:end]


class Chains:
    """Follows overflow chains, for no more steps in all than a few times the file's size.

    Without that limit, many cells that point at one long chain would take quadratic time.
    """

    def __init__(self, image: Image) -> None:
        self.image = image
        self.steps_left = 32 * len(image.places) + 10_000

    def follow(self, cell: Cell) -> Iterator[tuple[int, bytes]]:
        """Each page's place and bytes. Raises `BrokenChainError` unless the chain fits exactly."""
        image, number, seen = self.image, cell.overflow, set()
        view = image.view_from(cell.place)
        missing = cell.header.bounds[-1] - len(cell.local)
        if missing > len(image.places) * image.usable:
            raise BrokenChainError
        while missing > 0:
            place = image.place(number, view)
            self.steps_left -= 1
            if not place or number == 1 or number in seen or self.steps_left < 0:
                raise BrokenChainError
            if place <= image.pages and not image.is_committed_frame(cell.place):
                view = FILE_ALONE  # The file is newer than these frames, so it never leads back.
            seen.add(number)
            data = image.read(place)
            number, piece = page.number_at(data, 0), data[4 : 4 + missing]
            missing -= len(piece)
            yield place, piece
        if number:
            raise BrokenChainError

    def last_place(self, cell: Cell) -> int | None:
        """Where a cell's chain ends. Two chains that share any page share this one."""
        last = None
        try:
            for last, _ in self.follow(cell):  # noqa: B007
                pass
        except BrokenChainError:
            return None
        return last

    def values(self, cell: Cell) -> bytes | None:
        """All the bytes of a cell's values, or None if its chain is broken."""
        if cell.is_whole:
            return cell.local
        try:
            return b"".join([cell.local, *(piece for _, piece in self.follow(cell))])
        except BrokenChainError:
            return None


class BrokenChainError(Exception):
    pass

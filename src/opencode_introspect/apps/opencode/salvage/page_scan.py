"""Find OpenCode's rows in all the pages of a database, and read them by session."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache

from opencode_introspect.apps.opencode.salvage import row_shapes
from opencode_introspect.apps.opencode.salvage.column_orders import CONVERSATION, LAYOUTS, SESSIONS
from opencode_introspect.apps.opencode.salvage.newest_rows import Versions, last_written
from opencode_introspect.apps.opencode.salvage.reuse import Sighting, Writes
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.apps.opencode.salvage.row_shapes import Recogniser, SalvagedRow, Shape
from opencode_introspect.apps.opencode.salvage.splices import is_dated, is_spliced, prompt_time
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.model.records import MAX_RECORD_BYTES
from opencode_introspect.sqlite_pages import cells, rows, trees
from opencode_introspect.sqlite_pages.cells import Cell, Chains, Sought
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.reachability import Hold, Reachability
from opencode_introspect.support.reporter import Reporter

_PLACES_PER_REPORT = 512
_MOST_REMEMBERED = 300_000


class Finder:
    """Finds the cells in a page, and says which are OpenCode's."""

    def __init__(self, image: Image, schema: Iterable[trees.SchemaTable]) -> None:
        self.image = image
        known = {table.sql: table for table in schema if table.name in LAYOUTS}
        self._recogniser = Recogniser((table.name, table.columns()) for table in known.values())
        self._sought = Sought(
            row_shapes.ANCHOR, row_shapes.ANCHOR_LEAD, row_shapes.ID_SIZES, 0, self.shape
        )

    def shape(self, header: rows.Header, head: bytes) -> tuple[Shape, bytes] | None:
        return self._recogniser.shape(header.signature, header.bounds, head)

    def on_page(self, place: int) -> tuple[list[Cell], bool]:
        return cells.on_page(self.image, place, self._sought)


class PageScan:
    """One pass over the pages, after which any session can be read."""

    def __init__(self, image: Image, ledger: RowLocations, reporter: Reporter) -> None:
        self.image, self.ledger = image, ledger
        self.reach = Reachability(image, CONVERSATION)
        self._finder = Finder(image, self.reach.tables)
        self._chains = Chains(image)
        self._page = lru_cache(maxsize=4)(image.read)
        self._list_all(reporter)
        self._writes = Writes(
            [o for o in ledger.owners() if o != row_shapes.SHARED], self._sightings
        )
        #: The cells whose overflow pages belong, or may belong, to another.
        self._ousted = {address for rivals in ledger.contests() for address in self._losers(rivals)}

    def _list_all(self, reporter: Reporter) -> None:
        image, ledger, finder = self.image, self.ledger, self._finder
        seen: set[int] = set()
        for place in image.places:
            if place % _PLACES_PER_REPORT == 0:
                reporter.progress("Reading pages", place, len(image.places))
            found, sound = finder.on_page(place)
            self.reach.note(place, sound_leaf=sound)
            for cell in found:
                if place > image.pages and self._is_repeat(cell, seen):
                    continue
                # The rows of other tables claim their pages too, so that no credential can pass
                # for the end of a part.
                if cell.overflow and (last := self._chains.last_place(cell)):
                    ledger.claim(last, cell.address)
                if known := finder.shape(cell.header, cell.local):
                    ledger.add(known[1], cell.address)
        ledger.finish()

    def _is_repeat(self, cell: Cell, seen: set[int]) -> bool:
        """A WAL holds a page once for each commit that touched it, and so the same rows."""
        if len(seen) > _MOST_REMEMBERED:
            seen.clear()
        first = (
            self.image.place(cell.overflow, self.image.view_from(cell.place))
            if cell.overflow
            else 0
        )
        mark = hash((cell.local, first, cell.frayed, self.reach.hold(cell)))
        is_repeat = mark in seen
        seen.add(mark)
        return is_repeat

    def _cell(self, address: int) -> Cell | None:
        return cells.at_address(address, self._page(cells.place_of(address)))

    def _losers(self, addresses: list[int]) -> Iterator[int]:
        """Only one row wrote a page last. If that could be either of two, both lose."""
        rivals = [cell for cell in map(self._cell, addresses) if cell]
        if len({cell.local for cell in rivals}) < 2:
            return  # Copies of one cell.
        firm = [cell for cell in rivals if self.reach.hold(cell)]
        likely = {cell.local: cell for cell in firm or rivals}
        if len(likely) > 1:
            likely = {head: cell for head, cell in likely.items() if self._could_own(cell)}
        yield from (cell.address for cell in rivals if likely.keys() != {cell.local})

    def _could_own(self, cell: Cell) -> bool:
        if (known := self._finder.shape(cell.header, cell.local)) is None:
            return True
        row = self._parsed(cell, known[0])
        return row is not None and not is_spliced(row, contested=True)

    def _parsed(self, cell: Cell, shape: Shape) -> SalvagedRow | None:
        data = self._chains.values(cell) if cell.header.size <= MAX_RECORD_BYTES else None
        if data is None:
            return None
        values = rows.values_of(cell.header, data)
        del data  # It may be huge.
        return shape.row(values, frayed=cell.frayed)

    def _proven(self, cell: Cell, shape: Shape, hold: Hold) -> SalvagedRow | None:
        if cell.is_whole:
            return self._parsed(cell, shape)
        row = None if cell.address in self._ousted else self._parsed(cell, shape)
        is_sure = hold and not self.image.has_stale_wal
        return row if row and (is_sure or not is_spliced(row, contested=False)) else None

    def row(self, address: int) -> SalvagedRow | None:
        """The row at an address, if it is proven whole."""
        cell = self._cell(address)
        known = cell and self._finder.shape(cell.header, cell.local)
        return self._proven(cell, known[0], self.reach.hold(cell)) if cell and known else None

    def _cells_of(self, owner: bytes) -> Iterator[tuple[Cell, Shape]]:
        for address in self.ledger.addresses(owner):
            cell = self._cell(address)
            known = cell and self._finder.shape(cell.header, cell.local)
            if cell and known and known[1] == owner:
                yield cell, known[0]

    def _sightings(self, owner: bytes) -> Iterator[Sighting]:
        for cell, shape in self._cells_of(owner):
            if columns := shape.columns(rows.values_of(cell.header, cell.local)):
                prompted = prompt_time(columns, cell.local)
                yield Sighting(shape.table, last_written(columns), prompted, self.reach.hold(cell))

    def versions(self, owner: bytes, is_settled: Callable[[str, bytes, bytes], bool]) -> Versions:
        """The rows of a session, but for those that `is_settled` by table, key and first bytes."""
        found = Versions()
        # The freed rows whose end has no time that shows it to be theirs.
        undated: list[tuple[Cell, Shape, Json]] = []
        # For each row that overflows, when its last whole and its last broken version were written.
        whole: dict[bytes, int] = {}
        broken: dict[bytes, int] = {}
        has_listed_head = False
        for cell, shape in self._cells_of(owner):
            header, head = cell.header, cell.local
            has_listed_head |= shape.table in SESSIONS and cell.listed
            if is_settled(shape.table, key := head[: header.bounds[1]], head):
                continue
            hold = self.reach.hold(cell)
            row = self._proven(cell, shape, hold)
            columns = row.columns if row else shape.columns(rows.values_of(header, head))
            if columns and (row or cell.overflow):
                last = whole if row else broken
                last[key] = max(last_written(columns), last.get(key, 0))
            is_freed = bool(cell.overflow) and self._may_be_freed(cell, hold)
            if row and is_freed and not is_dated(row):
                undated.append((cell, shape, row.columns))
            elif row:
                found.add(row, hold, cell.address)
            elif columns:
                start = _body_start(cell, shape) if is_freed else b""
                found.add_torn(shape.table, columns, head, hold, start)

        # Once some pages of a session were reused, a chain that merely fits proves nothing.
        saw_reuse = any(written > whole.get(key, -1) for key, written in broken.items())
        for cell, shape, columns in undated:
            # Such a row was in use until its whole table was freed, and nothing came after that.
            fell_with_table = (
                cell.listed and has_listed_head and self._writes.is_all_freed(shape.table)
            )
            is_proven = not saw_reuse and (
                fell_with_table or not self._writes.may_have_reused(owner, last_written(columns))
            )
            if is_proven and (row := self._parsed(cell, shape)):
                found.add(row, Hold.LOOSE, cell.address)
            else:
                start = _body_start(cell, shape)
                found.add_torn(shape.table, columns, cell.local, Hold.LOOSE, start)
        return found

    def _may_be_freed(self, cell: Cell, hold: Hold) -> bool:
        """In a damaged table, a page that nothing reaches or frees has lost its parent."""
        if hold != Hold.LOOSE:
            return False
        return self.reach.is_intact or not cell.listed or cell.place in self._free_places

    @cached_property
    def _free_places(self) -> set[int]:
        return set(self.image.free_places(len(self.image.places)))


def _body_start(cell: Cell, shape: Shape) -> bytes:
    """As much of a row's body as lies in its own page."""
    if shape.body is None:
        return b""
    column = shape.names.index(shape.body)
    return cell.local[slice(*cell.header.bounds[column : column + 2])]

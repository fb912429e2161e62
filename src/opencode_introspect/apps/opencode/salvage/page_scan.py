"""Find OpenCode's rows in all pages of a database, and then read them one session at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION_TABLES,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.salvage.page_reuse import (
    RowStart,
    WriteHistory,
    has_dated_end,
    is_spliced,
)
from opencode_introspect.apps.opencode.salvage.row_finder import NO_SESSION, RowFinder
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow, Shape, last_written
from opencode_introspect.apps.opencode.salvage.row_versions import RowVersions
from opencode_introspect.model.records import MAX_RECORD_BYTES
from opencode_introspect.sqlite_pages import cells, rows
from opencode_introspect.sqlite_pages.cells import Cell, OverflowChains
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.reachability import Liveness, Reachability
from opencode_introspect.support.json_values import Json
from opencode_introspect.support.reporter import Reporter

_PAGES_PER_PROGRESS_REPORT = 512
_MAX_REMEMBERED_CELLS = 300_000


class PageScan:
    """Scans all pages once, when it is created. After that, any session's rows can be read."""

    def __init__(self, image: Image, locations: RowLocations, reporter: Reporter) -> None:
        self._image = image
        self._locations = locations
        self.reachability = Reachability(image, CONVERSATION_TABLES)
        self._finder = RowFinder(image, self.reachability.tables)
        self._chains = OverflowChains(image)
        self._read_page = lru_cache(maxsize=4)(image.read)
        self._scan_pages(reporter)
        #: The sessions of which any row was found. Their ids sort with the newest first.
        self.session_ids = [owner for owner in locations.owners() if owner != NO_SESSION]
        self._writes = WriteHistory(self.session_ids, self._row_starts)
        # The addresses of the cells whose overflow pages belong, or may belong, to another cell.
        self._disowned: set[int] = set()
        for addresses in locations.cells_sharing_pages():
            self._disowned.update(self._non_owners(addresses))

    def versions(
        self, owner: bytes, skip: Callable[[str, Cell], bool] | None = None
    ) -> RowVersions:
        """Read the rows of one session, or of `NO_SESSION`.

        `skip` gets each row's table and cell, and returns True if the row need not be read.
        """
        versions = RowVersions()
        # Deleted rows that look complete, but whose end has no time to show that it is theirs.
        undated: list[tuple[Cell, Shape, Json]] = []
        # For each key, the write time of its last version that is complete or has a broken chain.
        last_complete: dict[bytes, int] = {}
        last_broken: dict[bytes, int] = {}
        session_row_is_listed = False
        for cell, shape in self._cells_of(owner):
            if shape.table in SESSION_TABLES and cell.listed:
                session_row_is_listed = True
            if skip and skip(shape.table, cell):
                continue
            liveness = self.reachability.liveness(cell)
            row = self._verified_row(cell, shape, liveness)
            columns = row.columns if row else shape.columns_on_page(cell)
            if not columns:
                continue
            if row or cell.overflow:
                times = last_complete if row else last_broken
                key = cell.first_value
                times[key] = max(last_written(columns), times.get(key, 0))
            chain_was_freed = bool(cell.overflow) and self._may_be_deleted(cell, liveness)
            if row is None:
                body_start = _body_start(cell, shape) if chain_was_freed else b""
                versions.add_partial(shape.table, columns, cell.bytes_on_page, liveness, body_start)
            elif chain_was_freed and not has_dated_end(row):
                undated.append((cell, shape, columns))
            else:
                versions.add(row, liveness, cell.address)

        # If any row of this session lost its pages, a chain of the right length proves nothing.
        saw_reuse = any(time > last_complete.get(key, -1) for key, time in last_broken.items())
        for cell, shape, columns in undated:
            # Such a row was in use until its entire table was freed, and nothing was written later.
            freed_with_table = (
                cell.listed
                and session_row_is_listed
                and self._writes.has_no_reachable_rows(shape.table)
            )
            is_trusted = not saw_reuse and (
                freed_with_table or not self._writes.may_have_reused(owner, last_written(columns))
            )
            if is_trusted and (row := self._parse_row(cell, shape)):
                versions.add(row, Liveness.UNREACHABLE, cell.address)
            else:
                body_start = _body_start(cell, shape)
                versions.add_partial(
                    shape.table, columns, cell.bytes_on_page, Liveness.UNREACHABLE, body_start
                )
        return versions

    def row(self, address: int) -> SalvagedRow | None:
        """Return the row at an address, or None if it is invalid or its end is another row's."""
        cell = self._cell(address)
        if cell is None:
            return None
        recognised = self._finder.recognise(cell.header, cell.bytes_on_page)
        if recognised is None:
            return None
        shape, _ = recognised
        return self._verified_row(cell, shape, self.reachability.liveness(cell))

    def _scan_pages(self, reporter: Reporter) -> None:
        """Record where each row is, and where each overflow chain ends."""
        image, locations, finder = self._image, self._locations, self._finder
        seen_in_wal: set[int] = set()
        for page_version in image.page_versions:
            if page_version % _PAGES_PER_PROGRESS_REPORT == 0:
                reporter.progress("Reading pages", page_version, len(image.page_versions))
            page_cells, is_intact_leaf = finder.on_page(page_version)
            self.reachability.note_page(page_version, is_intact_leaf=is_intact_leaf)
            is_in_wal = page_version > image.pages
            for cell in page_cells:
                if is_in_wal and self._is_duplicate(cell, seen_in_wal):
                    continue
                # The chains of all other tables count too. Otherwise the end of a credential could
                # be taken for the end of a part.
                if cell.overflow and (last_page_version := self._chains.last_page_version(cell)):
                    locations.add_chain_end(last_page_version, cell.address)
                if recognised := finder.recognise(cell.header, cell.bytes_on_page):
                    _, owner = recognised
                    locations.add(owner, cell.address)
        locations.finish()

    def _is_duplicate(self, cell: Cell, seen: set[int]) -> bool:
        """Return whether an equal cell is in `seen`, and add this one.

        A WAL has a page once for each commit that changed it, so most of its rows repeat.
        """
        if len(seen) > _MAX_REMEMBERED_CELLS:
            seen.clear()
        chain_start = 0
        if cell.overflow:
            chain_start = self._image.page_version(
                cell.overflow, self._image.view_from(cell.page_version)
            )
        liveness = self.reachability.liveness(cell)
        cell_hash = hash((cell.bytes_on_page, chain_start, cell.uncertain_end, liveness))
        is_duplicate = cell_hash in seen
        seen.add(cell_hash)
        return is_duplicate

    def _non_owners(self, addresses: list[int]) -> list[int]:
        """Return the cells that do not own the overflow pages which all these cells share.

        The owner is the row that wrote them last. If that is unclear, no row owns them.
        """
        rivals = [cell for cell in map(self._cell, addresses) if cell]
        if len({cell.bytes_on_page for cell in rivals}) < 2:
            return []  # They are copies of one cell.
        reachable = [
            cell for cell in rivals if self.reachability.liveness(cell) != Liveness.UNREACHABLE
        ]
        candidates = {cell.bytes_on_page: cell for cell in reachable or rivals}
        if len(candidates) > 1:
            candidates = {
                bytes_on_page: cell
                for bytes_on_page, cell in candidates.items()
                if self._could_own_chain(cell)
            }
        owner = next(iter(candidates)) if len(candidates) == 1 else None
        return [cell.address for cell in rivals if cell.bytes_on_page != owner]

    def _could_own_chain(self, cell: Cell) -> bool:
        recognised = self._finder.recognise(cell.header, cell.bytes_on_page)
        if recognised is None:
            return True  # A row of an unknown table cannot be checked.
        shape, _ = recognised
        row = self._parse_row(cell, shape)
        return row is not None and not is_spliced(row, strict=True)

    def _parse_row(self, cell: Cell, shape: Shape) -> SalvagedRow | None:
        """Read a row with its overflow pages, without asking whether they are still its own."""
        if cell.header.size > MAX_RECORD_BYTES:
            return None
        data = self._chains.values(cell)
        if data is None:
            return None
        values = rows.values_of(cell.header, data)
        del data  # It can be huge, and `values` has a copy.
        return shape.row(values, uncertain_end=cell.uncertain_end)

    def _verified_row(self, cell: Cell, shape: Shape, liveness: Liveness) -> SalvagedRow | None:
        """Read a row, unless there is evidence that its overflow pages are another row's."""
        if cell.fits_in_page:
            return self._parse_row(cell, shape)
        if cell.address in self._disowned:
            return None
        row = self._parse_row(cell, shape)
        may_be_reused = liveness == Liveness.UNREACHABLE or self._image.has_stale_wal
        if row and may_be_reused and is_spliced(row, strict=False):
            return None
        return row

    def _cell(self, address: int) -> Cell | None:
        return cells.at_address(address, self._read_page(cells.page_version_of(address)))

    def _cells_of(self, owner: bytes) -> Iterator[tuple[Cell, Shape]]:
        for address in self._locations.addresses(owner):
            cell = self._cell(address)
            if cell and (recognised := self._finder.recognise(cell.header, cell.bytes_on_page)):
                shape, current_owner = recognised
                if current_owner == owner:  # The file may have changed since the scan.
                    yield cell, shape

    def _row_starts(self, owner: bytes) -> Iterator[RowStart]:
        for cell, shape in self._cells_of(owner):
            if columns := shape.columns_on_page(cell):
                yield RowStart(
                    shape.table, columns, cell.bytes_on_page, self.reachability.liveness(cell)
                )

    def _may_be_deleted(self, cell: Cell, liveness: Liveness) -> bool:
        """Return whether a row may have been deleted, so that its overflow pages were freed.

        In a damaged table, an unreachable page that is not on the freelist just lost its parent.
        """
        if liveness != Liveness.UNREACHABLE:
            return False
        return (
            self.reachability.is_intact or not cell.listed or cell.page_version in self._free_pages
        )

    @cached_property
    def _free_pages(self) -> set[int]:
        return set(self._image.free_pages(sample_size=len(self._image.page_versions)))


def _body_start(cell: Cell, shape: Shape) -> bytes:
    """Return the part of a row's body that lies in the row's own page."""
    if shape.body_name is None:
        return b""
    column = shape.names.index(shape.body_name)
    return cell.bytes_on_page[slice(*cell.header.bounds[column : column + 2])]

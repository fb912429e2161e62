"""Read all that can be trusted in an archive file, from its pages and without SQLite.

A pack or an inventory proves itself by its own checksum, and names its session inside. A row of a
small table is trusted if its page matches its checksum, or if both copies of the row agree.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from opencode_introspect.archive import format1, inventory, packs, schema
from opencode_introspect.archive.format1 import Rows
from opencode_introspect.archive.inventory import Inventory
from opencode_introspect.archive.machines import Machine
from opencode_introspect.archive.store import Origin, Stamps
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.sqlite_pages import cells, rows
from opencode_introspect.sqlite_pages.cells import CarvingPattern, Cell, OverflowChains
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles
from opencode_introspect.support import compression, jsonio, page_checksums

_PACK_TYPES = "ttiiibb"
_INVENTORY_TYPES = "ttiib"
_LOOSE_PACKS = CarvingPattern(
    anchor=re.compile(rb"packs"),
    lead=0,
    key_sizes=range(5, 6),
    most_blobs=2,
    fits=lambda header, _: header.column_types == _PACK_TYPES,
)
_UNREADABLE = (compression.DamagedError, ValueError, KeyError, TypeError)


class IntactPack(NamedTuple):
    """A pack from the damaged file that passed its checksum."""

    session_id: str
    number: int
    token: int
    #: None if they are damaged.
    stamps: Stamps | None
    #: In the current format.
    data: bytes
    records: list[Record]
    origins: dict[str, Origin]


class Remains:
    """What survives of an archive of any format."""

    def __init__(self, image: Image, machine: Machine) -> None:
        """`machine` is whose archive it is, in case the file does not say."""
        self._image, self._chains, self.machine = image, OverflowChains(image), machine
        #: The rows of the small tables, with the columns of the current format.
        self.rows: Rows = defaultdict(list)
        #: The groups that each session is known to have had, by pack.
        self.inventories: defaultdict[str, dict[int, Inventory]] = defaultdict(dict)
        #: The numbers of the packs that each session is known to have had. Only format 1 needs it.
        self.pack_numbers: defaultdict[str, set[int]] = defaultdict(set)
        self.live_source = ""
        #: How many sessions the archive had, if that is known.
        self.session_count: int | None = None
        #: Format 1 has no count, but its list of sessions may be intact.
        self.lists_every_session = False
        self._pack_cells: list[tuple[Any, ...]] = []
        self.is_format_1 = not self._read_current_format()
        if self.is_format_1:
            self._read_format_1()

    def _read_current_format(self) -> bool:
        """Collect the rows and packs of the current format. Returns False for another format."""
        image = self._image
        if image.usable_size == image.page_size:  # No room for checksums.
            return False
        sightings: Counter[tuple[Any, ...]] = Counter()
        for page_version in image.page_versions:
            for cell in cells.on_page(image, page_version, _LOOSE_PACKS)[0]:
                if cell.header.column_types == _PACK_TYPES:
                    self._note_pack(cell)
                elif cell.header.column_types == _INVENTORY_TYPES:
                    self._note_inventory(cell)
            for _, row in self._small_rows(page_version):
                sightings[row] += 2 if self._is_intact(page_version) else 1
        for (*values, table), count in sightings.items():
            is_known = table in schema.SMALL_TABLES
            if count > 1 and is_known and len(values) == len(schema.column_names(table)):
                self.rows[table].append(tuple(values))
        for machine_id, host, live_source, _, session_count in self.rows["state"]:
            self.live_source, self.session_count = live_source, session_count
            name = dict(self.rows["machines"]).get(machine_id, self.machine.name)
            self.machine = Machine(machine_id, name, host)
        return True

    def _is_intact(self, page_version: int) -> bool:
        size = page_checksums.PAGE_BYTES
        return page_checksums.is_intact(
            page_version, self._image.files.read((page_version - 1) * size, size)
        )

    def _read_format_1(self) -> None:
        """Collect the rows and packs of a format 1 file, and convert the rows to this format."""
        old: Rows = defaultdict(list)
        for page_version in self._image.page_versions:
            for cell in cells.on_page(self._image, page_version, format1.LOOSE_PACKS)[0]:
                if cell.header.column_types == format1.PACK_TYPES:
                    self._note_pack(cell)
                elif cell.header.column_types == format1.STATE_TYPES and cell.listed:
                    state = _decoded(rows.values_of(cell.header, cell.bytes_on_page))
                    self.live_source = state[1] if len(state) == 2 else ""
            for types, row in self._small_rows(page_version):
                if types in format1.TABLE_BY_TYPES:
                    old[format1.TABLE_BY_TYPES[types]].append(row)
        for session_id, number, _ in old["pack_index"]:
            self.pack_numbers[session_id].add(number)
        self.rows |= format1.upgraded(old, self.machine.id)
        self.lists_every_session = format1.has_sound_table(self._image, "sessions", "copies")
        with_packs = {session_id for session_id, *_ in self._pack_cells}
        implied = format1.implied_forgotten(self._image, old, with_packs)
        self.rows["forgotten"] += [(session_id, None) for session_id in implied]

    def _small_rows(self, page_version: int) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """Yield the rows in a page of an index or a small table, each with its columns' types."""
        for header, data in cells.index_rows(self._image, page_version):
            if row := _decoded(rows.values_of(header, data)):
                yield header.column_types, row

    def _note_pack(self, cell: Cell) -> None:
        skipped = 1 if cell.header.column_types == _PACK_TYPES else 0  # Format 1 has no tag.
        values = rows.values_of(cell.header, cell.bytes_on_page)[skipped : skipped + 4]
        if len(values) == 4:
            session_id, number, token, size = values
            # A page can keep an old copy of a row. The listed one is newer, or else the larger.
            rank = (not cell.listed, -size)
            name = session_id.decode(errors="replace")
            self._pack_cells.append((name, number, rank, token, cell.address))

    def _note_inventory(self, cell: Cell) -> None:
        with suppress(*_UNREADABLE):
            session_id, number, weights = inventory.decode(self._blobs(cell)[-1])
            self.inventories[session_id][number] = weights

    def _blobs(self, cell: Cell) -> tuple[bytes, bytes]:
        """Read the last two columns of a row. If its other pages are lost, they are cut short."""
        values = self._chains.values(cell) or cell.bytes_on_page
        start, middle, end = cell.header.bounds[-3:]
        return values[start:middle], values[middle:end]

    def packs(self) -> Iterator[IntactPack]:
        """Yield the newest intact version of each pack.

        In format 1, the stamps of a lost pack are added to `inventories`, as they name its
        messages.
        """
        origins = {row[0]: Origin(*row[1:3]) for row in self.rows["sources"]}
        done = set()
        for session_id, number, (is_loose, _), token, address in sorted(self._pack_cells):
            if (session_id, number) in done:
                continue
            cell = cells.at_address(address, self._image.read(cells.page_version_of(address)))
            if cell is None:
                continue
            stamps_data, data = self._blobs(cell)
            stamps = _stamps(stamps_data)
            if pack := self._intact(data, token, stamps, origins):
                if pack[:2] not in done:
                    done.add(pack[:2])
                    yield pack
            elif stamps and not is_loose and self.is_format_1:
                groups = (
                    group
                    for group_stamps in stamps.values()
                    for group in group_stamps
                    if group != HEAD
                )
                self.inventories[session_id][number] = dict.fromkeys(groups, 1)

    def _intact(
        self, data: bytes, token: int, stamps: Stamps | None, known: dict[str, Origin]
    ) -> IntactPack | None:
        """Decode a pack and bring it to the current format, or return None if it is damaged."""
        try:
            listing, records = packs.decode_with_listing(data)
        except _UNREADABLE:
            return None
        session_id, number, runs = listing["session"], listing["pack"], listing["runs"]
        if self.is_format_1:
            origins = {
                source: known.get(source) or format1.origin(source, self.machine.id)
                for source in {run["source"] for run in runs}
            }
            data = packs.encode(session_id, number, records, origins)
        else:
            origins = {run["source"]: Origin(run["app"], run["machine"]) for run in runs}
        return IntactPack(session_id, number, token, stamps, data, records, origins)


def _stamps(data: bytes) -> Stamps | None:
    with suppress(*_UNREADABLE):
        return dict(jsonio.loads(compression.decompress(data)))
    return None


def _decoded(values: list[Any]) -> tuple[Any, ...]:
    """Decode the text in a row. Returns an empty row if any of it is damaged."""
    with suppress(UnicodeDecodeError):
        decoded = tuple(value.decode() if type(value) is bytes else value for value in values)
        if not any("\0" in value for value in decoded if type(value) is str):
            return decoded
    return ()


@contextmanager
def remains_of(path: str, machine: Machine) -> Iterator[Remains]:
    with RawFiles(path, copy_wal=False) as files:
        jsonio.expect(files.size() * 4)
        yield Remains(Image(files), machine)

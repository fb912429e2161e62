"""Build a sound archive from what is whole in a damaged one.

A pack proves itself by its checksum, and names its own session and number. The other tables only
add what a pack does not say: which copies have vanished, and which sessions were forgotten.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from opencode_introspect.archive import packs
from opencode_introspect.archive.repack import UNSURE
from opencode_introspect.archive.store import Archive, Shelf
from opencode_introspect.model.records import SALVAGED, Record
from opencode_introspect.sqlite_pages import cells, rows, trees
from opencode_introspect.sqlite_pages.cells import Cell, Chains, Sought
from opencode_introspect.sqlite_pages.files import Files
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.reach import Reach
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database

_PACK = "tiiibb"
_SOUGHT = Sought(
    re.compile(rb"ses_"), 0, range(5, 58), 2, lambda header, _: header.signature == _PACK
)
_STATE = "it"
#: The tables without rowids, which SQLite keeps in index pages, by their rows' signatures.
_TABLES = {"ti": "sessions", "ttti": "copies", "tiii": "vanishings"}
_TABLES |= {"titi": "sources", "titn": "sources", "tt": "forgotten", "tn": "forgotten"}


class WholePack(NamedTuple):
    session_id: str
    number: int
    data: bytes
    records: list[Record]


class Rebuilt(NamedTuple):
    sessions: int
    #: The sessions that are known to have lost a pack, and those that have lost them all.
    partial: tuple[str, ...]
    lost: tuple[str, ...]


class Rescue:
    """What survives of an archive."""

    def __init__(self, image: Image) -> None:
        self._image, self._chains = image, Chains(image)
        self._found: defaultdict[tuple[str, int], list[tuple[int, int, int]]] = defaultdict(list)
        #: The rows of the small tables, by table.
        self.rows: defaultdict[str, list[list[Any]]] = defaultdict(list)
        #: The numbers of the packs that each session is known to have had.
        self.numbers: defaultdict[str, set[int]] = defaultdict(set)
        self.live_source = ""
        reach = Reach(image, ())
        for place in image.places:
            for cell in cells.on_page(image, place, _SOUGHT)[0]:
                self._note(cell, reach)
            for header, data in cells.index_rows(image, place):
                values = _decoded(rows.values_of(header, data))
                if values and header.signature in _TABLES:
                    self.rows[_TABLES[header.signature]].append(values)
                elif values and header.signature == "tii":  # The index on packs.
                    self.numbers[values[0]].add(values[1])
        self.forgotten = {id_ for id_, _ in self.rows["forgotten"]} | self._implied_forgotten(reach)

    def _note(self, cell: Cell, reach: Reach) -> None:
        if cell.header.signature == _STATE and reach.hold(cell):
            self.live_source = (_decoded(rows.values_of(cell.header, cell.local)) or ["", ""])[-1]
        elif cell.header.signature == _PACK:
            values = _decoded(rows.values_of(cell.header, cell.local)[:4])
            if len(values) == 4:
                session_id, number, _, size = values
                # A pack only grows, so of two that no table reaches the larger is the newer.
                self._found[session_id, number].append((reach.hold(cell), size, cell.address))

    def _implied_forgotten(self, reach: Reach) -> set[str]:
        """If that table is damaged: `forget` leaves a session's copies, and nothing else of it."""
        if any(t.name == "forgotten" and trees.is_sound(self._image, t) for t in reach.tables):
            return set()
        held = {row[0] for row in self.rows["sessions"]} | {id_ for id_, _ in self._found}
        return {row[0] for row in self.rows["copies"]} - held - self.numbers.keys()

    def packs(self) -> Iterator[WholePack]:
        """The newest whole version of each pack, but for those of forgotten sessions."""
        for (session_id, number), versions in sorted(self._found.items()):
            if session_id not in self.forgotten:
                newest_first = (address for *_, address in sorted(versions, reverse=True))
                whole = (self._whole(address, session_id, number) for address in newest_first)
                if pack := next(filter(None, whole), None):
                    yield pack
                elif max(versions)[0]:
                    self.numbers[session_id].add(number)

    def _whole(self, address: int, session_id: str, number: int) -> WholePack | None:
        cell = cells.at_address(address, self._image.read(cells.place_of(address)))
        if not (cell and (values := self._chains.values(cell))):
            return None
        data = values[cell.header.bounds[-2] :]
        with suppress(compression.DamagedError, ValueError, KeyError, TypeError):
            listing = jsonio.loads(compression.decompress(data).partition(b"\n")[0])
            if (listing["session"], listing["pack"]) == (session_id, number):
                return WholePack(session_id, number, data, packs.decode(data))
        return None


def _decoded(values: list[Any]) -> list[Any]:
    """Empty if any text in them is damaged."""
    with suppress(UnicodeDecodeError):
        decoded = [value.decode() if type(value) is bytes else value for value in values]
        if not any("\0" in value for value in decoded if type(value) is str):
            return decoded
    return []


@contextmanager
def rescue(damaged_path: str) -> Iterator[Rescue]:
    with Files(damaged_path, hold_wal=False) as files:
        yield Rescue(Image(files))


def rebuild(damaged_path: str, new_path: str) -> Rebuilt:
    """Write a new archive, which appears whole or not at all. The next sync reads every source."""
    draft = f"{new_path}.{os.getpid()}.new"
    try:
        with rescue(damaged_path) as found, closing(Database(draft)) as db:
            archive = Archive(db)
            with db.writing():
                saved = _fill(archive, found)
        os.replace(draft, new_path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
    listed = {row[0] for row in found.rows["sessions"]} | found.numbers.keys()
    partial = [
        id_
        for id_, numbers in saved.items()
        if not numbers >= found.numbers[id_] | set(range(packs.HEAD_PACK, max(numbers)))
    ]
    lost = listed - saved.keys() - found.forgotten
    return Rebuilt(len(saved), tuple(partial), tuple(sorted(lost)))


def _fill(archive: Archive, found: Rescue) -> dict[str, set[int]]:
    """Returns the numbers of each session's packs."""
    saved: dict[str, set[int]] = {}
    copies: set[tuple[str, str]] = set()
    for session_id, number, data, records in found.packs():
        stamps: dict[str, dict[str, str]] = {}
        for record in records:
            stamps.setdefault(record.source, {})[record.group] = UNSURE
        archive.put_pack(session_id, Shelf(number, sum(len(r.body) for r in records), stamps), data)
        saved.setdefault(session_id, set()).add(number)
        copies.update((session_id, source) for source in stamps)

    vanished = {(id_, source): when for id_, source, _, when in found.rows["copies"]}
    imported = {name: bool(flag) for name, flag, *_ in found.rows["sources"]}
    for source in {source for _, source in copies}:
        # A source in the data folder has a relative name, and only those are surely watched.
        guess = source == SALVAGED or os.path.isabs(source)
        archive.add_source(source, imported=imported.get(source, guess))
        archive.put_vanishings(
            source, {tuple(r[1:]) for r in found.rows["vanishings"] if r[0] == source}
        )
    for session_id, source in copies:
        archive.put_copy(session_id, source, UNSURE)
        if when := vanished.get((session_id, source)):
            archive.mark_vanished(session_id, source, when)
    for session_id in found.forgotten:
        archive.forget(session_id)
    archive.set_live_source(found.live_source)
    archive.touch(saved)
    return saved

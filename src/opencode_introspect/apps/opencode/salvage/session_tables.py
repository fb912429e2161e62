"""Read from a database's pages which sessions it lists, and which it once held.

SQLite opens no file whose header is damaged, although its table of sessions may be intact.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import describe
from opencode_introspect.apps.opencode.salvage.column_orders import SESSIONS
from opencode_introspect.apps.opencode.salvage.page_scan import Finder
from opencode_introspect.errors import SourceError
from opencode_introspect.model.times import millis
from opencode_introspect.sqlite_pages import cells, rows, trees
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles

#: How many pages are searched for traces, from all over the file. A smaller file is read whole.
_PAGES_SEARCHED = 20_000
_FREE_PAGES_SEARCHED = 2000
_PAGES_WITH_SCHEMA = 2000
_ID_START = re.compile(kinds.SESSION_ID_PREFIX.encode() + rb"\w{12}")


class Listing(NamedTuple):
    #: By table, 2.x's first: when each of its sessions was created. Empty unless all are intact.
    tables: dict[str, dict[str, int]]
    #: Sessions that the first table lacks, and of which the file holds some row.
    traces: frozenset[str]


def listing(path: str) -> Listing:
    with suppress(OSError, SourceError), RawFiles(path, hold_wal=False) as files:
        image = Image(files)
        schema = trees.tables(image, image.present) or list(_schema_without_its_root(image))
        finder, seen = Finder(image, schema), bytearray(image.places.stop)
        roots = {table.name: table.root for table in schema}
        leaves = {
            name: list(trees.walk(image, roots[name], image.present, seen))
            for name in sorted(roots.keys() & SESSIONS, reverse=True)
        }
        tables = {name: _sessions_in(finder, name, places) for name, places in leaves.items()}
        intact = {name: listed for name, listed in tables.items() if listed is not None}
        if intact and intact == tables and not image.has_stale_wal:
            in_use = next(iter(intact))
            return Listing(intact, _traces(finder, intact[in_use], leaves[in_use]))
    return Listing({}, frozenset())


def _schema_without_its_root(image: Image) -> Iterator[trees.SchemaTable]:
    """The first page only leads to the schema's other pages, which lie near it."""
    for number in range(2, min(image.pages, _PAGES_WITH_SCHEMA) + 1):
        for cell in cells.on_page(image, image.place(number, image.present), None)[0]:
            if cell.header.signature == "tttit" and cell.local.startswith(b"table"):
                values = rows.values_of(cell.header, cell.local)
                if len(values) >= 4 and values[3] > 0:
                    yield trees.SchemaTable(values[1].decode(errors="replace"), values[3], b"")


def _sessions_in(finder: Finder, table: str, leaves: list[int]) -> dict[str, int] | None:
    """None if a page of the table is lost or damaged."""
    found = {}
    for place in leaves:
        listed, is_sound = cells.on_page(finder.image, place, None) if place else ([], False)
        if not is_sound:
            return None
        for cell in listed:
            known = finder.shape(cell.header, cell.local)
            if known is None or known[0].table != table:
                return None
            # A long row has its times in another page. It then counts as old.
            columns = known[0].columns(rows.values_of(cell.header, cell.local))
            if columns is None:
                return None
            session = describe(known[1].decode(), columns, held=True)
            found[session.id] = millis(session.created)
    return found


def _traces(finder: Finder, listed: dict[str, int], leaves: list[int]) -> frozenset[str]:
    image = finder.image
    # What was written after the WAL's last commit was never in the database.
    committed = image.places[: image.pages + image.wal.committed]
    sample = committed[:: len(committed) // _PAGES_SEARCHED + 1]
    known = set(_ID_START.findall(" ".join(listed).encode()))
    owners = set()
    for place in {*leaves, *image.free_places(_FREE_PAGES_SEARCHED), *sample}:
        if known.issuperset(_ID_START.findall(image.read(place))):
            continue
        for cell in finder.on_page(place)[0]:
            if (shape := finder.shape(cell.header, cell.local)) and shape[1]:
                owners.add(shape[1].decode())
    return frozenset(owners - listed.keys())

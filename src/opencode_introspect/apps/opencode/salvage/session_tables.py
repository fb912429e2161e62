"""Read from a database's pages which sessions it lists, and which other sessions left rows in it.

SQLite refuses to open a file with a damaged header, even if its table of sessions is intact.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import describe
from opencode_introspect.apps.opencode.salvage.column_orders import SESSION_TABLES
from opencode_introspect.apps.opencode.salvage.row_finder import SHARED, RowFinder
from opencode_introspect.errors import SourceError
from opencode_introspect.model.times import millis
from opencode_introspect.sqlite_pages import cells, trees
from opencode_introspect.sqlite_pages.image import Image, sample_places
from opencode_introspect.sqlite_pages.raw_files import RawFiles

# How many pages are searched for the rows of unlisted sessions. A smaller file is read completely.
_PAGES_SEARCHED = 20_000
_FREE_PAGES_SEARCHED = 2000
_SESSION_ID_START = re.compile(kinds.SESSION_ID_PREFIX.encode() + rb"\w{12}")


class Listing(NamedTuple):
    """The sessions in a database. It is empty unless every table of sessions is intact."""

    #: For each table, OpenCode 2's first: its sessions' ids and creation times in milliseconds.
    tables: dict[str, dict[str, int]]
    #: The sessions that the first table lacks, although the file still has some of their rows.
    traces: frozenset[str]


_UNKNOWN = Listing(tables={}, traces=frozenset())


def listing(path: str) -> Listing:
    """List the sessions in the database at `path`, without SQLite."""
    with suppress(OSError, SourceError), RawFiles(path, hold_wal=False) as files:
        return _read_listing(Image(files))
    return _UNKNOWN


def _read_listing(image: Image) -> Listing:
    schema = trees.tables(image, image.present) or trees.tables_without_first_page(image)
    roots = {table.name: table.root for table in schema}
    names = sorted(roots.keys() & SESSION_TABLES, reverse=True)
    if not names or image.has_stale_wal:
        return _UNKNOWN
    finder = RowFinder(image, schema)
    seen = bytearray(image.places.stop)
    leaves, tables = {}, {}
    for name in names:
        leaves[name] = list(trees.leaves(image, roots[name], image.present, seen))
        sessions = _sessions_in(finder, name, leaves[name])
        if sessions is None:
            return _UNKNOWN
        tables[name] = sessions
    in_use = names[0]
    return Listing(tables, traces=_unlisted_sessions(finder, tables[in_use], leaves[in_use]))


def _sessions_in(finder: RowFinder, table: str, leaves: list[int]) -> dict[str, int] | None:
    """Return each session's creation time, or None if a page of the table is lost or damaged."""
    created = {}
    for place in leaves:
        if place == trees.LOST:
            return None
        page_cells, is_intact = cells.on_page(finder.image, place)
        if not is_intact:
            return None
        for cell in page_cells:
            recognised = finder.recognise(cell.header, cell.local)
            if recognised is None:
                return None
            shape, session_id = recognised
            # A long row has its times in an overflow page. The session then counts as old.
            columns = shape.local_columns(cell)
            if shape.table != table or columns is None:
                return None
            session = describe(session_id.decode(), columns, held=True)
            created[session.id] = millis(session.created)
    return created


def _unlisted_sessions(
    finder: RowFinder, listed: dict[str, int], leaves: list[int]
) -> frozenset[str]:
    """Search a sample of pages for rows whose session is not in `listed`."""
    image = finder.image
    # Frames after the WAL's last commit were never part of the database.
    committed = image.places[: image.pages + image.wal.committed_frames]
    places = {
        *leaves,
        *image.free_places(_FREE_PAGES_SEARCHED),
        *sample_places(committed, _PAGES_SEARCHED),
    }
    listed_id_starts = set(_SESSION_ID_START.findall(" ".join(listed).encode()))
    session_ids = set()
    for place in places:
        # Parsing a page is slow, so skip one that mentions only listed sessions.
        if listed_id_starts.issuperset(_SESSION_ID_START.findall(image.read(place))):
            continue
        page_cells, _ = finder.on_page(place)
        for cell in page_cells:
            if recognised := finder.recognise(cell.header, cell.local):
                _, owner = recognised
                if owner != SHARED:
                    session_ids.add(owner.decode())
    return frozenset(session_ids - listed.keys())

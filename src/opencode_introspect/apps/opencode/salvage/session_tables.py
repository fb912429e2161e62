"""Read from a database's pages which sessions it lists, and which other sessions left rows in it.

SQLite refuses to open a file with a damaged header, even if its table of sessions is intact.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import describe
from opencode_introspect.apps.opencode.salvage.column_orders import SESSION_TABLES
from opencode_introspect.apps.opencode.salvage.row_finder import NO_SESSION, RowFinder
from opencode_introspect.errors import SourceError
from opencode_introspect.model.times import millis
from opencode_introspect.sqlite_pages import cells, trees
from opencode_introspect.sqlite_pages.image import Image, sample_pages
from opencode_introspect.sqlite_pages.raw_files import RawFiles

# How many pages are searched for the rows of unlisted sessions. A smaller file is read completely.
_PAGES_SEARCHED = 20_000
_FREE_PAGES_SEARCHED = 2000
_SESSION_ID_START = re.compile(kinds.SESSION_ID_PREFIX.encode() + rb"\w{12}")


class Listing(NamedTuple):
    """The sessions in a database. It is empty unless every table of sessions is intact."""

    #: For each table, OpenCode 2's first: its sessions' ids and creation times in milliseconds.
    tables: dict[str, dict[str, int]]
    #: These sessions are not in `table_in_use`, but the file's pages still have rows of them.
    unlisted_session_ids: frozenset[str]

    @property
    def table_in_use(self) -> dict[str, int]:
        """The table that OpenCode reads: that of 2.x if there is one, otherwise that of 1.x."""
        return next(iter(self.tables.values()), {})

    @property
    def leftover_v1_tables(self) -> list[dict[str, int]]:
        """The 1.x table, if the database also has the table of 2.x."""
        return list(self.tables.values())[1:]


_UNKNOWN = Listing(tables={}, unlisted_session_ids=frozenset())


def listing(path: str) -> Listing:
    """List the sessions in the database at `path`, without SQLite."""
    with suppress(OSError, SourceError), RawFiles(path, copy_wal=False) as files:
        return _read_listing(Image(files))
    return _UNKNOWN


def _read_listing(image: Image) -> Listing:
    schema = trees.tables(image, image.current_view) or trees.tables_without_first_page(image)
    roots = {table.name: table.root for table in schema}
    names = sorted(roots.keys() & SESSION_TABLES, reverse=True)
    if not names or image.has_stale_wal:
        return _UNKNOWN
    finder = RowFinder(image, schema)
    seen = bytearray(image.page_versions.stop)
    leaves, tables = {}, {}
    for name in names:
        leaves[name] = list(trees.leaves(image, roots[name], image.current_view, seen))
        sessions = _sessions_in(finder, name, leaves[name])
        if sessions is None:
            return _UNKNOWN
        tables[name] = sessions
    in_use = names[0]
    return Listing(
        tables, unlisted_session_ids=_unlisted_sessions(finder, tables[in_use], leaves[in_use])
    )


def _sessions_in(finder: RowFinder, table: str, leaves: list[int]) -> dict[str, int] | None:
    """Return each session's creation time, or None if a page of the table is lost or damaged."""
    created = {}
    for page_version in leaves:
        if page_version == trees.LOST:
            return None
        page_cells, is_intact = cells.on_page(finder.image, page_version)
        if not is_intact:
            return None
        for cell in page_cells:
            recognised = finder.recognise(cell.header, cell.bytes_on_page)
            if recognised is None:
                return None
            shape, session_id = recognised
            # A long row has its times in an overflow page. The session then counts as old.
            columns = shape.columns_on_page(cell)
            if shape.table != table or columns is None:
                return None
            session = describe(session_id.decode(), columns, still_in_source=True)
            created[session.id] = millis(session.created)
    return created


def _unlisted_sessions(
    finder: RowFinder, listed: dict[str, int], leaves: list[int]
) -> frozenset[str]:
    """Search a sample of pages for rows whose session is not in `listed`."""
    image = finder.image
    # Frames after the WAL's last commit were never part of the database.
    committed = image.page_versions[: image.pages + image.wal.committed_frames]
    page_versions = {
        *leaves,
        *image.free_pages(_FREE_PAGES_SEARCHED),
        *sample_pages(committed, _PAGES_SEARCHED),
    }
    listed_id_starts = set(_SESSION_ID_START.findall(" ".join(listed).encode()))
    session_ids = set()
    for page_version in page_versions:
        # Parsing a page is slow, so skip one that mentions only listed sessions.
        if listed_id_starts.issuperset(_SESSION_ID_START.findall(image.read(page_version))):
            continue
        page_cells, _ = finder.on_page(page_version)
        for cell in page_cells:
            if recognised := finder.recognise(cell.header, cell.bytes_on_page):
                _, owner = recognised
                if owner != NO_SESSION:
                    session_ids.add(owner.decode())
    return frozenset(session_ids - listed.keys())

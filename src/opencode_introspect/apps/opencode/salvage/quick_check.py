"""Check quickly, from a sample of pages, whether salvage is likely to find lost history."""

from collections.abc import Collection
from contextlib import suppress

from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION_TABLES,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.salvage.row_finder import RowFinder
from opencode_introspect.errors import SourceError
from opencode_introspect.sqlite_pages import cells, trees
from opencode_introspect.sqlite_pages.image import FILE_ALONE, Image, sample_pages
from opencode_introspect.sqlite_pages.raw_files import RawFiles

# How many pages are read from each area: the freelist, the WAL and the unreachable pages.
_SAMPLE_SIZE = 300


def has_lost_messages(path: str, *, ignoring: Collection[str] = ()) -> bool:
    """Return whether free pages or the WAL hold messages of a session that is in no table.

    Old versions of rows and undone turns do not count, because their session is still there. Nor do
    the sessions in `ignoring`.
    """
    with suppress(OSError, SourceError), RawFiles(path, copy_wal=False) as files:
        return _sample_has_lost_messages(Image(files), ignoring)
    return False


def _sample_has_lost_messages(image: Image, ignoring: Collection[str]) -> bool:
    schema = trees.tables(image, image.current_view)
    page_versions = _likely_pages(image, has_schema=bool(schema))
    listed_sessions: set[bytes] = set()
    tables_have_messages = False
    seen = bytearray(image.page_versions.stop)
    for table in schema:
        leaves = filter(None, trees.leaves(image, table.root, image.current_view, seen))
        if table.name in SESSION_TABLES:
            for leaf in leaves:
                page_cells, _ = cells.on_page(image, leaf)
                listed_sessions.update(cell.first_value for cell in page_cells)
        elif table.name in CONVERSATION_TABLES and (first_leaf := next(leaves, None)):
            page_cells, _ = cells.on_page(image, first_leaf)
            if page_cells:
                tables_have_messages = True
            page_versions.append(first_leaf)  # An emptied table keeps old rows in its one page.

    finder = RowFinder(image, schema)
    for page_version in page_versions:
        page_cells, _ = finder.on_page(page_version)
        for cell in page_cells:
            if recognised := finder.recognise(cell.header, cell.bytes_on_page):
                shape, session_id = recognised
                is_lost = session_id not in listed_sessions or not tables_have_messages
                is_message = shape.table in CONVERSATION_TABLES
                if is_message and is_lost and session_id.decode() not in ignoring:
                    return True
    return False


def _likely_pages(image: Image, *, has_schema: bool) -> list[int]:
    """Return a sample of the pages in which lost rows are likely to be."""
    frames = image.page_versions[image.pages :]
    page_versions = image.free_pages(_SAMPLE_SIZE)
    page_versions += sample_pages(frames, _SAMPLE_SIZE)
    # The file still has the old version of each page that a recent commit changed.
    for frame in frames[-_SAMPLE_SIZE:]:
        if old_version := image.page_version(image.number(frame), FILE_ALONE):
            page_versions.append(old_version)
    if not has_schema:
        page_versions += sample_pages(image.page_versions[: image.pages], _SAMPLE_SIZE)
    elif image.has_stale_wal:
        hidden_by_wal = image.page_versions[image.wal.database_pages : image.pages]
        page_versions += sample_pages(hidden_by_wal, _SAMPLE_SIZE)
    return list(dict.fromkeys(page_versions))

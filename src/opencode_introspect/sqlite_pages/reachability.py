"""Decide whether a row found in a page is still in its table, or was there until recently."""

from collections.abc import Container
from enum import IntEnum

from opencode_introspect.sqlite_pages import trees
from opencode_introspect.sqlite_pages.cells import Cell
from opencode_introspect.sqlite_pages.image import FILE_ALONE, Image


class Liveness(IntEnum):
    """How recently a row is known to have been in its table. Greater is more recent."""

    #: It lies in free space, or in a page that no table leads to.
    UNREACHABLE = 0
    #: It was in its table at the last checkpoint, or at a commit since then.
    RECENT = 1
    #: It is in its table now.
    LIVE = 2


# Indexing this is much faster than calling the enum.
_LIVENESS_BY_VALUE = tuple(Liveness)


class Reachability:
    """Knows which pages the tables lead to, both now and at the last checkpoint."""

    def __init__(self, image: Image, watched_tables: Container[str]) -> None:
        """Walk all tables. `is_intact` then reports on those in `watched_tables`."""
        self._image = image
        self.tables: list[trees.SchemaTable] = []
        # Both have one byte for each page version.
        self._liveness = bytearray(image.page_versions.stop)
        self._is_watched = bytearray(image.page_versions.stop)
        if image.current_view != FILE_ALONE:
            self._walk_tables(FILE_ALONE, Liveness.RECENT, watched_tables)
        self._walk_tables(image.current_view, Liveness.LIVE, watched_tables)
        has_lost_branch = self._is_watched[trees.LOST]
        #: True unless a page of a watched table is known to be lost or damaged.
        self.is_intact = not (image.has_stale_wal or has_lost_branch)

    def _walk_tables(self, view: range, liveness: Liveness, watched_tables: Container[str]) -> None:
        seen = bytearray(self._image.page_versions.stop)
        for table in trees.tables(self._image, view):
            self.tables.append(table)
            for page_version in trees.leaves(self._image, table.root, view, seen):
                self._liveness[page_version] = liveness
                if table.name in watched_tables:
                    self._is_watched[page_version] = True

    def note_page(self, page_version: int, *, is_intact_leaf: bool) -> None:
        """Update `is_intact` with the state of a page. The walk itself reads few leaves."""
        if self._is_watched[page_version] and not is_intact_leaf:
            self.is_intact = False

    def liveness(self, cell: Cell) -> Liveness:
        if not cell.listed:
            return Liveness.UNREACHABLE
        if value := self._liveness[cell.page_version]:
            return _LIVENESS_BY_VALUE[value]
        # SQLite does not write the pages that it frees. So this page was in use at that commit.
        if self._image.is_committed_frame(cell.page_version):
            return Liveness.RECENT
        return Liveness.UNREACHABLE

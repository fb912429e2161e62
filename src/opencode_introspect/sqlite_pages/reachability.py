"""Which rows a database holds now, and which it held at some moment that can still be seen."""

from collections.abc import Container
from enum import IntEnum

from opencode_introspect.sqlite_pages import trees
from opencode_introspect.sqlite_pages.cells import Cell
from opencode_introspect.sqlite_pages.image import FILE_ALONE, Image


class Hold(IntEnum):
    """How a database holds a row that was found in its pages."""

    #: It lies in free space, or in a page that no table reaches.
    LOOSE = 0
    #: It was in its table at the last checkpoint, or at a commit since.
    FIRM = 1
    #: It is in its table now.
    LIVE = 2


_HOLDS = tuple(Hold)


class Reachability:
    def __init__(self, image: Image, watched: Container[str]) -> None:
        """`watched` names the tables on which `is_intact` reports."""
        self.image = image
        self.tables: list[trees.SchemaTable] = []
        #: No page of the watched tables is known to be lost. `note` adds what a scan sees.
        self.is_intact = not image.has_stale_wal
        self._holds, self._watched = bytearray(image.places.stop), bytearray(image.places.stop)
        for view in dict.fromkeys((FILE_ALONE, image.present)):
            hold = Hold.LIVE if view == image.present else Hold.FIRM
            seen, found = bytearray(image.places.stop), trees.tables(image, view)
            self.tables += found
            for table in found:
                for place in trees.walk(image, table.root, view, seen):
                    self._holds[place] = hold
                    self._watched[place] |= table.name in watched
        self.is_intact &= not self._watched[0]

    def note(self, place: int, *, sound_leaf: bool) -> None:
        if self._watched[place] and not sound_leaf:
            self.is_intact = False

    def hold(self, cell: Cell) -> Hold:
        if not cell.listed:
            return Hold.LOOSE
        # A page in a commit was in use then, as SQLite does not write the pages that it frees.
        return _HOLDS[self._holds[cell.place] or self.image.is_committed_frame(cell.place)]

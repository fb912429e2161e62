"""Every version of every page of a database.

A *place* names one: 1 to `pages` are the file's own pages, and the WAL's frames follow.
A *view* is the range of frames that lie over the file at some moment.
"""

from opencode_introspect.sqlite_pages import page, wal
from opencode_introspect.sqlite_pages.geometry import measure
from opencode_introspect.sqlite_pages.raw_files import RawFiles

FILE_ALONE = range(0)


class Image:
    def __init__(self, files: RawFiles) -> None:
        self.files = files
        self.page_size, self.usable, self.is_sqlite = measure(files)
        self.pages = -(-files.size() // self.page_size)
        self.wal = wal.Wal(files, self.page_size)
        self.places = range(1, self.pages + len(self.wal.pages) + 1)
        #: What SQLite would see.
        self.present = range(self.wal.committed)

    def read(self, place: int) -> bytes:
        if place <= self.pages:
            return self.files.read((place - 1) * self.page_size, self.usable)
        at = wal.page_offset(place - self.pages - 1, self.page_size)
        return self.files.read_wal(at, self.usable)

    def number(self, place: int) -> int:
        return place if place <= self.pages else self.wal.pages[place - self.pages - 1]

    def place(self, number: int, view: range) -> int:
        """Where a page is in a view, or 0 if it is nowhere."""
        if view and number and (frame := self.wal.latest(number, view)) is not None:
            return self.pages + 1 + frame
        return number if number <= self.pages else 0

    def view_from(self, place: int) -> range:
        """The database as it was when a place was written, as far as that can be told."""
        return FILE_ALONE if place <= self.pages else self.wal.visible_from(place - self.pages - 1)

    def is_committed_frame(self, place: int) -> bool:
        return place - self.pages - 1 in self.present

    @property
    def has_stale_wal(self) -> bool:
        """The file has grown since the WAL's last commit, so the WAL is not its own."""
        return 0 < self.wal.database_pages < self.pages

    def free_places(self, most: int) -> list[int]:
        """Some pages of the freelist, from all over it."""
        found: list[int] = []
        first = self.place(1, self.present)
        header = self.read(first) if first else b""
        trunk, stride = page.number_at(header, 32), page.number_at(header, 36) // most + 1
        seen = set()
        while (
            (place := self.place(trunk, self.present)) and place not in seen and len(found) < most
        ):
            seen.add(place)
            data = self.read(place)
            leaves = range(8, min(8 + 4 * page.number_at(data, 4), self.usable), 4 * stride)
            found += [place, *(self.place(page.number_at(data, at), self.present) for at in leaves)]
            trunk = page.number_at(data, 0)
        return list(filter(None, found))

"""Read any version of any page, from a database file or its WAL.

A page can exist once in the file and many times in the WAL. Two terms tell the versions apart:

- A *page version* is a number that identifies one stored version of a page. The numbers 1 to
  `Image.pages` are the file's pages, and the WAL's frames follow. 0 means that there is none.
- A *view* is the database at one moment: the range of WAL frames that override the file's pages.
"""

import math

from opencode_introspect.sqlite_pages import wal
from opencode_introspect.sqlite_pages.geometry import detect_geometry
from opencode_introspect.sqlite_pages.page import PAGE_NUMBER_BYTES, uint32_at
from opencode_introspect.sqlite_pages.raw_files import RawFiles

#: The view without the WAL: the database at its last checkpoint.
FILE_ALONE = range(0)

# The freelist is a linked list of trunk pages, and each trunk lists some free leaf pages.
# These are offsets in the file's header:
_FIRST_TRUNK_AT = 32
_FREE_PAGE_COUNT_AT = 36
# And these are offsets in a trunk page:
_NEXT_TRUNK_AT = 0
_LEAF_COUNT_AT = 4
_LEAVES_AT = 8


class Image:
    """All versions of all pages of one database."""

    def __init__(self, files: RawFiles) -> None:
        self.files = files
        self.page_size, self.usable_size, self.is_sqlite = detect_geometry(files)
        #: The number of pages in the file, counting a truncated last one.
        self.pages = math.ceil(files.size() / self.page_size)
        self.wal = wal.Wal(files, self.page_size)
        self.page_versions = range(1, self.pages + len(self.wal.page_numbers) + 1)
        #: The view that SQLite would see now.
        self.current_view = range(self.wal.committed_frames)

    def read(self, page_version: int) -> bytes:
        """Return the usable bytes of a page version."""
        if page_version <= self.pages:
            return self.files.read((page_version - 1) * self.page_size, self.usable_size)
        offset = wal.page_offset(self._frame(page_version), self.page_size)
        return self.files.read_wal(offset, self.usable_size)

    def number(self, page_version: int) -> int:
        """Return the page number of a page version."""
        return (
            page_version
            if page_version <= self.pages
            else self.wal.page_numbers[self._frame(page_version)]
        )

    def page_version(self, number: int, view: range) -> int:
        """Return the version of page `number` in a view, or 0 if the view has no such page."""
        if view and number:
            frame = self.wal.latest_frame(number, view)
            if frame is not None:
                return self.pages + 1 + frame
        return number if number <= self.pages else 0

    def view_from(self, page_version: int) -> range:
        """Return the view that is closest to the database when this version was written."""
        return (
            FILE_ALONE
            if page_version <= self.pages
            else self.wal.visible_from(self._frame(page_version))
        )

    def is_committed_frame(self, page_version: int) -> bool:
        """Return whether a page version is a WAL frame that SQLite would apply."""
        return self._frame(page_version) in self.current_view

    @property
    def has_stale_wal(self) -> bool:
        """True if the WAL is older than the file, which has grown since the WAL's last commit."""
        return 0 < self.wal.database_pages < self.pages

    def free_pages(self, sample_size: int) -> list[int]:
        """Return the versions of about `sample_size` pages, spread over the freelist."""
        first_page = self.page_version(1, self.current_view)
        header = self.read(first_page) if first_page else b""
        stride = uint32_at(header, _FREE_PAGE_COUNT_AT) // sample_size + 1
        trunk = self.page_version(uint32_at(header, _FIRST_TRUNK_AT), self.current_view)
        page_versions: list[int] = []
        seen_trunks = set()
        while trunk and trunk not in seen_trunks and len(page_versions) < sample_size:
            seen_trunks.add(trunk)
            page_versions.append(trunk)
            data = self.read(trunk)
            leaves_end = _LEAVES_AT + PAGE_NUMBER_BYTES * uint32_at(data, _LEAF_COUNT_AT)
            step = PAGE_NUMBER_BYTES * stride
            for offset in range(_LEAVES_AT, min(leaves_end, self.usable_size), step):
                page_versions.append(self.page_version(uint32_at(data, offset), self.current_view))
            trunk = self.page_version(uint32_at(data, _NEXT_TRUNK_AT), self.current_view)
        return [page_version for page_version in page_versions if page_version]

    def _frame(self, page_version: int) -> int:
        """Return a version's index among the WAL's frames. It is negative if not in the WAL."""
        return page_version - self.pages - 1


def sample_pages(page_versions: range, size: int) -> range:
    """Return at most `size` page versions, evenly spread."""
    return page_versions[:: len(page_versions) // size + 1]

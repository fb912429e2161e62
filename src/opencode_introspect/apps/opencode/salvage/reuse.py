"""Whether anything was written that can have reused a deleted row's overflow pages.

SQLite's pages have no checksum and name no owner. The end of a later row, which was deleted too,
can fit an earlier row's start exactly.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.sqlite_pages.reachability import Hold


class Sighting(NamedTuple):
    """A row of a session, as far as its own page shows it. Times are Unix milliseconds, or 0."""

    table: str
    written: int
    #: When it was made, if it is a prompt.
    prompted: int
    hold: Hold


class _Summary(NamedTuple):
    """A session's last write and last prompt, and the tables that still hold rows of it."""

    written: int
    prompted: int
    held_tables: set[str]


class Writes:
    def __init__(
        self, owners: list[bytes], sightings: Callable[[bytes], Iterator[Sighting]]
    ) -> None:
        """`owners` are the ids of the sessions. With the newest first, few have to be read."""
        self._owners, self._sightings = owners, sightings
        self._summaries: dict[bytes, _Summary] = {}

    def may_have_reused(self, owner: bytes, written: int) -> bool:
        """Whether a row's pages can have been freed and taken again since it was written.

        Within its own session that takes an undo, which only the next prompt carries out.
        """
        others = (other for other in self._owners if other != owner)
        if any(self._summary(other).written > written for other in others):
            return True
        return self._summary(owner).prompted > written

    def is_all_freed(self, table: str) -> bool:
        """Whether a table holds no row of any session, as it was emptied, dropped or lost."""
        return not any(table in self._summary(owner).held_tables for owner in self._owners)

    def _summary(self, owner: bytes) -> _Summary:
        if owner not in self._summaries:
            written, prompted, held_tables = 0, 0, set()
            for row in self._sightings(owner):
                written, prompted = max(written, row.written), max(prompted, row.prompted)
                if row.hold:
                    held_tables.add(row.table)
            self._summaries[owner] = _Summary(written, prompted, held_tables)
        return self._summaries[owner]

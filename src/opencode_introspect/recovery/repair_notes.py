"""Remember what a repair found out, because the repair itself destroys the evidence.

After half a recovery, the sessions that are still missing would look deleted. And a rebuilt
database no longer has the pages that proved a deletion.
"""

from collections.abc import Iterable

from opencode_introspect.archive.store import now
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.support.json_values import number, obj

FILE_NAME = "lost.json"


class RepairNotes:
    """The notes on one database. They are kept in a JSON file beside the archive."""

    def __init__(self, archive_path: str, database: str) -> None:
        self._notes = JsonNotes(archive_path, FILE_NAME)
        self._database = database

    @property
    def lost(self) -> dict[str, str]:
        """The sessions that were found lost and are not back yet, each with its finding's code."""
        return obj(self._notes.entries.get(self._database))

    def set_lost(self, lost: dict[str, str]) -> None:
        self._notes.put(self._database, lost)

    @property
    def deleted(self) -> dict[str, int]:
        """The sessions that were found to be deleted on purpose, each with when that was noted."""
        return obj(self._notes.entries.get(f"deleted {self._database}"))

    def add_deleted(self, session_ids: Iterable[str]) -> None:
        if added := dict.fromkeys(session_ids, now()):
            self._notes.put(f"deleted {self._database}", self.deleted | added)

    @property
    def partial(self) -> dict[str, float]:
        """The sessions that were put back with known gaps, each with when it was written."""
        return obj(self._notes.entries.get(f"partial {self._database}"))

    def update_partial(self, *, written: Iterable[str], partial: Iterable[str]) -> None:
        """Note which of the sessions that were just written still have gaps."""
        untouched = {
            session_id: self.partial[session_id]
            for session_id in self.partial.keys() - set(written)
        }
        if (updated := untouched | dict.fromkeys(partial, now())) != self.partial:
            self._notes.put(f"partial {self._database}", updated)

    @property
    def rebuilt_at(self) -> float:
        """When a repair last created a new database, or 0.

        The database itself cannot tell, because a repair may copy the old file's migration times.
        """
        return number(self._notes.entries.get(f"rebuilt {self._database}"))

    def note_rebuilding(self) -> None:
        self._notes.put(f"rebuilt {self._database}", now())

"""What repairs found out about a database's sessions, and could not find out again.

Half a recovery would look like deletions by the user. And a rebuilt database no longer has the
pages that proved a deletion.
"""

from collections.abc import Iterable

from opencode_introspect.apps.opencode.values import number, obj
from opencode_introspect.archive.store import now
from opencode_introspect.support.json_notes import JsonNotes

FILE_NAME = "lost.json"


class RepairNotes:
    def __init__(self, archive_path: str, database: str) -> None:
        self._notes, self._database = JsonNotes(archive_path, FILE_NAME), database

    @property
    def lost(self) -> dict[str, str]:
        """The sessions that were found lost and are not back yet, each with its finding's code."""
        return obj(self._notes.entries.get(self._database))

    def set_lost(self, lost: dict[str, str]) -> None:
        self._notes.put(self._database, lost)

    @property
    def deleted(self) -> dict[str, int]:
        """The sessions that were found to be removed on purpose, each with when that was."""
        return obj(self._notes.entries.get(f"deleted {self._database}"))

    def add_deleted(self, session_ids: Iterable[str]) -> None:
        if added := dict.fromkeys(session_ids, now()):
            self._notes.put(f"deleted {self._database}", self.deleted | added)

    @property
    def partial(self) -> dict[str, float]:
        """The sessions that were put back with known gaps, each with when that was."""
        return obj(self._notes.entries.get(f"partial {self._database}"))

    def update_partial(self, *, written: Iterable[str], partial: Iterable[str]) -> None:
        """Note which of the sessions that were just written still have gaps."""
        still = {id_: self.partial[id_] for id_ in self.partial.keys() - set(written)}
        if (now_partial := still | dict.fromkeys(partial, now())) != self.partial:
            self._notes.put(f"partial {self._database}", now_partial)

    @property
    def rebuilt_at(self) -> float:
        """When a repair last made the database anew, or 0. A borrowed schema does not tell."""
        return number(self._notes.entries.get(f"rebuilt {self._database}"))

    def note_rebuilding(self) -> None:
        self._notes.put(f"rebuilt {self._database}", now())

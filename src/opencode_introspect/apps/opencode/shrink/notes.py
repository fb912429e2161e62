"""Remember which sessions `shrink` took out of OpenCode, and where its work file is."""

from collections.abc import Collection

from opencode_introspect.apps.opencode.shrink.access import Access
from opencode_introspect.archive.store import now
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.support.json_values import obj, text

FILE_NAME = "shrink.json"


class ShrinkNotes:
    """The notes on one database. They are kept in a JSON file beside the archive.

    A session is noted as `leaving` before the database is replaced, so that it does not look lost
    after a kill. It becomes `removed` once a sync has seen that it is gone.
    """

    def __init__(self, archive_path: str, database: str) -> None:
        self._notes = JsonNotes(archive_path, FILE_NAME)
        self._leaving_key = f"leaving {database}"
        self._removed_key = f"removed {database}"
        self._work_file_key = f"work file {database}"
        self._access_key = f"access {database}"

    @property
    def leaving(self) -> dict[str, int]:
        """The sessions that an unfinished run chose to take out, each with when it did."""
        return obj(self._notes.entries.get(self._leaving_key))

    @property
    def removed(self) -> dict[str, int]:
        """The sessions that were taken out, each with a time after the sync that saw it."""
        return obj(self._notes.entries.get(self._removed_key))

    def add_leaving(self, session_ids: Collection[str]) -> None:
        if session_ids:
            self._notes.put(self._leaving_key, self.leaving | dict.fromkeys(session_ids, now()))

    def confirm_removed(self, session_ids: Collection[str]) -> None:
        """Note which sessions did leave. No other session counts as leaving any more."""
        if self.leaving:
            self.add_removed(session_ids)
            self._notes.put(self._leaving_key, {})

    def add_removed(self, session_ids: Collection[str]) -> None:
        if session_ids:
            self._notes.put(self._removed_key, self.removed | dict.fromkeys(session_ids, now()))

    @property
    def work_file(self) -> str | None:
        """A file in another folder that a run may have left behind."""
        return text(self._notes.entries.get(self._work_file_key))

    def set_work_file(self, path: str | None) -> None:
        if path != self.work_file:
            self._notes.put(self._work_file_key, path)

    @property
    def access(self) -> Access | None:
        """The database's owner and mode, from before a link replaced it."""
        values = self._notes.entries.get(self._access_key)
        return Access(*values) if values else None

    def set_access(self, access: Access) -> None:
        self._notes.put(self._access_key, access)

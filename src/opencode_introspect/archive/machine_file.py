"""`machine.json`, beside the archive: what must outlast even the loss of the whole archive.

The first `backup`, `mirror` or `forget` writes it. Before that, nothing depends on it.
"""

import os
from collections.abc import Mapping

from opencode_introspect.archive.machines import Machine
from opencode_introspect.support.json_notes import JsonNotes

_FILE_NAME = "machine.json"


def path_beside(archive_path: str) -> str:
    return os.path.join(os.path.dirname(archive_path), _FILE_NAME)


class MachineFile:
    """Reads and writes the file."""

    def __init__(self, archive_path: str) -> None:
        self._notes = JsonNotes(archive_path, _FILE_NAME)

    @property
    def machine(self) -> Machine | None:
        fields = self._notes.entries.get("machine")
        is_valid = type(fields) is list and len(fields) == len(Machine._fields)
        return Machine(*map(str, fields)) if fields and is_valid else None

    @property
    def forgotten(self) -> dict[str, str | None]:
        return dict(self._notes.entries.get("forgotten", {}))

    @property
    def backups(self) -> list[str]:
        """The paths of the backups that this home has made, also before it was cloned."""
        return list(self._notes.entries.get("backups", []))

    @property
    def backups_read(self) -> list[str]:
        """The paths of the other archives that were added to this one."""
        return list(self._notes.entries.get("backups read", []))

    @property
    def stores(self) -> list[str]:
        """The names of this machine's own stores, as of its last mirror."""
        return list(self._notes.entries.get("stores", []))

    def set_stores(self, machine: Machine, names: list[str]) -> None:
        if (machine, names) != (self.machine, self.stores):
            self._notes.entries["machine"] = list(machine)
            self._notes.put("stores", names)

    def set_forgotten(self, forgotten: Mapping[str, str | None]) -> None:
        if forgotten != self.forgotten:
            self._notes.put("forgotten", dict(forgotten))

    def set_backups(self, machine: Machine, paths: list[str]) -> None:
        self._notes.entries["machine"] = machine
        self._notes.put("backups", paths)

    def add_backup_read(self, path: str) -> None:
        if path not in self.backups_read:
            self._notes.put("backups read", [*self.backups_read, path])

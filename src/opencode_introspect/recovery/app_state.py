"""What the checks and repairs of every app need to know about the archive."""

from functools import cached_property

from opencode_introspect.archive.store import Archive
from opencode_introspect.recovery.origins import Origins
from opencode_introspect.workspace.workspace import Workspace


class AppState:
    """The base class of each app's state. Making one never creates or syncs the archive."""

    def __init__(self, workspace: Workspace, app: str) -> None:
        self.workspace, self._app = workspace, app
        storage = workspace.storage
        self.archive: Archive | None = storage.archive() if storage.has_archive() else None

    @cached_property
    def forgotten(self) -> set[str]:
        """The ids of the forgotten sessions of all apps. Use it only to look up this app's ids."""
        return set(self.archive.forgotten()) if self.archive else set()

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.archive, self._app)

    def look_at_archive_again(self) -> Archive:
        """Take in what a sync or a salvage has added, which may be the archive itself."""
        self.archive = self.workspace.storage.archive()
        self.origins = Origins(self.archive, self._app)
        return self.archive

"""What `backup` returns."""

from typing import NamedTuple

from opencode_introspect.recovery.results import Counts


class Backup(NamedTuple):
    """A backup that was made."""

    #: The new folder.
    path: str
    size: int
    counts: Counts
    #: Older backups that `keep` deleted.
    removed: list[str]

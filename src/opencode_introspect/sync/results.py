"""What `sync` returns."""

from typing import NamedTuple


class SyncReport(NamedTuple):
    """The state of the archive after a sync. The counts are of sessions."""

    #: How many sessions were new, had changed or had vanished.
    changed: int
    #: How many the archive holds, and how many of those the app has lost or deleted.
    sessions: int
    gone: int
    archive: str
    archive_bytes: int
    #: How many came from other machines, databases or exports, and were never in an app here.
    elsewhere: int = 0
    #: How many lack something that damage took from the archive.
    damaged: int = 0

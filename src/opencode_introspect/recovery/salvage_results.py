"""What salvage finds, and what it reports."""

from enum import IntEnum
from typing import NamedTuple


class Hold(IntEnum):
    """How a database holds a row that was found in its pages."""

    #: It lies in free space, or in a page that no table reaches.
    LOOSE = 0
    #: It was in its table at the last checkpoint, or at a commit since.
    FIRM = 1
    #: It is in its table now.
    LIVE = 2


class SalvagedSession(NamedTuple):
    id: str
    short_id: str
    title: str
    #: How many were added to the archive.
    messages: int
    parts: int
    #: Some of it is known to be lost still.
    partial: bool
    #: All that it gained are turns which the user undid.
    undone: bool
    #: OpenCode lacks the session, or something of it that `restore` would put back.
    restorable: bool


class SalvageReport(NamedTuple):
    #: How many sessions gained anything, and how many messages and parts they gained.
    sessions: int
    messages: int
    parts: int
    path: str
    found: tuple[SalvagedSession, ...]
    #: False if the file is missing or empty, or nothing in it looks like SQLite.
    recognised: bool

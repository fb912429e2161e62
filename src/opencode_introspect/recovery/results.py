"""What `doctor`, `salvage` and the repair commands return."""

from datetime import datetime
from typing import Literal, NamedTuple

Level = Literal["error", "warning", "info"]


class Counts(NamedTuple):
    """How much a store holds. A figure is None if it is unknown."""

    sessions: int | None = 0
    messages: int | None = 0
    parts: int | None = 0


class Store(NamedTuple):
    """One place where an app keeps sessions."""

    path: str
    #: `1.x`, `2.x`, `JSON`, `export`, `JSONL`; or `missing`, `empty` or `corrupt`.
    generation: str
    #: In bytes, or None if unknown.
    size: int | None
    counts: Counts
    #: The app uses this one now.
    live: bool
    app: str = ""


class ArchiveState(NamedTuple):
    """What `doctor` says about the archive."""

    path: str
    sessions: int
    #: When a store was last archived in full.
    synced: datetime | None


class Problem(NamedTuple):
    """One of `doctor`'s findings."""

    code: str
    #: `error`: the app cannot show or continue something. `warning`: a risk, or a loss that may
    #: be intended. `info`: an explanation.
    severity: Level
    message: str
    #: The ids of the sessions that it touches.
    sessions: tuple[str, ...] = ()
    #: A command, or None where the message says what to do.
    fix: str | None = None
    #: The app that it is about, or None if it is about the archive.
    app: str | None = None


class Diagnosis(NamedTuple):
    """The result of `doctor`."""

    #: The sum over all apps: of the store that each uses now, or of all its stores if it uses none.
    counts: Counts
    #: Errors first.
    findings: list[Problem]
    stores: list[Store]
    archive: ArchiveState | None
    #: The ids of the processes that have the live database open.
    running: list[int]
    #: The session that was asked about, if one was.
    session: str | None = None

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


class Step(NamedTuple):
    """One action of a plan."""

    #: `salvage`, `set-aside`, `create`, `restore`, `refile`, `unarchive`, `mend`, `revive`, `move`,
    #: `carry` or `undo`.
    kind: str
    message: str
    sessions: tuple[str, ...] = ()


class Repair(NamedTuple):
    """A plan, and whether it was carried out."""

    applied: bool
    actions: list[Step]
    #: What the plan leaves alone, and what the user may have to do.
    notes: list[str]
    #: The sessions that an applied plan could not write, or wrote only in part.
    left: tuple[str, ...] = ()
    #: The folders of the sessions to restore that are not on this computer.
    missing_folders: tuple[str, ...] = ()


class SalvagedSession(NamedTuple):
    """What salvage added to the archive for one session."""

    id: str
    short_id: str
    title: str
    #: How many were added to the archive.
    messages: int
    parts: int
    #: Some of it is still missing.
    partial: bool
    #: All that it gained are turns which the user undid.
    undone: bool
    #: The app lacks the session, or something of it that `restore` would put back.
    restorable: bool


class SalvageReport(NamedTuple):
    """The result of `salvage`."""

    #: How many sessions gained anything, and how many messages and parts they gained.
    sessions: int
    messages: int
    parts: int
    path: str
    found: tuple[SalvagedSession, ...]
    #: False if the file is missing or empty, or nothing in it looks like SQLite.
    recognised: bool

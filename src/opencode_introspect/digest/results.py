"""What `list --detail` returns."""

from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.session import Session


class ChangedFile(NamedTuple):
    """A file that a session changed, with the numbers of lines that tools added and removed."""

    #: Relative to the session's directory, if the file is inside it.
    path: str
    added: int
    removed: int
    #: A tool replaced all of it, and the app did not record the old text. Those lines do not count.
    overwritten: bool


class Work(NamedTuple):
    """What a session and its subagents did within a span of time, without what was undone."""

    #: The time of the session's last message in the span.
    last_active: datetime
    #: How many prompts the user sent.
    turns: int
    #: The start of each of those prompts that has a text, oldest first. If the span has none, the
    #: prompt that the work answered.
    asked: tuple[str, ...]
    #: The start of what the model said last.
    said: str
    #: The most changed file is first.
    files: tuple[ChangedFile, ...]
    #: The subject of each commit, oldest first. It is empty if the session does not show it.
    commits: tuple[str, ...]
    #: As in `usage`: what the app recorded, and the list price of the calls with no recorded cost.
    cost: float
    estimate: float | None


class SessionWork(NamedTuple):
    """One session of a digest."""

    session: Session
    work: Work


class Digest(NamedTuple):
    """The work of the sessions that pass some filters. A subagent counts with its parent."""

    #: Up to the limit.
    sessions: tuple[SessionWork, ...]
    #: How many sessions there are without the limit, and what they all cost in the span.
    total: int
    cost: float
    estimate: float | None

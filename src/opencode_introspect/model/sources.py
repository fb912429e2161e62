"""The interface through which the archive reads a source of sessions.

docs/glossary.md explains stamp, fingerprint, head and group.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from opencode_introspect.model.filters import Filters
    from opencode_introspect.model.records import Record
    from opencode_introspect.model.session import Session


class SessionReading(NamedTuple):
    """What a source holds of one session now."""

    #: Every group, in order, with a stamp that changes whenever the group does.
    stamps: dict[str, str]
    #: The records of the head, and of each group whose stamp was not known.
    records: list[Record]
    #: What could not be read. If there are any, missing records do not count as vanished.
    problems: tuple[str, ...] = ()
    #: Reads on, if the session is too large for one reading. Only the last has all `stamps`.
    read_more: Callable[[], SessionReading] | None = None
    #: The session that started it, if that is known. It is forgotten together with that one.
    parent_id: str | None = None


class Survey(NamedTuple):
    """The sessions that a source holds now."""

    #: Every session in a source, with a value that changes whenever the session does.
    #: New sessions are archived in this order, so a subagent should follow its parent.
    fingerprints: dict[str, str]
    #: What could not be read. If there are any, missing sessions do not count as vanished.
    problems: tuple[str, ...] = ()


class Source(Protocol):
    """A store, backup or export file. Its methods raise `SourceError` when it is unreadable."""

    #: The name of the app that wrote it.
    app: str

    @property
    def name(self) -> str:
        """The source's name in the archive."""

    @property
    def path(self) -> str: ...

    def stamp(self) -> str:
        """Return a text that changes whenever the source does. This takes a few `stat` calls."""

    def changed_little(self, since: str) -> bool:
        """Return whether all changes after the stamp `since` are sure to be quick to read."""

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        """Fingerprint all sessions. `known` has those from the stamp `since`, for reuse."""

    def fingerprint(self, session_id: str) -> str | None:
        """Fingerprint one session. Return None if it is not there."""

    def size(self, session_id: str) -> int:
        """Estimate how many bytes reading the session would take."""

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        """Read a session, except the groups whose stamp equals the one in `known`.

        Return None if the session is not there.
        """

    def portable(self, session_ids: list[str]) -> Source:
        """Return a copy that can be pickled, so that another process can read these sessions."""

    def list_sessions(self) -> Iterable[Session]:
        """Describe all sessions without reading their messages."""

    def message_times(self, span: Filters) -> dict[str, list[int]]:
        """Return, by session, the times of the user's and the models' messages in a span.

        This is much quicker than reading the sessions. A session that is left out has no such
        message here. One with an empty list may have some, and must be read to tell.
        """

    def close(self) -> None: ...


class FoundSources(NamedTuple):
    """The result of a search for sources."""

    sources: list[Source]
    #: The name of the source that its app uses now, or "".
    live: str
    #: What the user should be told immediately, such as files that were not opened.
    warnings: tuple[str, ...] = ()

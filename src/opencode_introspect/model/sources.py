"""The contract between a source and the archive."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from opencode_introspect.model.records import Record
    from opencode_introspect.model.session import Session


class SessionReading(NamedTuple):
    """What a source holds of one session now."""

    #: Every group, in order, with a stamp that changes whenever the group does.
    stamps: dict[str, str]
    #: The records of the head, and of each group whose stamp was not known.
    records: list[Record]
    #: What could not be read. With any, a missing record is not taken to have vanished.
    problems: tuple[str, ...] = ()


class Survey(NamedTuple):
    #: Every session in a source, with a value that changes whenever the session does.
    fingerprints: dict[str, str]
    #: With any, a missing session is not taken to have vanished.
    problems: tuple[str, ...] = ()


class Source(Protocol):
    """A place that holds sessions. Its methods raise `SourceError` when it is unreadable."""

    #: The name of the app that wrote it.
    app: str

    @property
    def name(self) -> str:
        """What the archive calls it."""

    @property
    def path(self) -> str: ...

    def stamp(self) -> str:
        """A few `stat` calls' worth of state. If it equals an earlier one, nothing changed."""

    def changed_little(self, since: str) -> bool:
        """Whether all that changed after the stamp `since` is sure to be quick to read."""

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        """Fingerprint all sessions. `known` was true at the stamp `since`, and may be reused."""

    def fingerprint(self, session_id: str) -> str | None:
        """Fingerprint one session, if it is there."""

    def size(self, session_id: str) -> int:
        """About how many bytes reading the session would take."""

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        """Read a session, if it is there, leaving out the groups whose stamp is `known`."""

    def portable(self, session_ids: list[str]) -> Source:
        """A source that can be pickled, and can then read these sessions."""

    def glance(self) -> Iterable[Session]:
        """Describe all sessions without reading their messages."""

    def close(self) -> None: ...


class FoundSources(NamedTuple):
    sources: list[Source]
    #: The name of the one that its app uses now, or "".
    live: str
    #: What the user should know at once, such as files that were not opened.
    warnings: tuple[str, ...] = ()

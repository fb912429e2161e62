"""Salvaged records as a source, so that they reach the archive as all others do."""

from collections.abc import Iterable, Mapping

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey

# With a problem, the archive takes nothing to have vanished. So a poorer salvage loses no find.
_PARTIAL = ("Salvage yields only what the archive lacks.",)
_ALWAYS_NEW = "new"


class FoundRecords:
    """Some records that the archive lacks, held in memory."""

    app = NAME

    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        self.records: dict[str, list[Record]] = {}
        self.bytes = 0

    def add(self, session_id: str, record: Record) -> None:
        self.records.setdefault(session_id, []).append(record._replace(source=self.name))
        self.bytes += len(record.body)

    def stamp(self) -> str:
        return _ALWAYS_NEW

    def changed_little(self, since: str) -> bool:
        return False

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        return Survey(dict.fromkeys(self.records, _ALWAYS_NEW), _PARTIAL)

    def fingerprint(self, session_id: str) -> str | None:
        return _ALWAYS_NEW if session_id in self.records else None

    def size(self, session_id: str) -> int:
        return sum(len(record.body) for record in self.records.get(session_id, ()))

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        records = self.records[session_id]
        return SessionReading({record.group: _ALWAYS_NEW for record in records}, records, _PARTIAL)

    def portable(self, session_ids: list[str]) -> "FoundRecords":
        share = FoundRecords(self.name, self.path)
        share.records = {session_id: self.records[session_id] for session_id in session_ids}
        return share

    def glance(self) -> Iterable[Session]:
        return ()

    def close(self) -> None:
        self.records, self.bytes = {}, 0

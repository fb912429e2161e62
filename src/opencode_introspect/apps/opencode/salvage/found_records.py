"""Present salvaged records as a `Source`, so that the archive stores them like any others."""

from collections.abc import Iterable, Mapping

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey

# When a source reports a problem, the archive does not mark absent records as vanished. So a later
# salvage that finds less takes nothing away.
_PROBLEMS = ("Salvage yields only what the archive lacks.",)
# Used as every stamp and fingerprint. After a problem, the archive reads a source again anyway.
_ALWAYS_NEW = "new"


class FoundRecords:
    """A batch of salvaged records in memory. It implements the `Source` protocol."""

    app = NAME

    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        self.records: dict[str, list[Record]] = {}
        self.total_bytes = 0

    def add(self, session_id: str, record: Record) -> None:
        self.records.setdefault(session_id, []).append(record._replace(source=self.name))
        self.total_bytes += len(record.body)

    def stamp(self) -> str:
        return _ALWAYS_NEW

    def changed_little(self, since: str) -> bool:
        return False

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        return Survey(dict.fromkeys(self.records, _ALWAYS_NEW), _PROBLEMS)

    def fingerprint(self, session_id: str) -> str | None:
        return _ALWAYS_NEW if session_id in self.records else None

    def size(self, session_id: str) -> int:
        return sum(len(record.body) for record in self.records.get(session_id, ()))

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        records = self.records[session_id]
        stamps = {record.group: _ALWAYS_NEW for record in records}
        return SessionReading(stamps, records, _PROBLEMS)

    def portable(self, session_ids: list[str]) -> "FoundRecords":
        subset = FoundRecords(self.name, self.path)
        subset.records = {session_id: self.records[session_id] for session_id in session_ids}
        return subset

    def list_sessions(self) -> Iterable[Session]:
        return ()

    def message_times(self, span: Filters) -> dict[str, list[int]]:
        return {}

    def close(self) -> None:
        self.records, self.total_bytes = {}, 0

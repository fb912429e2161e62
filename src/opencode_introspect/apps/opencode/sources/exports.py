"""Read a file that `opencode export` or `opencode session export` wrote."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.sources import export_parsing, export_values, scrubbed_ids
from opencode_introspect.apps.opencode.values import MISREAD
from opencode_introspect.apps.record_files import out_of_memory_message
from opencode_introspect.errors import SourceError
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey
from opencode_introspect.support import jsonio, nesting
from opencode_introspect.support.file_stamps import digest, file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import Json, label, obj, objects, parsed

# JSON that is nested too deeply for Python's parser is cut to this depth.
_DEEPEST_KEPT = 500
# Increase it when a file gives other records than before, so that the next sync reads it again.
_READER_VERSION = 2


class _ExportedSession(NamedTuple):
    #: The key is the group, kind and key of a record. The session's own record is the first.
    records: dict[tuple[str, str, str], Record]
    problems: list[str]


class ExportSource:
    """An export file as a `Source`. That protocol describes the methods."""

    app = NAME

    def __init__(self, name: str, path: str, *, optional: bool = False) -> None:
        """An `optional` file was found in a folder. It is no error if it is not an export."""
        self.name = name
        self.path = path
        self.optional = optional

    @cached_property
    def _sessions(self) -> dict[str, _ExportedSession]:
        try:
            return self._read_file()
        except export_parsing.NotAnExportError:
            if not self.optional:
                raise
            return {}
        except MemoryError:
            message = out_of_memory_message(tilde(self.path), os.path.getsize(self.path))
            raise SourceError(message) from None

    def close(self) -> None:
        self.__dict__.pop("_sessions", None)

    def stamp(self) -> str:
        return f"{_READER_VERSION} {file_stamp(self.path, settled=True)}"

    def _fingerprint(self) -> str:
        """All sessions in a file share one fingerprint."""
        return f"{_READER_VERSION} {file_stamp(self.path)}"

    def changed_little(self, since: str) -> bool:
        return True  # Listing the sessions would parse the whole file too.

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        return Survey(dict.fromkeys(self._sessions, self._fingerprint()))

    def fingerprint(self, session_id: str) -> str | None:
        return self._fingerprint() if session_id in self._sessions else None

    def size(self, session_id: str) -> int:
        return 0  # The file has been parsed by the time anyone asks.

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        if (exported := self._sessions.get(session_id)) is None:
            return None
        records = list(exported.records.values())
        stamps = dict.fromkeys((record.group for record in records), digest(self._fingerprint()))
        return SessionReading(stamps, records, tuple(exported.problems))

    def portable(self, session_ids: list[str]) -> "ExportSource":
        copy = ExportSource(self.name, self.path)
        copy._sessions = {session_id: self._sessions[session_id] for session_id in session_ids}
        return copy

    def list_sessions(self) -> Iterator[Session]:
        for session_id, exported in self._sessions.items():
            session_record = next(iter(exported.records.values()))
            row = sessions.info_as_row(parsed(session_record.body))
            yield sessions.describe(session_id, row, still_in_source=True)

    def message_times(self, span: Filters) -> dict[str, list[int]]:
        """Ask for every session to be read. That adds little to parsing the file."""
        return {session_id: [] for session_id in self._sessions}

    def _read_file(self) -> dict[str, _ExportedSession]:
        content = export_parsing.read_text(self.path)
        try:
            return self._sessions_in(content)
        except RecursionError:
            return self._sessions_in(nesting.cut(content, _DEEPEST_KEPT))

    def _sessions_in(self, content: str) -> dict[str, _ExportedSession]:
        exported: dict[str, _ExportedSession] = {}
        for export in export_parsing.find_exports(content, tilde(self.path)):
            self._add(exported, export, parent_id=None)
            # `ocin export` adds the key `subagents`.
            for subagent in export_parsing.exports_among(export.get("subagents")):
                self._add(exported, subagent, parent_id=export["info"]["id"])
        return exported

    def _add(
        self, exported: dict[str, _ExportedSession], export: Json, *, parent_id: str | None
    ) -> None:
        """Correct an export's values and ids, and add its records to `exported`."""
        bad_values = export_values.convert(export, is_v2=export_parsing.is_v2(export))
        scrubbed_ids.replace_session_ids(export["info"], export["messages"], parent_id)
        session_id = str(label(export["info"]["id"]))
        is_v2 = export_parsing.is_v2(export)
        correctable = next((value for value in bad_values if value.can_be_corrected), None)
        session_record = self._record(
            HEAD,
            kinds.SESSION_INFO_V2 if is_v2 else kinds.SESSION_INFO,
            session_id,
            columns={MISREAD: str(correctable)} if correctable else {},
            data=export["info"],
        )
        records = [
            session_record,
            *self._spill_records(export),
            *self._message_records(export["messages"], session_id, is_v2=is_v2),
        ]
        session = exported.setdefault(session_id, _ExportedSession({}, []))
        session.records.update((record.slot, record) for record in records)
        where = f"{session_id} of {tilde(self.path)}"
        session.problems.extend(export_values.describe_problems(bad_values, where))

    def _spill_records(self, export: Json) -> Iterator[Record]:
        """Yield the spill files that `ocin export` put under the key `spilled`."""
        for spill in objects(export.get("spilled")):
            message_id = label(spill.get("messageID"))
            path = label(spill.get("path"))
            content = label(spill.get("text"))
            if message_id and path and content:
                yield Record(
                    group=message_id,
                    kind=kinds.SPILL,
                    key=path,
                    columns={},
                    body=content.encode(),
                    source=self.name,
                )

    def _message_records(
        self, messages: list[object], session_id: str, *, is_v2: bool
    ) -> Iterator[Record]:
        # 1.x wraps each message as {"info": …, "parts": […]}.
        bodies = messages if is_v2 else [obj(message).get("info", message) for message in messages]
        message_ids = scrubbed_ids.record_ids("msg", bodies, session_id)
        scrubbed_ids.replace_prompt_ids(bodies, message_ids)
        for position, (message_id, body) in enumerate(zip(message_ids, bodies, strict=True)):
            columns = {"position": position}
            if is_v2:
                group = HEAD if obj(body).get("type") == kinds.MOVED else message_id
                yield self._record(group, kinds.SESSION_MESSAGE, message_id, columns, body)
                continue
            yield self._record(message_id, kinds.MESSAGE, message_id, columns, body)
            wrapper = obj(messages[position])
            if "info" in wrapper and isinstance(wrapper.get("parts"), list):
                yield from self._part_records(wrapper["parts"], message_id)

    def _part_records(self, parts: list[object], message_id: str) -> Iterator[Record]:
        part_ids = scrubbed_ids.record_ids("prt", parts, message_id)
        for position, (part_id, part) in enumerate(zip(part_ids, parts, strict=True)):
            yield self._record(message_id, kinds.PART, part_id, {"position": position}, part)

    def _record(self, group: str, kind: str, key: str, columns: Json, data: object) -> Record:
        body = jsonio.dumps(data)
        return Record(group=group, kind=kind, key=key, columns=columns, body=body, source=self.name)

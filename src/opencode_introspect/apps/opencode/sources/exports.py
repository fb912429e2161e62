"""A file that `opencode export` or `opencode session export` wrote, as a source."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.sources import retyped, scrubbed
from opencode_introspect.apps.opencode.sources.bodies import out_of_memory, too_large
from opencode_introspect.apps.opencode.values import MISREAD, Json, label, obj, objects, parsed
from opencode_introspect.errors import SourceError
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey
from opencode_introspect.support import jsonio, nesting
from opencode_introspect.support.file_stamps import digest, file_stamp
from opencode_introspect.support.folders import tilde

# A JSON object that starts a line, or follows the banner with no line break between.
_START = r'(?m)(?:^[ \t\ufeff]*|ses_\w+)(\[\s*)?(\{)\s*"'
# A file that Python cannot parse for its depth is cut to this.
_DEEPEST_KEPT = 500
# Raise it when a file gives other records than before, so that the next sync reads it again.
_READER_VERSION = 2


class NotAnExportError(SourceError):
    """The file is readable, and is something else."""


class _Exported(NamedTuple):
    """What a file has of one session."""

    #: By group, kind and key. The session's own record is the first.
    records: dict[tuple[str, str, str], Record]
    problems: list[str]


class ExportSource:
    app = NAME

    def __init__(self, name: str, path: str, *, optional: bool = False) -> None:
        """An `optional` file was found in a folder, and may be anything."""
        self.name, self.path, self.optional = name, path, optional

    @cached_property
    def _sessions(self) -> dict[str, _Exported]:
        try:
            return _sessions_in(self.path, self.name)
        except NotAnExportError:
            if not self.optional:
                raise
            return {}

    def close(self) -> None:
        self.__dict__.pop("_sessions", None)

    def stamp(self) -> str:
        return f"{_READER_VERSION} {file_stamp(self.path, settled=True)}"

    def _fingerprint(self) -> str:
        return f"{_READER_VERSION} {file_stamp(self.path)}"

    def changed_little(self, since: str) -> bool:
        return True  # A glance would parse all of it too.

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        return Survey(dict.fromkeys(self._sessions, self._fingerprint()))

    def fingerprint(self, session_id: str) -> str | None:
        return self._fingerprint() if session_id in self._sessions else None

    def size(self, session_id: str) -> int:
        return 0  # It has been parsed by the time anyone asks.

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        if (exported := self._sessions.get(session_id)) is None:
            return None
        records, stamp = list(exported.records.values()), digest(self._fingerprint())
        return SessionReading({r.group: stamp for r in records}, records, tuple(exported.problems))

    def portable(self, session_ids: list[str]) -> "ExportSource":
        copy = ExportSource(self.name, self.path)
        copy._sessions = {id_: self._sessions[id_] for id_ in session_ids}
        return copy

    def glance(self) -> Iterator[Session]:
        for session_id, exported in self._sessions.items():
            head = next(iter(exported.records.values()))
            yield sessions.describe(session_id, sessions.info_as_row(parsed(head.body)), held=True)


def _sessions_in(path: str, source: str) -> dict[str, _Exported]:
    name = tilde(path)
    try:
        content = _text_of(path)
        try:
            return _by_session(_exports(content, name), name, source)
        except RecursionError:
            return _by_session(_exports(nesting.cut(content, _DEEPEST_KEPT), name), name, source)
    except MemoryError:
        raise SourceError(out_of_memory(name, os.path.getsize(path))) from None


def _text_of(path: str) -> str:
    name = tilde(path)
    try:
        if problem := too_large(name, os.path.getsize(path)):
            raise SourceError(problem)
        with open(path, "rb") as file:
            raw = file.read()
        return raw.decode(json.detect_encoding(raw), "surrogatepass")
    except OSError as error:
        raise SourceError(f"Cannot read {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        failure = SourceError if b'"info"' in raw[:4096] else NotAnExportError
        raise failure(
            f"{name} is not UTF-8 or UTF-16 text (byte {error.start}). If it is an export, "
            "save it as UTF-8 or export the session again."
        ) from error


def _exports(content: str, name: str) -> Iterator[Json]:
    """The exports in a file, between whatever else a shell put there."""
    start, position, found = re.compile(_START), 0, False
    while match := start.search(content, position):
        try:
            value, position = json.JSONDecoder().raw_decode(
                content, match.start(1 if match[1] else 2)
            )
        except ValueError as error:
            failure = SourceError if '"info"' in content[position:] else NotAnExportError
            raise failure(
                f"{name} is cut off or is not valid JSON ({error}). Export the session again, "
                "into a file and not a pipe: OpenCode can exit before a pipe drains."
            ) from error
        for export in filter(_is_export, objects(value if isinstance(value, list) else [value])):
            found = True
            yield export
    if not found:
        raise NotAnExportError(
            f"{name} is neither an OpenCode database nor an export, which is a JSON object with "
            "`info` and `messages`. Make one with: opencode export SESSION_ID > session.json"
        )


def _is_export(value: Json) -> bool:
    return bool(label(obj(value.get("info")).get("id"))) and type(value.get("messages")) is list


def _is_v2(export: Json) -> bool:
    return "location" in export["info"] or any("type" in m for m in objects(export["messages"]))


def _by_session(exports: Iterator[Json], name: str, source: str) -> dict[str, _Exported]:
    found: dict[str, _Exported] = {}
    for outer in exports:
        # `ocin export` adds `subagents` and `spilled`.
        for export in (outer, *filter(_is_export, objects(outer.get("subagents")))):
            faults = retyped.convert(export, is_v2=_is_v2(export))
            parent_id = None if export is outer else outer["info"]["id"]
            scrubbed.replace_session_ids(export["info"], export["messages"], parent_id)
            session_id = str(label(export["info"]["id"]))
            misread = next((fault for fault in faults if fault.can_be_corrected), None)
            columns = {MISREAD: str(misread)} if misread else {}
            records, problems = found.setdefault(session_id, _Exported({}, []))
            records.update((r[:3], r) for r in _records(export, session_id, columns, source))
            problems += retyped.problems(faults, f"{session_id} of {name}")
    return found


def _records(export: Json, session_id: str, columns: Json, source: str) -> Iterator[Record]:
    """`columns` are for the session's own record."""
    messages, is_v2 = export["messages"], _is_v2(export)
    kind = kinds.SESSION_INFO_V2 if is_v2 else kinds.SESSION_INFO
    yield Record(HEAD, kind, session_id, columns, jsonio.dumps(export["info"]), source)
    for spill in objects(export.get("spilled")):
        group, name, content = (label(spill.get(field)) for field in ("messageID", "path", "text"))
        if group and name and content:
            yield Record(group, kinds.SPILL, name, {}, content.encode(), source)

    bodies = [m if is_v2 or "info" not in obj(m) else m["info"] for m in messages]
    keys = scrubbed.record_ids("msg", bodies, session_id)
    scrubbed.replace_prompt_ids(bodies, keys)
    for position, (key, body) in enumerate(zip(keys, bodies, strict=True)):
        place = {"position": position}
        if is_v2:
            group = HEAD if obj(body).get("type") == kinds.MOVED else key
            yield Record(group, kinds.SESSION_MESSAGE, key, place, jsonio.dumps(body), source)
            continue
        yield Record(key, kinds.MESSAGE, key, place, jsonio.dumps(body), source)
        parts = obj(messages[position]).get("parts") if body is not messages[position] else None
        if isinstance(parts, list):
            part_keys = scrubbed.record_ids("prt", parts, key)
            for n, (part_key, part) in enumerate(zip(part_keys, parts, strict=True)):
                yield Record(key, kinds.PART, part_key, {"position": n}, jsonio.dumps(part), source)

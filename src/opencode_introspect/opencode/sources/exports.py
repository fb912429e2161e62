"""A file that `opencode export` or `opencode session export` wrote, as a source."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from opencode_introspect.errors import SourceError
from opencode_introspect.model.records import HEAD, MAX_RECORD_BYTES, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Reading, Survey
from opencode_introspect.opencode import kinds
from opencode_introspect.opencode.reading import sessions
from opencode_introspect.opencode.sources import retyped
from opencode_introspect.opencode.sources.spill import too_large
from opencode_introspect.opencode.sources.stamps import digest, file_stamp
from opencode_introspect.opencode.values import Json, label, obj, objects, parsed
from opencode_introspect.support import jsonio
from opencode_introspect.support.folders import tilde

# A JSON object that starts a line, or follows the banner with no line break between.
_START = r'(?m)(?:^[ \t\ufeff]*|ses_\w+)(\[\s*)?(\{)\s*"'


class NotAnExportError(SourceError):
    """The file is readable, and is something else."""


class _Exported(NamedTuple):
    """What a file has of one session."""

    #: By group, kind and key. The session's own record is the first.
    records: dict[tuple[str, str, str], Record]
    problems: list[str]


class ExportSource:
    def __init__(self, name: str, path: str, *, optional: bool = False) -> None:
        """An `optional` file was found in a folder, and may be anything."""
        self.name, self.path, self.optional = name, path, optional

    @cached_property
    def _sessions(self) -> dict[str, _Exported]:
        found: dict[str, _Exported] = {}
        try:
            for export in _exports(self.path):
                session_id = str(label(export["info"]["id"]))
                records, problems = found.setdefault(session_id, _Exported({}, []))
                records.update((r[:3], r) for r in _records(export, self.name))
                where = f"{session_id} of {tilde(self.path)}"
                problems += retyped.problems(export, where, is_v2=_is_v2(export))
        except NotAnExportError:
            if not self.optional:
                raise
        return found

    def close(self) -> None:
        self.__dict__.pop("_sessions", None)

    def stamp(self) -> str:
        return file_stamp(self.path, settled=True)

    def changed_little(self, since: str) -> bool:
        return True  # A glance would parse all of it too.

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        return Survey(dict.fromkeys(self._sessions, file_stamp(self.path)))

    def fingerprint(self, session_id: str) -> str | None:
        return file_stamp(self.path) if session_id in self._sessions else None

    def size(self, session_id: str) -> int:
        return 0  # It has been parsed by the time anyone asks.

    def read(self, session_id: str, known: Mapping[str, str]) -> Reading | None:
        if (exported := self._sessions.get(session_id)) is None:
            return None
        records, stamp = list(exported.records.values()), digest(file_stamp(self.path))
        return Reading({r.group: stamp for r in records}, records, tuple(exported.problems))

    def portable(self, session_ids: list[str]) -> "ExportSource":
        copy = ExportSource(self.name, self.path)
        copy._sessions = {id_: self._sessions[id_] for id_ in session_ids}
        return copy

    def glance(self) -> Iterator[Session]:
        for session_id, exported in self._sessions.items():
            head = next(iter(exported.records.values()))
            yield sessions.describe(session_id, sessions.info_as_row(parsed(head.body)), held=True)


def _exports(path: str) -> Iterator[Json]:
    """The exports in a file, between whatever else a shell put there."""
    name = tilde(path)
    try:
        if (size := os.path.getsize(path)) > MAX_RECORD_BYTES:
            raise SourceError(too_large(name, size))
        with open(path, "rb") as file:
            raw = file.read()
        content = raw.decode(json.detect_encoding(raw), "surrogatepass")
    except OSError as error:
        raise SourceError(f"Cannot read {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        failure = SourceError if b'"info"' in raw[:4096] else NotAnExportError
        raise failure(
            f"{name} is not UTF-8 or UTF-16 text (byte {error.start}). If it is an export, "
            "save it as UTF-8 or export the session again."
        ) from error

    start, position, found = re.compile(_START), 0, False
    while match := start.search(content, position):
        try:
            value, position = json.JSONDecoder().raw_decode(
                content, match.start((match[1] and 1) or 2)
            )
        except (ValueError, RecursionError) as error:
            failure = SourceError if '"info"' in content[position:] else NotAnExportError
            raise failure(
                f"{name} is cut off or is not valid JSON ({error}). Export the session again, "
                "into a file and not a pipe: OpenCode can exit before a pipe drains."
            ) from error
        outer = objects(value if isinstance(value, list) else [value])
        for export in (e for one in outer for e in (one, *objects(one.get("subagents")))):
            if label(obj(export.get("info")).get("id")) and type(export.get("messages")) is list:
                found = True
                yield export
    if not found:
        raise NotAnExportError(
            f"{name} is neither an OpenCode database nor an export, which is a JSON object with "
            "`info` and `messages`. Make one with: opencode export SESSION_ID > session.json"
        )


def _is_v2(export: Json) -> bool:
    return "location" in export["info"] or any("type" in m for m in objects(export["messages"]))


def _records(export: Json, source: str) -> Iterator[Record]:
    info, messages, is_v2 = export["info"], export["messages"], _is_v2(export)
    kind = kinds.SESSION_INFO_V2 if is_v2 else kinds.SESSION_INFO
    yield Record(HEAD, kind, str(label(info["id"])), {}, jsonio.dumps(info), source)
    for spill in objects(export.get("spilled")):  # `ocin export` adds these, and `subagents`.
        group, name, content = (label(spill.get(field)) for field in ("messageID", "path", "text"))
        if group and name and content:
            yield Record(group, kinds.SPILL, name, {}, content.encode(), source)

    bodies = [m if is_v2 or "info" not in obj(m) else m["info"] for m in messages]
    for position, (key, body) in enumerate(zip(_keys(bodies, "msg"), bodies, strict=True)):
        place = {"position": position}
        if is_v2:
            group = HEAD if obj(body).get("type") == kinds.MOVED else key
            yield Record(group, kinds.SESSION_MESSAGE, key, place, jsonio.dumps(body), source)
            continue
        yield Record(key, kinds.MESSAGE, key, place, jsonio.dumps(body), source)
        parts = obj(messages[position]).get("parts") if body is not messages[position] else None
        if isinstance(parts, list):
            for n, (part_key, part) in enumerate(zip(_keys(parts, key), parts, strict=True)):
                yield Record(key, kinds.PART, part_key, {"position": n}, jsonio.dumps(part), source)


def _keys(bodies: list[Any], scope: str) -> Iterator[str]:
    """A key for each message or part: its id, unless a secret scrubber has overwritten that.

    Then the key is made of what the same record has in another export of its session.
    """
    ids = [label(obj(body).get("id")) or "" for body in bodies]
    counts, seen = Counter(ids), Counter[str]()
    for id_, body in zip(ids, bodies, strict=True):
        if (
            counts[id_] == 1
            and re.fullmatch(r"[a-z]{3}_\w+", id_)
            and "redacted" not in id_.lower()
        ):
            yield id_
        else:
            mark = f"{scope} {obj(obj(body).get('time')).get('created') if scope == 'msg' else ''}"
            seen[mark] += 1
            yield f"{id_}~{digest(f'{mark} {seen[mark]}')[-8:]}"

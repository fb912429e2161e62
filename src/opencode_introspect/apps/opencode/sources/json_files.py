"""Read the JSON files of OpenCode 0.x to 1.1.

OpenCode rewrites these files in place, which does not change their folder's time. A store can have
446,000 of them, too many to check for every command. But OpenCode only rewrites the messages of a
running session. So a check for changes covers each session's own file and message folder, and
every file of the sessions that were written last.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.merged_message import created_time
from opencode_introspect.apps.opencode.sources.json_layouts import (
    ProjectLayout,
    SessionPaths,
    SharedLayout,
    json_ids,
    list_folder,
    read_object,
)
from opencode_introspect.apps.opencode.sources.orphan_parts import find_lost_messages
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.apps.record_files import read_file
from opencode_introspect.errors import SourceError
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey
from opencode_introspect.support.file_stamps import digest, file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import label, parsed

# The latest sessions are checked file by file, until they add up to this many messages.
_WATCHED_MESSAGES = 400
_TYPICAL_MESSAGE_BYTES = 12_000


class JsonSource:
    """A folder of JSON files as a `Source`. That protocol describes the methods."""

    app = NAME

    def __init__(self, name: str, layout: SharedLayout | ProjectLayout, *, in_use: bool) -> None:
        """Unless the files are `in_use`, only folders are checked."""
        self.name = name
        self.layout = layout
        self.in_use = in_use
        self.path = layout.root
        #: For each session, the messages that have only parts left. Only a first survey finds them.
        self._lost_messages: dict[str, list[str]] = {}

    @cached_property
    def _sessions(self) -> dict[str, SessionPaths]:
        return {
            session_id: paths
            for session_id, paths in self.layout.sessions().items()
            if label(session_id) == session_id  # A name that is not valid UTF-8 is no id.
        }

    @cached_property
    def _quick_stamps(self) -> dict[str, str]:
        return {session_id: _quick_stamp(paths) for session_id, paths in self._sessions.items()}

    @cached_property
    def _latest_sessions(self) -> list[str]:
        """The sessions that were written last, and so may still be running."""

        def last_written(session_id: str) -> int:
            stamps = [stamp for stamp in self._quick_stamps[session_id].split() if stamp != "-"]
            return max((int(stamp.rpartition(":")[2]) for stamp in stamps), default=0)

        latest = []
        message_count = 0
        for session_id in sorted(self._sessions, key=last_written, reverse=True):
            latest.append(session_id)
            message_count += len(list_folder(self._sessions[session_id].messages))
            if message_count > _WATCHED_MESSAGES:
                break
        return latest

    def close(self) -> None:
        """Do nothing: no file stays open."""

    def stamp(self) -> str:
        with _as_source_error():
            stamps = [file_stamp(folder, settled=True) for folder in self.layout.folders()]
            if self.in_use:
                stamps += self._quick_stamps.values()
                stamps += map(self._fingerprint, self._latest_sessions)
            return digest(" ".join(stamps))

    def changed_little(self, since: str) -> bool:
        return False

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        with _as_source_error():
            if not since:  # The source has never been read in full.
                self._find_lost_messages()
            fingerprints = {
                session_id: known[session_id]
                for session_id, stamp in self._quick_stamps.items()
                if known.get(session_id, "").startswith(f"{digest(stamp)} ")
            }
            changed = self._sessions.keys() - fingerprints.keys()
            for session_id in [*changed, *self._latest_sessions, *self._lost_messages]:
                fingerprints[session_id] = self._fingerprint(session_id)
            return Survey(fingerprints)

    def _find_lost_messages(self) -> None:
        if isinstance(self.layout, SharedLayout):
            self._lost_messages = find_lost_messages(self.layout.parts, self._sessions)
            for session_id in self._lost_messages.keys() - self._sessions.keys():
                self._sessions[session_id] = self.layout.paths(session_id, project="")
                self._quick_stamps[session_id] = _quick_stamp(self._sessions[session_id])

    def fingerprint(self, session_id: str) -> str | None:
        with _as_source_error():
            return self._fingerprint(session_id) if session_id in self._sessions else None

    def _fingerprint(self, session_id: str) -> str:
        """Hash the quick stamp, and then the stamps of all the session's files."""
        paths = self._sessions[session_id]
        quick_stamp = _quick_stamp(paths)
        all_stamps = repr(self._group_stamps(session_id, {})) + file_stamp(paths.todo or "")
        return f"{digest(quick_stamp)} {digest(all_stamps)}"

    def _group_stamps(self, session_id: str, known: Mapping[str, str]) -> dict[str, str]:
        """Stamp each message that has its own file, or at least some parts."""
        paths = self._sessions[session_id]
        message_ids = json_ids(paths.messages)
        if isinstance(self.layout, ProjectLayout):
            message_ids += list_folder(paths.parts)
        message_ids += self._lost_messages.get(session_id, ())
        message_ids += (group for group in known if group != HEAD)
        stamps = {}
        for message_id in dict.fromkeys(message_ids):
            folder = f"{paths.parts}/{message_id}"
            part_stamps = [file_stamp(f"{folder}/{name}") for name in list_folder(folder)]
            message_stamp = file_stamp(f"{paths.messages}/{message_id}.json")
            if part_stamps or message_stamp != "-":
                stamps[message_id] = digest(" ".join([message_stamp, *part_stamps]))
        return stamps

    def size(self, session_id: str) -> int:
        with _as_source_error():
            paths = self._sessions.get(session_id)
            return len(list_folder(paths.messages)) * _TYPICAL_MESSAGE_BYTES if paths else 0

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        records: list[Record] = []
        problems: list[str] = []

        def add(group: str, kind: str, key: str, path: str | None) -> None:
            if path and (body := read_file(path, problems)) is not None:
                records.append(
                    Record(group=group, kind=kind, key=key, columns={}, body=body, source=self.name)
                )

        with _as_source_error():
            if (paths := self._sessions.get(session_id)) is None:
                return None
            stamps = self._group_stamps(session_id, known)
            add(HEAD, kinds.SESSION_INFO, session_id, paths.info)
            add(HEAD, kinds.TODO_LIST, session_id, paths.todo)
            add(HEAD, kinds.PROJECT_INFO, session_id, paths.project)
            for message_id, stamp in stamps.items():
                if known.get(message_id) == stamp:
                    continue
                add(message_id, kinds.MESSAGE, message_id, f"{paths.messages}/{message_id}.json")
                folder = f"{paths.parts}/{message_id}"
                for part_id in json_ids(folder):
                    add(message_id, kinds.PART, part_id, f"{folder}/{part_id}.json")
        records += read_spills(os.path.dirname(self.path), records, problems)
        info = next((parsed(r.body) for r in records if r.kind == kinds.SESSION_INFO), None)
        parent_id = label(info.get("parentID")) if info else None
        return SessionReading(stamps, records, tuple(problems), parent_id=parent_id)

    def portable(self, session_ids: list[str]) -> "JsonSource":
        copy = JsonSource(self.name, self.layout, in_use=self.in_use)
        copy._sessions = {session_id: self._sessions[session_id] for session_id in session_ids}
        copy._lost_messages = self._lost_messages
        return copy

    def list_sessions(self) -> Iterator[Session]:
        with _as_source_error():
            all_sessions = self._sessions
        for session_id, paths in all_sessions.items():
            info = read_object(paths.info)
            if info is None:
                yield sessions.stand_in(session_id)
            else:
                yield sessions.describe(
                    session_id, sessions.info_as_row(info), still_in_source=True
                )

    def message_times(self, span: Filters) -> dict[str, list[int]]:
        """Read the times from the message files. The far more numerous parts are skipped."""
        times: dict[str, list[int]] = {}
        with _as_source_error():
            for session_id, paths in self._sessions.items():
                message_ids = json_ids(paths.messages)
                for message_id in message_ids:
                    message = read_object(f"{paths.messages}/{message_id}.json") or {}
                    created = round(created_time(message))
                    if not created:
                        times.setdefault(session_id, [])
                    elif span.covers(created):
                        times.setdefault(session_id, []).append(created)
                is_own_folder = isinstance(self.layout, ProjectLayout)
                if is_own_folder and not set(list_folder(paths.parts)).issubset(message_ids):
                    times.setdefault(session_id, [])  # Only its parts can date a lost message.
        return times


@contextmanager
def _as_source_error() -> Iterator[None]:
    """Report a folder that cannot be listed as a `SourceError`."""
    try:
        yield
    except OSError as error:
        raise SourceError(f"Cannot read {tilde(error.filename)}: {error.strerror}.") from error


def _quick_stamp(paths: SessionPaths) -> str:
    """Stamp only a session's own file and its folder of messages."""
    return f"{file_stamp(paths.info)} {file_stamp(paths.messages)}"

"""The JSON files of OpenCode 0.x to 1.1 as a source.

OpenCode rewrites these files in place, which no folder's time shows, and a store can have 446,000
of them. It only rewrites the messages of a session that is running. So a look for changes covers
each session's own file and folder, and every file of the sessions that were written last.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.sources.bodies import contents
from opencode_introspect.apps.opencode.sources.layouts import (
    Places,
    ProjectLayout,
    SharedLayout,
    json_ids,
    names,
)
from opencode_introspect.apps.opencode.sources.orphans import lost_messages
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.apps.opencode.values import label, parsed
from opencode_introspect.errors import SourceError
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading, Survey
from opencode_introspect.support.file_stamps import digest, file_stamp
from opencode_introspect.support.folders import tilde

# The latest sessions are looked at file by file, until they come to this many messages.
_WATCHED_MESSAGES = 400
_BYTES_PER_MESSAGE = 12_000


class JsonSource:
    app = NAME

    def __init__(self, name: str, layout: SharedLayout | ProjectLayout, *, in_use: bool) -> None:
        """`in_use` is false beside a database: then only the folders are watched."""
        self.name, self.layout, self.in_use = name, layout, in_use
        self.path = layout.root
        #: Messages of which only parts are left, by session. A full survey finds them.
        self._orphans: dict[str, list[str]] = {}

    @contextmanager
    def _listing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SourceError(f"Cannot read {tilde(error.filename)}: {error.strerror}.") from error

    @cached_property
    def _sessions(self) -> dict[str, Places]:
        return {id_: places for id_, places in self.layout.sessions().items() if label(id_) == id_}

    @cached_property
    def _outlines(self) -> dict[str, str]:
        """A stamp of each session's own file and its folder of messages."""
        return {id_: _outline(places) for id_, places in self._sessions.items()}

    @cached_property
    def _latest(self) -> list[str]:
        def written(session_id: str) -> int:
            stamps = self._outlines[session_id].split()
            return max((int(s.rpartition(":")[2]) for s in stamps if s != "-"), default=0)

        latest, count = [], 0
        for session_id in sorted(self._sessions, key=written, reverse=True):
            latest.append(session_id)
            count += len(names(self._sessions[session_id].messages))
            if count > _WATCHED_MESSAGES:
                break
        return latest

    def close(self) -> None:
        """Nothing stays open."""

    def stamp(self) -> str:
        with self._listing():
            stamps = [file_stamp(folder, settled=True) for folder in self.layout.folders()]
            if self.in_use:
                stamps += self._outlines.values()
                stamps += map(self._fingerprint, self._latest)
            return digest(" ".join(stamps))

    def changed_little(self, since: str) -> bool:
        return False

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        with self._listing():
            if not since:  # It has never been read whole.
                self._find_orphans()
            found = {
                id_: known[id_]
                for id_, outline in self._outlines.items()
                if known.get(id_, "").startswith(f"{digest(outline)} ")
            }
            for id_ in (*(self._sessions.keys() - found.keys()), *self._latest, *self._orphans):
                found[id_] = self._fingerprint(id_)
            return Survey(found)

    def _find_orphans(self) -> None:
        if isinstance(self.layout, SharedLayout):
            self._orphans = lost_messages(self.layout.parts, self._sessions)
            for owner in self._orphans.keys() - self._sessions.keys():
                self._sessions[owner] = self.layout.places(owner, "")
                self._outlines[owner] = _outline(self._sessions[owner])

    def fingerprint(self, session_id: str) -> str | None:
        with self._listing():
            return self._fingerprint(session_id) if session_id in self._sessions else None

    def _fingerprint(self, session_id: str) -> str:
        places = self._sessions[session_id]
        outline = _outline(places)
        stamps = self._group_stamps(session_id, {})
        return f"{digest(outline)} {digest(repr(stamps) + file_stamp(places.todo or ''))}"

    def _group_stamps(self, session_id: str, known: Mapping[str, str]) -> dict[str, str]:
        places = self._sessions[session_id]
        own_parts = names(places.parts) if isinstance(self.layout, ProjectLayout) else []
        strays = (*own_parts, *self._orphans.get(session_id, ()), *(g for g in known if g != HEAD))
        stamps = {}
        for id_ in dict.fromkeys((*json_ids(places.messages), *strays)):
            folder = f"{places.parts}/{id_}"
            files = [file_stamp(f"{folder}/{name}") for name in names(folder)]
            own = file_stamp(f"{places.messages}/{id_}.json")
            if files or own != "-":
                stamps[id_] = digest(" ".join((own, *files)))
        return stamps

    def size(self, session_id: str) -> int:
        with self._listing():
            places = self._sessions.get(session_id)
            return len(names(places.messages)) * _BYTES_PER_MESSAGE if places else 0

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        with self._listing():
            if (places := self._sessions.get(session_id)) is None:
                return None
            stamps = self._group_stamps(session_id, known)
            files = [
                (HEAD, kinds.SESSION_INFO, session_id, places.info),
                (HEAD, kinds.TODO_LIST, session_id, places.todo),
                (HEAD, kinds.PROJECT_INFO, session_id, places.project),
            ]
            for id_, stamp in stamps.items():
                if known.get(id_) != stamp:
                    folder = f"{places.parts}/{id_}"
                    files.append((id_, kinds.MESSAGE, id_, f"{places.messages}/{id_}.json"))
                    files += [(id_, kinds.PART, p, f"{folder}/{p}.json") for p in json_ids(folder)]
        problems: list[str] = []
        records = [
            Record(group, kind, key, {}, body, self.name)
            for group, kind, key, path in files
            if path and (body := contents(path, problems)) is not None
        ]
        records += read_spills(os.path.dirname(self.path), records, problems)
        return SessionReading(stamps, records, tuple(problems))

    def portable(self, session_ids: list[str]) -> "JsonSource":
        copy = JsonSource(self.name, self.layout, in_use=self.in_use)
        copy._sessions = {id_: self._sessions[id_] for id_ in session_ids}
        copy._orphans = self._orphans
        return copy

    def glance(self) -> Iterator[Session]:
        with self._listing():
            every = self._sessions
        for session_id, places in every.items():
            info = parsed(contents(places.info, []) or b"")
            if info is None:
                yield sessions.orphan(session_id)
            else:
                yield sessions.describe(session_id, sessions.info_as_row(info), held=True)


def _outline(places: Places) -> str:
    return f"{file_stamp(places.info)} {file_stamp(places.messages)}"

"""The sessions in a folder of transcripts, and what belongs to them outside their own files."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from opencode_introspect.apps.claude_code.sources import layout, old_versions
from opencode_introspect.apps.claude_code.sources.sessions import (
    COUNT_MARK,
    INLINE_MARK,
    FoundSession,
)

#: Added to a fingerprint, this has a session read again although its files are unchanged.
_HAS_NEW_TITLE = " titled"


class FolderContents:
    """The sessions of one source, as they were when it was listed."""

    def __init__(self, sessions: dict[str, FoundSession], *, source: str, root: str | None) -> None:
        """`sessions` are those that have files. `root` is None outside a root folder."""
        self.sessions, self.source, self.root = sessions, source, root
        self.summaries = old_versions.Summaries(sessions)

    def every_session(self) -> Iterator[FoundSession]:
        for session in self.sessions.values():
            yield session
            yield from old_versions.inline_subagents(session)

    def find(self, session_id: str) -> FoundSession | None:
        if session_id in self.sessions or not layout.is_uuid(session_id):
            return self.sessions.get(session_id)
        parent = self._by_subagent_id_start.get(session_id.partition("-")[0])
        subagents = old_versions.inline_subagents(parent) if parent else []
        return next((subagent for subagent in subagents if subagent.id == session_id), None)

    @cached_property
    def _by_subagent_id_start(self) -> dict[str, FoundSession]:
        return {layout.subagent_id_start(s.id): s for s in self.sessions.values()}

    def fingerprint(self, session: FoundSession) -> str:
        """Return a session's fingerprint, with the number of its inline subagents if it has any.

        A session can be archived alone. The number then tells the next survey what is missing.
        """
        count = len(old_versions.inline_subagents(session))
        return f"{session.fingerprint}{COUNT_MARK}{count}" if count else session.fingerprint

    def fingerprints(self, known: Mapping[str, str]) -> dict[str, str]:
        """Fingerprint every session. Only those that differ from `known` are opened."""
        found = {session.id: session.fingerprint for session in self.sessions.values()}
        inline_counts: Counter[str] = Counter()
        for session_id, fingerprint in known.items():
            of_parent, _, parent_id = fingerprint.partition(INLINE_MARK)
            if parent_id and found.get(parent_id) == of_parent:
                found[session_id] = fingerprint
                inline_counts[parent_id] += 1
            elif session_id not in found and (subagent := self.find(session_id)):
                found[session_id] = subagent.fingerprint
        for parent_id, count in inline_counts.items():
            found[parent_id] += f"{COUNT_MARK}{count}"
        changed = [s for s in self.sessions.values() if known.get(s.id) != found[s.id]]
        for session in changed:
            if subagents := old_versions.inline_subagents(session):
                found[session.id] = f"{session.fingerprint}{COUNT_MARK}{len(subagents)}"
                found |= {subagent.id: subagent.fingerprint for subagent in subagents}
        if known:
            for session in self.summaries.titled_by(s for s in changed if s.id not in known):
                if session.id in known:
                    found[session.id] += _HAS_NEW_TITLE
        return found

    @cached_property
    def todo_files(self) -> dict[str, list[str]]:
        """The names of the todo lists in the root folder, by session."""
        by_session: dict[str, list[str]] = {}
        if not self.root:
            return by_session
        with suppress(OSError):
            for name in os.listdir(os.path.join(self.root, layout.TODOS)):
                by_session.setdefault(name.partition("-agent-")[0], []).append(name)
        return by_session

    def only(self, session_ids: list[str]) -> "FolderContents":
        """Return a small copy with which another process can read these sessions."""
        wanted = [session for session in map(self.find, session_ids) if session]
        parents = [self.sessions.get(session.parent_id or "") for session in wanted]
        sessions = {session.id: session for session in (*wanted, *parents) if session}
        copy = FolderContents(sessions, source=self.source, root=self.root)
        copy.summaries = self.summaries.only_for(wanted)
        copy.todo_files = {s.id: self.todo_files.get(s.id, []) for s in wanted}
        return copy

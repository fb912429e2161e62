"""Gather the facts that checks and repair plans need. This never syncs the archive."""

import os
from contextlib import suppress
from functools import cached_property

from opencode_introspect import __version__
from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.doctor import folders, prompt_history
from opencode_introspect.apps.claude_code.doctor.archived_sessions import ArchivedSessions
from opencode_introspect.apps.claude_code.doctor.retention import Retention, read_retention
from opencode_introspect.apps.claude_code.doctor.transcript_facts import (
    TranscriptFacts,
    read_facts,
)
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.folder import TranscriptFolder
from opencode_introspect.apps.claude_code.sources.sessions import FoundSession, SessionFile
from opencode_introspect.archive.store import now
from opencode_introspect.recovery import each_app
from opencode_introspect.recovery.app_state import AppState
from opencode_introspect.recovery.repair_notes import RepairNotes
from opencode_introspect.recovery.stuck import is_abandoned
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.workspace.workspace import Workspace, no_data

_CACHE_NAME = "doctor-claude-code.json"


class ClaudeState(AppState):
    """What is known of one folder of Claude Code's transcripts, and of their archived copies."""

    def __init__(self, workspace: Workspace, source: TranscriptFolder | None = None) -> None:
        """`source` is by default the root folder that Claude Code uses, even if that is missing."""
        super().__init__(workspace, NAME)
        self.now = now()
        root = layout.root_folder()
        self.source = source or TranscriptFolder(layout.source_name(root), root, root=root)
        self.root = self.source.root or self.source.path
        self.sessions = self.source.contents.sessions
        #: The transcript of each top-level session. Of several, it is the one written last.
        self.transcripts = {
            session.id: _newest(session)
            for session in self.sessions.values()
            if session.transcripts and not session.parent_id
        }

    @cached_property
    def archived(self) -> ArchivedSessions:
        foreign = self.origins.foreign_sources
        return ArchivedSessions(self.archive, source_name=self.source.name, foreign_sources=foreign)

    @cached_property
    def facts(self) -> dict[str, TranscriptFacts]:
        """The facts of each session that has a transcript. Only changed ones are read again."""
        cache = JsonNotes(self.workspace.storage.index_path, _CACHE_NAME)
        cached = cache.entries.get(self.source.name) or {}
        tokens = self.archived.tokens
        stamps = {
            session.id: f"{__version__} {session.fingerprint} {tokens.get(session.id)}"
            for session in self.sessions.values()
            if session.transcripts
        }
        entries = {i: cached[i] for i in stamps if cached.get(i, [""])[0] == stamps[i]}
        changed = [self.sessions[i] for i in stamps if i not in entries]
        results = read_facts([_newest(session) for session in changed])
        for done, (session, facts) in enumerate(zip(changed, results, strict=True), start=1):
            if isinstance(facts, OSError):
                path = tilde(_newest(session).path)
                self.workspace.reporter.warn(f"Cannot read {path}: {facts.strerror}.")
            else:
                with suppress(FileNotFoundError):  # The clean-up may be running.
                    entries[session.id] = [stamps[session.id], *self._compared(session, facts)]
            self.workspace.reporter.progress("Checking", done, len(changed))
        if entries != cached:
            with suppress(OSError):  # If it cannot be saved, the next run is only slower.
                cache.put(self.source.name, entries)
        return {i: TranscriptFacts(*entries.get(i, [""])[1:]) for i in stamps}

    def _compared(self, session: FoundSession, facts: TranscriptFacts) -> TranscriptFacts:
        """Add to a transcript's facts whether the archive has more of it."""
        if session.parent_id:
            return facts
        fuller = {v.source for v in self.archived.fuller_versions(session, _newest(session))}
        return facts._replace(
            is_shortened=bool(fuller - self.origins.foreign_sources.keys()),
            is_continued_elsewhere=bool(fuller & self.origins.foreign_sources.keys()),
        )

    def top_session(self, session_id: str) -> str:
        """Return the session whose subagent this is, or else the session itself."""
        if found := self.sessions.get(session_id):
            return found.parent_id or session_id
        place = self.archived.place(session_id)
        return str((place and place.columns.get("parent")) or session_id)

    def family(self, session_id: str) -> list[str]:
        """List a top-level session and its subagents, on disk or in the archive."""
        candidates = self._by_id_start.get(layout.subagent_id_start(session_id), [])
        subagents = [i for i in candidates if i != session_id and self.top_session(i) == session_id]
        return [session_id, *subagents]

    @cached_property
    def _by_id_start(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for session_id in sorted({*self.sessions, *self.archived.tokens}):
            grouped.setdefault(session_id.partition("-")[0], []).append(session_id)
        return grouped

    @cached_property
    def folders(self) -> dict[str, str]:
        """The folder in which Claude Code lists each session. It lacks those listed in none."""
        listed = {}
        decoded: dict[str, str | None] = {}
        for session_id, file in self.transcripts.items():
            name, folder = os.path.basename(file.project_folder), self.facts[session_id].folder
            if not folders.is_named_for(name, folder):
                if name not in decoded:
                    decoded[name] = folders.existing_folder(name)
                folder = decoded[name] or ""
            if folder:
                listed[session_id] = folder
        return listed

    def folder_of(self, session_id: str) -> str:
        """Return the folder that lists a session, or else the one that its records name."""
        return self.folders.get(session_id) or self.facts[session_id].folder

    def is_misfiled(self, session_id: str) -> bool:
        """Tell whether a session's folder exists, and Claude Code looks for another file there."""
        has_wrong_name = not self.transcripts[session_id].name.startswith(session_id)
        is_hidden = has_wrong_name or session_id not in self.folders
        is_in_root = self.source.root and layout.is_uuid(session_id)
        return bool(is_hidden and is_in_root and os.path.isdir(self.folder_of(session_id)))

    @cached_property
    def retention(self) -> Retention:
        return read_retention(self.root, {*self.folders.values(), os.path.abspath(os.curdir)})

    def modified(self, session_id: str) -> float:
        """Return when a session's transcript last changed, in Unix milliseconds."""
        if file := self.transcripts.get(session_id):
            return file.modified / 1_000_000
        place = self.archived.place(session_id)
        return float((place and place.columns.get("modified")) or 0)

    def is_abandoned(self, session_id: str) -> bool:
        return is_abandoned(self.modified(session_id), newest_use=self._newest_use, now=self.now)

    @cached_property
    def _newest_use(self) -> float:
        return max(map(self.modified, self.transcripts))

    @cached_property
    def repair_notes(self) -> RepairNotes:
        return RepairNotes(self.workspace.storage.archive_path, self.root)


def require_data(workspace: Workspace) -> None:
    """Raise `NoDataError` unless Claude Code was used here, or the archive has its sessions."""
    history = os.path.join(layout.root_folder(), prompt_history.FILE_NAME)
    if NAME not in each_app.names_with_data(workspace) and not os.path.exists(history):
        raise no_data()


def _newest(session: FoundSession) -> SessionFile:
    """Return the transcript that Claude Code wrote last. One with a wrong name comes second."""
    return max(session.transcripts, key=lambda f: (f.name.startswith(session.id), f.modified))

"""Gather the facts that checks and repair plans need. This never syncs the archive."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from io import BytesIO

from opencode_introspect import __version__
from opencode_introspect.apps.claude_code import NAME, kinds
from opencode_introspect.apps.claude_code.doctor import folders, prompt_history
from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.retention import Retention, read_retention
from opencode_introspect.apps.claude_code.doctor.transcript_facts import (
    TranscriptFacts,
    read_facts,
    read_outline,
)
from opencode_introspect.apps.claude_code.repair.archived_files import FileVersion, file_versions
from opencode_introspect.apps.claude_code.repair.merging import lacks_history
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.folder import TranscriptFolder
from opencode_introspect.apps.claude_code.sources.sessions import FoundSession, SessionFile
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import now
from opencode_introspect.model.records import Record
from opencode_introspect.recovery import each_app
from opencode_introspect.recovery.origins import Origins
from opencode_introspect.recovery.repair_notes import RepairNotes
from opencode_introspect.recovery.stuck import is_abandoned
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.workspace.workspace import Workspace, no_data

_CACHE_NAME = "doctor-claude-code.json"
_LARGEST_EMPTY_BYTES = 64_000


class ClaudeState:
    """What is known of one folder of Claude Code's transcripts, and of their archived copies."""

    def __init__(self, workspace: Workspace, source: TranscriptFolder | None = None) -> None:
        """`source` is by default the root folder that Claude Code uses, even if that is missing."""
        self.workspace, self.now = workspace, now()
        root = layout.root_folder()
        self.source = source or TranscriptFolder(layout.source_name(root), root, root=root)
        self.root = self.source.root or self.source.path
        storage = workspace.storage
        self.archive = storage.archive() if storage.has_archive() else None
        self.sessions = self.source.contents.sessions
        #: The transcript of each top-level session. Of several, it is the one written last.
        self.transcripts = {
            session.id: _newest(session)
            for session in self.sessions.values()
            if session.transcripts and not session.parent_id
        }

    @cached_property
    def facts(self) -> dict[str, TranscriptFacts]:
        """The facts of each session that has a transcript. Only changed ones are read again."""
        cache = JsonNotes(self.workspace.storage.index_path, _CACHE_NAME)
        cached = cache.entries.get(self.source.name) or {}
        tokens = self.archived_tokens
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
        fuller = set() if session.parent_id else {v.source for v in self._fuller_versions(session)}
        return facts._replace(
            is_shortened=bool(fuller - self.origins.foreign_sources.keys()),
            is_continued_elsewhere=bool(fuller & self.origins.foreign_sources.keys()),
        )

    def _fuller_versions(self, session: FoundSession) -> Iterator[FileVersion]:
        """Yield the archived versions of a transcript that have history which it lacks."""
        if not (archived := Outline(self._archived_lines(session)).links):
            return
        outline = read_outline(_newest(session))
        if not archived.keys() <= outline.links.keys():
            versions = (v for v in self.versions(session.id) if v.kind == kinds.TRANSCRIPT)
            yield from (v for v in versions if lacks_history(outline, Outline(v.lines())))

    def _archived_lines(self, session: FoundSession) -> Iterator[bytes]:
        """Yield the archived lines that a transcript may lack, reading one pack at a time."""
        if self.archive is None:
            return
        is_copy = self._is_unchanged(session) and len(session.transcripts) == 1
        for pack in self.archive.pack_infos(session.id):
            for piece in self.archive.records(session.id, pack.number):
                is_current = not (piece.vanished or piece.superseded)
                is_in_file = is_copy and is_current and piece.source == self.source.name
                if piece.kind == kinds.TRANSCRIPT and not is_in_file:
                    yield from BytesIO(piece.body)

    def _is_unchanged(self, session: FoundSession) -> bool:
        return session.has_fingerprint(self._fingerprints.get(session.id, ""))

    def is_archived(self, session: FoundSession) -> bool:
        """Tell whether the archive has all of a session's transcripts, whatever their times."""
        if self._is_unchanged(session):
            return True
        sizes = {(os.path.basename(v.key), v.size) for v in self.versions(session.id)}
        return all((os.path.basename(file.name), file.size) in sizes for file in session.files)

    @cached_property
    def archived_tokens(self) -> dict[str, int]:
        return self.archive.session_tokens() if self.archive else {}

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return self.archive.fingerprints(self.source.name) if self.archive else {}

    def versions(self, session_id: str) -> list[FileVersion]:
        return file_versions(self.archive, session_id) if self.archive else []

    def place(self, session_id: str) -> Record | None:
        """Return the archived record of where a session's transcript was last."""
        head = self.archive.records(session_id, HEAD_PACK) if self.archive else []
        return max(
            (record for record in head if record.kind == kinds.PLACE),
            key=lambda record: (
                record.source not in self.origins.foreign_sources,
                not (record.vanished or record.superseded),
                record.columns.get("modified") or 0,
            ),
            default=None,
        )

    def top_session(self, session_id: str) -> str:
        """Return the session whose subagent this is, or else the session itself."""
        if found := self.sessions.get(session_id):
            return found.parent_id or session_id
        place = self.place(session_id)
        return str((place and place.columns.get("parent")) or session_id)

    def family(self, session_id: str) -> list[str]:
        """List a top-level session and its subagents, on disk or in the archive."""
        candidates = self._by_id_start.get(layout.subagent_id_start(session_id), [])
        subagents = [i for i in candidates if i != session_id and self.top_session(i) == session_id]
        return [session_id, *subagents]

    @cached_property
    def _by_id_start(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for session_id in sorted({*self.sessions, *self.archived_tokens}):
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

    def is_empty(self, session_id: str) -> bool:
        """Tell whether an archived session has no message. Old versions leave such files."""
        is_large = self.archive and self.archive.size([session_id]) > _LARGEST_EMPTY_BYTES
        place = self.place(session_id) if is_large else None
        if place and not os.path.basename(place.key).startswith(layout.SUBAGENT_PREFIX):
            return False
        transcripts = (v for v in self.versions(session_id) if v.kind == kinds.TRANSCRIPT)
        return not any(Outline(version.lines()).links for version in transcripts)

    @cached_property
    def retention(self) -> Retention:
        return read_retention(self.root, {*self.folders.values(), os.path.abspath(os.curdir)})

    def modified(self, session_id: str) -> float:
        """Return when a session's transcript last changed, in Unix milliseconds."""
        if file := self.transcripts.get(session_id):
            return file.modified / 1_000_000
        place = self.place(session_id)
        return float((place and place.columns.get("modified")) or 0)

    def is_abandoned(self, session_id: str) -> bool:
        return is_abandoned(self.modified(session_id), newest_use=self._newest_use, now=self.now)

    @cached_property
    def _newest_use(self) -> float:
        return max(map(self.modified, self.transcripts))

    @cached_property
    def forgotten(self) -> set[str]:
        return set(self.archive.forgotten()) if self.archive else set()

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.archive, NAME)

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

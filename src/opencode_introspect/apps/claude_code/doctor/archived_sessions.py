"""Look up what the archive has of Claude Code's sessions, and compare it with their files."""

import os
from collections.abc import Container, Iterator
from functools import cached_property
from io import BytesIO

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.transcript_facts import (
    read_outline,
)
from opencode_introspect.apps.claude_code.repair.archived_files import FileVersion, file_versions
from opencode_introspect.apps.claude_code.repair.merging import lacks_history
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.sessions import FoundSession, SessionFile
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive
from opencode_introspect.model.records import Record

_LARGEST_EMPTY_BYTES = 64_000


class ArchivedSessions:
    """The archive as seen from one folder of transcripts. There may be no archive yet."""

    def __init__(
        self, archive: Archive | None, *, source_name: str, foreign_sources: Container[str]
    ) -> None:
        self._archive, self._source_name = archive, source_name
        self._foreign_sources = foreign_sources

    def fuller_versions(self, session: FoundSession, file: SessionFile) -> Iterator[FileVersion]:
        """Yield the archived versions of a transcript that have history which it lacks."""
        if not (archived := Outline(self._archived_lines(session)).links):
            return
        outline = read_outline(file)
        if not archived.keys() <= outline.links.keys():
            versions = (v for v in self.versions(session.id) if v.kind == kinds.TRANSCRIPT)
            yield from (v for v in versions if lacks_history(outline, Outline(v.lines())))

    def _archived_lines(self, session: FoundSession) -> Iterator[bytes]:
        """Yield the archived lines that a transcript may lack, reading one pack at a time."""
        if self._archive is None:
            return
        is_copy = self._is_unchanged(session) and len(session.transcripts) == 1
        for pack in self._archive.pack_infos(session.id):
            for piece in self._archive.records(session.id, pack.number):
                is_current = not (piece.vanished or piece.superseded)
                is_in_file = is_copy and is_current and piece.source == self._source_name
                if piece.kind == kinds.TRANSCRIPT and not is_in_file:
                    yield from BytesIO(piece.body)

    def _is_unchanged(self, session: FoundSession) -> bool:
        return session.has_fingerprint(self._fingerprints.get(session.id, ""))

    def has_all_of(self, session: FoundSession) -> bool:
        """Tell whether the archive has all of a session's transcripts, whatever their times."""
        if self._is_unchanged(session):
            return True
        sizes = {(os.path.basename(v.key), v.size) for v in self.versions(session.id)}
        return all((os.path.basename(file.name), file.size) in sizes for file in session.files)

    @cached_property
    def tokens(self) -> dict[str, int]:
        return self._archive.session_tokens() if self._archive else {}

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return self._archive.fingerprints(self._source_name) if self._archive else {}

    def versions(self, session_id: str) -> list[FileVersion]:
        return file_versions(self._archive, session_id) if self._archive else []

    def place(self, session_id: str) -> Record | None:
        """Return the archived record of where a session's transcript was last."""
        head = self._archive.records(session_id, HEAD_PACK) if self._archive else []
        return max(
            (record for record in head if record.kind == kinds.PLACE),
            key=lambda record: (
                record.source not in self._foreign_sources,
                not (record.vanished or record.superseded),
                record.columns.get("modified") or 0,
            ),
            default=None,
        )

    def is_empty(self, session_id: str) -> bool:
        """Tell whether an archived session has no message. Old versions leave such files."""
        is_large = self._archive and self._archive.size([session_id]) > _LARGEST_EMPTY_BYTES
        place = self.place(session_id) if is_large else None
        if place and not os.path.basename(place.key).startswith(layout.SUBAGENT_PREFIX):
            return False
        transcripts = (v for v in self.versions(session_id) if v.kind == kinds.TRANSCRIPT)
        return not any(Outline(version.lines()).links for version in transcripts)

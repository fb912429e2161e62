"""Work out where a session's archived files belong, and what each must get."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.doctor import folders
from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair import places
from opencode_introspect.apps.claude_code.repair.archived_files import FileVersion
from opencode_introspect.apps.claude_code.repair.content import EMPTY, Content, read_if_present
from opencode_introspect.apps.claude_code.repair.merging import completed
from opencode_introspect.apps.claude_code.repair.move import relocated
from opencode_introspect.apps.claude_code.repair.writing import (
    FileChange,
    FileTouch,
    FileWrite,
    NotWrittenError,
    require_inside,
)
from opencode_introspect.apps.claude_code.sources import layout


class SessionFiles:
    """The archived files of a top-level session and its subagents, by where they belong now."""

    def __init__(self, state: ClaudeState, session_id: str, new_folder: str | None = None) -> None:
        """With `new_folder`, a session that Claude Code lacks is filed there."""
        self._root = state.root
        own = state.archived.versions(session_id)
        transcripts = [version for version in own if version.kind == kinds.TRANSCRIPT]
        present = state.transcripts.get(session_id)
        if not layout.is_uuid(session_id):
            raise NotWrittenError("Claude Code resumes only sessions whose id is a UUID.")
        if not (transcripts or present):
            raise NotWrittenError("The archive has no transcript of it.")
        #: The folder that it ran in, if it has to be put back.
        self.folder = ""
        self._edits: dict[str, Callable[[Content], Content]] = {}
        if present:
            project, transcript = os.path.basename(present.project_folder), present.path
        elif new_folder:
            project = places.project_name(new_folder)
            transcript = places.transcript_path(state.root, project, session_id)
            self._edits[transcript] = partial(relocated, session_id=session_id, folder=new_folder)
        else:
            project = self._archived_project(state, session_id, transcripts)
            transcript = places.transcript_path(state.root, project, session_id)

        self._versions: dict[str, list[FileVersion]] = defaultdict(list)
        self.refused_keys: list[str] = []
        others = [version for version in own if version.kind != kinds.TRANSCRIPT]
        others += [
            v for member in state.family(session_id)[1:] for v in state.archived.versions(member)
        ]
        for version in others:
            if path := places.side_file_path(state.root, project, session_id, version.key):
                self._versions[path].append(version)
            else:
                self.refused_keys.append(version.key)
        # It comes last, so that Claude Code never finds a session that lacks its other files.
        self._versions[transcript] = transcripts
        self.transcript = transcript

    def _archived_project(
        self, state: ClaudeState, session_id: str, transcripts: list[FileVersion]
    ) -> str:
        """Return the project folder that had the session. A lone file's records must tell."""
        place = state.archived.place(session_id)
        key = place.key if place and place.columns.get("in_root") else ""
        found = re.match(rf"{layout.PROJECTS}/({places.PROJECT_FOLDER_NAME})/", key)
        outline = Outline(transcripts[-1].lines())
        self.folder = folders.recorded_folder(outline, found[1] if found else "")
        if found:
            return found[1]
        folder = self.folder or os.path.expanduser("~")
        return places.project_name(os.path.realpath(folder) if os.path.isdir(folder) else folder)

    def changes(self) -> list[FileChange]:
        """List what must be written. If anything must, all its files get a new period."""
        writes: list[FileChange] = []
        touches: list[FileChange] = []
        for path, versions in self._versions.items():
            require_inside(self._root, path)
            original = read_if_present(path)
            content = _fullest(versions, original or EMPTY)
            if path in self._edits:
                content = self._edits[path](content)
            if content is not original:
                writes.append(FileWrite(path, content, original))
            else:
                touches.append(FileTouch(path))
        return touches + writes if writes else []


def _fullest(versions: list[FileVersion], present: Content) -> Content:
    """Return `present`, or else a content that has all of it and more."""
    newest_first = [version.content() for version in reversed(versions)]
    if versions and versions[-1].kind == kinds.FILE:
        fullest = next((c for c in newest_first if c.size and c.starts_with(present)), present)
        return fullest if fullest.size > present.size else present
    for archived in newest_first:
        if present.size:
            present = completed(present, archived)
        elif archived.size:
            present = archived
    return present

"""Plan `move`: file the sessions of a folder under another, where Claude Code will list them."""

import os
from collections.abc import Iterator

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair.appending import with_records
from opencode_introspect.apps.claude_code.repair.applying import FilePlan, FileStep
from opencode_introspect.apps.claude_code.repair.content import Content, read_if_present
from opencode_introspect.apps.claude_code.repair.merging import joined
from opencode_introspect.apps.claude_code.repair.places import transcript_path
from opencode_introspect.apps.claude_code.repair.writing import (
    FileChange,
    FileRename,
    FileWrite,
)
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.sessions import description_of
from opencode_introspect.errors import NotFoundError
from opencode_introspect.recovery.folder_move import MovedFolder
from opencode_introspect.support.folders import tilde

_MEMORY = "memory"
#: Added to a transcript whose lines were all joined to its copy in the new folder.
_JOINED_ENDING = ".moved"


def plan_move(state: ClaudeState, old: str, new: str) -> FilePlan:
    """Plan to move the sessions of a folder and its subfolders, with the agent's notes."""
    moved = MovedFolder.checked(old, new)
    new_folders: dict[str, str] = {}
    was_moved_before = False
    for session_id in state.transcripts:
        folder = state.folder_of(session_id)
        destination = moved.new_path(folder)
        if destination and destination != folder:
            new_folders[session_id] = os.path.normpath(destination)
        was_moved_before |= bool(destination or moved.new_path(state.facts[session_id].started_in))
    if not was_moved_before:
        raise NotFoundError(
            f"No session in Claude Code belongs to {moved.old}. `ocin doctor` lists the missing "
            "folders, and `ocin list --json` gives each session's folder."
        )

    def changes(session_id: str) -> list[FileChange]:
        folder = new_folders[session_id]
        source = os.path.join(state.transcripts[session_id].project_folder, _MEMORY)
        memory = _renames(source, os.path.join(_project_folder(state, folder), _MEMORY))
        return [*memory, *refile(state, session_id, folder)]

    message = f"Move {{sessions}} in Claude Code from {tilde(moved.old)} to {tilde(moved.new)}."
    return FilePlan("move", [FileStep("move", message, list(new_folders), changes)])


def refile(state: ClaudeState, session_id: str, folder: str) -> list[FileChange]:
    """List the changes that file a session under a folder. Its transcript moves last."""
    file, project = state.transcripts[session_id], _project_folder(state, folder)
    changes: list[FileChange] = list(
        _renames(os.path.join(file.project_folder, session_id), os.path.join(project, session_id))
    )
    for member in state.family(session_id):
        for other in state.sessions[member].files if member in state.sessions else ():
            if other.name.startswith(layout.SUBAGENT_PREFIX):  # Version 2.0 keeps them here.
                for name in (other.name, description_of(other.name)):
                    path = os.path.join(other.project_folder, name)
                    changes += _renames(path, os.path.join(project, name))

    target = transcript_path(state.root, os.path.basename(project), session_id)
    original = Content.of_file(file.path)
    copy = None if _is_same(file.path, target) else read_if_present(target)
    if copy is not None:
        content = relocated(joined(copy, original), session_id, folder)
        changes.append(FileWrite(target, content, copy))
        return [*changes, FileRename(file.path, file.path + _JOINED_ENDING)]
    if (content := relocated(original, session_id, folder)) is not original:
        changes.append(FileWrite(file.path, content, original, keeps_time=True))
    return [*changes, *_renames(file.path, target)]


def _project_folder(state: ClaudeState, folder: str) -> str:
    return os.path.join(state.root, layout.PROJECTS, layout.project_folder_name(folder))


def relocated(content: Content, session_id: str, folder: str) -> Content:
    """Add the record with which Claude Code notes a new folder. Old records keep their `cwd`."""
    outline = Outline(content.lines())
    if (outline.relocated or next(iter(outline.folders), None)) == folder:
        return content
    record = {"type": "relocated", "sessionId": session_id, "relocatedCwd": folder}
    return with_records(content, [record])


def _renames(path: str, to: str) -> Iterator[FileRename]:
    """Yield the renames that move a file or a folder. What the other place has already stays."""
    if not os.path.lexists(path) or _is_same(path, to):
        return
    if not os.path.lexists(to):
        yield FileRename(path, to)
    elif os.path.isdir(path) and os.path.isdir(to):
        for name in sorted(os.listdir(path)):
            yield from _renames(os.path.join(path, name), os.path.join(to, name))


def _is_same(path: str, other: str) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)

"""Plan `move`: file the sessions of a folder under another, where Claude Code will list them."""

import os
from collections.abc import Iterator
from itertools import count

from opencode_introspect.apps.claude_code.doctor.folders import is_named_for, recorded_folder
from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair.appending import with_records
from opencode_introspect.apps.claude_code.repair.applying import FilePlan, FileStep
from opencode_introspect.apps.claude_code.repair.content import Content, read_if_present
from opencode_introspect.apps.claude_code.repair.merging import joined
from opencode_introspect.apps.claude_code.repair.places import project_name, transcript_path
from opencode_introspect.apps.claude_code.repair.writing import (
    FileChange,
    FileRename,
    FileWrite,
)
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.sessions import SessionFile, description_of
from opencode_introspect.errors import NotFoundError
from opencode_introspect.recovery.folder_move import MovedFolder
from opencode_introspect.support.folders import tilde

#: Added to a transcript whose lines were all joined to its copy in the new folder.
_JOINED_ENDING = ".moved"


def plan_move(state: ClaudeState, old: str, new: str) -> FilePlan:
    """Plan to move the sessions of a folder and its subfolders, with the agent's notes."""
    moved = MovedFolder.checked(old, new)
    #: The transcript to move, and its new folder.
    moves: dict[str, tuple[SessionFile, str]] = {}
    was_moved_before = False
    for session_id in state.transcripts:
        for file, folder in _copies(state, session_id):
            destination = moved.new_path(folder)
            if destination and destination != folder:
                moves.setdefault(session_id, (file, os.path.normpath(destination)))
            was_moved_before |= bool(destination)
        was_moved_before |= bool(moved.new_path(state.facts[session_id].started_in))
    if not was_moved_before:
        raise NotFoundError(
            f"No session in Claude Code belongs to {moved.old}. `ocin doctor` lists the missing "
            "folders, and `ocin list --json` gives each session's folder."
        )

    memories = {
        session_id: (
            os.path.join(file.project_folder, layout.MEMORY),
            os.path.join(_project_folder(state, folder), layout.MEMORY),
        )
        for session_id, (file, folder) in moves.items()
    }

    def changes(session_id: str) -> list[FileChange]:
        file, folder = moves[session_id]
        own = refile(state, session_id, folder, file)
        memory = (rename._replace(is_shared=True) for rename in _renames(*memories[session_id]))
        return [*own[:-1], *memory, *own[-1:]]  # The transcript still moves last.

    message = f"Move {{sessions}} in Claude Code from {tilde(moved.old)} to {tilde(moved.new)}."
    notes = [
        f"Both folders have the agent's notes {', '.join(names)}. Those of the old one stay in "
        f"{tilde(source)}, where Claude Code no longer reads them."
        for source, target in dict.fromkeys(memories.values())
        if (names := _in_both(source, target))
    ]
    return FilePlan("move", [FileStep("move", message, list(moves), changes)], notes)


def _copies(state: ClaudeState, session_id: str) -> Iterator[tuple[SessionFile, str]]:
    """Yield each transcript of a session with its folder, the one written last first."""
    yield state.transcripts[session_id], state.folder_of(session_id)
    for file in state.sessions[session_id].transcripts:
        if file != state.transcripts[session_id]:
            outline = Outline(Content.of_file(file.path).lines())
            name = os.path.basename(file.project_folder)
            if is_named_for(name, folder := recorded_folder(outline, name)):
                yield file, folder


def _in_both(folder: str, other: str) -> list[str]:
    """List the names that two different folders have in common."""
    if not (os.path.isdir(folder) and os.path.isdir(other)) or _is_same(folder, other):
        return []
    return sorted(set(os.listdir(folder)) & set(os.listdir(other)))


def refile(state: ClaudeState, session_id: str, folder: str, file: SessionFile) -> list[FileChange]:
    """List the changes that file a transcript under a folder.

    The write comes first, because it can fill the disk. The transcript moves last.
    """
    project = _project_folder(state, folder)
    renames = list(
        _renames(os.path.join(file.project_folder, session_id), os.path.join(project, session_id))
    )
    for member in state.family(session_id):
        if member not in state.sessions:
            continue
        for other in state.sessions[member].files:
            if other.name.startswith(layout.SUBAGENT_PREFIX):  # Version 2.0 keeps them here.
                for name in (other.name, description_of(other.name)):
                    path = os.path.join(other.project_folder, name)
                    renames += _renames(path, os.path.join(project, name))

    target = transcript_path(state.root, os.path.basename(project), session_id)
    original = Content.of_file(file.path)
    copy = None if _is_same(file.path, target) else read_if_present(target)
    if copy is not None:
        # Claude Code resumes at the end of the file, so the copy with the later turn goes there.
        content = relocated(joined(*sorted((copy, original), key=_last_time)), session_id, folder)
        endings = (f"{_JOINED_ENDING}{n or ''}" for n in count())
        aside = next(file.path + end for end in endings if not os.path.lexists(file.path + end))
        return [FileWrite(target, content, copy), *renames, FileRename(file.path, aside)]
    renames += _renames(file.path, target)
    if (content := relocated(original, session_id, folder)) is original:
        return [*renames]
    return [FileWrite(file.path, content, original, keeps_time=True), *renames]


def _last_time(content: Content) -> str:
    newest = Outline(content.lines()).newest
    return newest.timestamp if newest else ""


def _project_folder(state: ClaudeState, folder: str) -> str:
    return os.path.join(state.root, layout.PROJECTS, project_name(folder))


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

"""Choose the folder for a restored session that ran somewhere else, such as on another machine."""

import os
from collections.abc import Iterable, Mapping

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model import paths
from opencode_introspect.model.session import Session
from opencode_introspect.recovery.folder_move import MovedFolder
from opencode_introspect.support.folders import tilde

#: The one folder here, or the folder here for each of the sessions' folders.
FolderChoice = str | os.PathLike[str] | Mapping[str, str] | None


def missing_folders(sessions: Iterable[Session]) -> tuple[str, ...]:
    """List the sessions' folders that are not on this computer, without their subfolders."""
    return _outermost(
        session.directory
        for session in sessions
        if not (os.path.isabs(session.directory) and os.path.isdir(session.directory))
    )


def new_folders(sessions: list[Session], choice: FolderChoice) -> dict[str, str]:
    """Return the folder that each session gets. A subfolder stays a subfolder."""
    if choice is None:
        return {}
    if not isinstance(choice, Mapping):
        ids = {session.id for session in sessions}
        folders = _outermost(s.directory for s in sessions if s.parent_id not in ids)
        if len(folders) > 1:
            raise InvalidInputError(
                f"These sessions ran in different folders: {', '.join(map(tilde, folders))}. "
                "Nothing was changed. With --folder, restore those of one folder at a time."
            )
        choice = dict.fromkeys(folders, os.fspath(choice))
    for new in choice.values():
        if not os.path.isdir(os.path.expanduser(new)):
            raise InvalidInputError(f"{new!r} is not a folder. Nothing was changed.")
    moves = [MovedFolder.checked(old, new) for old, new in choice.items()]
    return {
        session.id: folder
        for move in moves
        for session in sessions
        if (folder := move.new_path(session.directory)) and folder != session.directory
    }


def _outermost(folders: Iterable[str]) -> tuple[str, ...]:
    forms = {paths.resolve(folder, ""): folder for folder in folders if paths.is_absolute(folder)}
    outermost: list[str] = []
    for form in sorted(forms):
        if not any(paths.is_inside(form, other) for other in outermost):
            outermost.append(form)
    return tuple(forms[form] for form in outermost)

"""Decide where an archived file may be written. An archived path is untrusted."""

import os
import re

from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.install import presence

#: One name in a path. It has no separator or drive, and is neither `.` nor `..`.
_NAME = r"[^/\\:\x00-\x1f]*[^/\\:\x00-\x1f. ]"
_LONGEST_FILE_NAME = 255
PROJECT_FOLDER_NAME = rf"[\w-]{{1,{_LONGEST_FILE_NAME}}}"


def project_name(directory: str) -> str:
    """Return the name of the project folder in which Claude Code looks for a directory's sessions.

    Version 2.0 does not shorten a long name. Later ones also find a session under the whole name.
    """
    name = layout.project_folder_name(directory)
    whole = "".join(map(layout.project_folder_name, directory))
    if name == whole or len(whole) > _LONGEST_FILE_NAME:
        return name
    version = presence.oldest_claude_code_in_use()
    return whole if version and version < (2, 1) else name


def transcript_path(root: str, project: str, session_id: str) -> str:
    return os.path.join(root, layout.PROJECTS, project, session_id + layout.TRANSCRIPT_ENDING)


def side_file_path(root: str, project: str, session_id: str, key: str) -> str | None:
    """Return the path for one of a session's other files, or None if it cannot be the session's.

    `project` is the name of the session's project folder today, and `key` the file's archived path.
    """
    own, below = re.escape(session_id), rf"(?:/{_NAME})+"
    in_project = rf"{own}{below}|{layout.SUBAGENT_PREFIX}{_NAME}"
    if found := re.fullmatch(rf"{layout.PROJECTS}/[^/]*/({in_project})", key):
        return os.path.join(root, layout.PROJECTS, project, *found[1].split("/"))
    in_root = rf"(?:{'|'.join(layout.SESSION_FOLDERS)})/{own}{below}|{layout.TODOS}/{own}{_NAME}"
    return os.path.join(root, *key.split("/")) if re.fullmatch(in_root, key) else None

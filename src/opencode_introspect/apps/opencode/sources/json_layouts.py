"""Find a session's files in the two folder layouts that OpenCode used before it had a database."""

import os
from typing import NamedTuple

from opencode_introspect.apps.record_files import read_file
from opencode_introspect.support.json_values import Json, parsed


class SessionPaths(NamedTuple):
    """The files and folders of one session. Any of them may be missing."""

    #: The session's own file.
    info: str
    #: A folder with a file for each message.
    messages: str
    #: A folder with a subfolder of parts for each message, named by the message's id.
    parts: str
    todo: str | None = None
    project: str | None = None


def list_folder(folder: str) -> list[str]:
    """List the names in a folder in order, without hidden ones. A missing folder has none."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def json_ids(folder: str) -> list[str]:
    """List the names of a folder's JSON files, without the extension."""
    return [name.removesuffix(".json") for name in list_folder(folder) if name.endswith(".json")]


def read_object(path: str) -> Json | None:
    """Return the JSON object in a file, or None if there is no readable one."""
    return parsed(read_file(path, []) or b"")


class SharedLayout:
    """OpenCode 0.6 to 1.1: one `storage` folder for all projects."""

    def __init__(self, storage: str) -> None:
        self.root = storage
        #: It holds the parts of all sessions, so a part's path does not name its session.
        self.parts = f"{storage}/part"

    def folders(self) -> list[str]:
        """List the folders that change when a session or message is added or removed."""
        top_folders = [f"{self.root}/{name}" for name in ("session", "message", "part", "todo")]
        sessions = f"{self.root}/session"
        return top_folders + [f"{sessions}/{project}" for project in list_folder(sessions)]

    def sessions(self) -> dict[str, SessionPaths]:
        """Find the paths of every session that has its own file or a folder of messages."""
        project_of = dict.fromkeys(list_folder(f"{self.root}/message"), "")
        for project in list_folder(f"{self.root}/session"):
            for session_id in json_ids(f"{self.root}/session/{project}"):
                # A session that moved to another project may have left its old file behind.
                other = project_of.get(session_id)
                if not other or self._mtime(session_id, project) > self._mtime(session_id, other):
                    project_of[session_id] = project
        return {
            session_id: self.paths(session_id, project)
            for session_id, project in project_of.items()
        }

    def _mtime(self, session_id: str, project: str) -> float:
        return os.path.getmtime(self.paths(session_id, project).info)

    def paths(self, session_id: str, project: str) -> SessionPaths:
        return SessionPaths(
            info=f"{self.root}/session/{project}/{session_id}.json",
            messages=f"{self.root}/message/{session_id}",
            parts=self.parts,
            todo=f"{self.root}/todo/{session_id}.json",
            project=f"{self.root}/project/{project}.json",
        )


class ProjectLayout:
    """OpenCode up to 0.5: a `storage` folder for each project, under `project`."""

    def __init__(self, projects: str) -> None:
        self.root = projects

    def _stores(self) -> list[str]:
        return [f"{self.root}/{project}/storage/session" for project in list_folder(self.root)]

    def folders(self) -> list[str]:
        """List the folders that change when a session is added or removed."""
        return [f"{store}/{name}" for store in self._stores() for name in ("info", "message")]

    def sessions(self) -> dict[str, SessionPaths]:
        """Find the paths of every session that has its own file or a folder of messages."""
        sessions = {}
        for store in self._stores():
            for session_id in list_folder(f"{store}/message") + json_ids(f"{store}/info"):
                sessions[session_id] = SessionPaths(
                    info=f"{store}/info/{session_id}.json",
                    messages=f"{store}/message/{session_id}",
                    parts=f"{store}/part/{session_id}",
                )
        return sessions

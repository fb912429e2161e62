"""Where the two layouts of JSON files keep a session's records."""

import os
from typing import NamedTuple


class Places(NamedTuple):
    """Paths for one session. Any of them may be missing."""

    info: str
    #: Holds a file for each message.
    messages: str
    #: Holds a folder of parts for each message, under the message's id.
    parts: str
    todo: str | None = None
    project: str | None = None


def names(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def json_ids(folder: str) -> list[str]:
    return [name[:-5] for name in names(folder) if name.endswith(".json")]


class SharedLayout:
    """OpenCode 0.6 to 1.1: one `storage` folder for all projects."""

    def __init__(self, storage: str) -> None:
        self.root = storage
        #: Holds the parts of all sessions, so that a part's place does not name its session.
        self.parts = f"{storage}/part"

    def folders(self) -> list[str]:
        """The folders that change when a session or message is added or removed."""
        sessions = f"{self.root}/session"
        tops = [f"{self.root}/{name}" for name in ("session", "message", "part", "todo")]
        return tops + [f"{sessions}/{project}" for project in names(sessions)]

    def sessions(self) -> dict[str, Places]:
        root = self.root
        projects = dict.fromkeys(names(f"{root}/message"), "")
        for project in names(f"{root}/session"):
            for session in json_ids(f"{root}/session/{project}"):
                # A session that moved to another project may have left its old file behind.
                rivals = [p for p in (projects.get(session), project) if p]
                projects[session] = project if len(rivals) == 1 else self._newest(session, rivals)
        return {session: self.places(session, project) for session, project in projects.items()}

    def _newest(self, session: str, projects: list[str]) -> str:
        return max(projects, key=lambda p: os.path.getmtime(self.places(session, p).info))

    def places(self, session: str, project: str) -> Places:
        root = self.root
        return Places(
            f"{root}/session/{project}/{session}.json",
            f"{root}/message/{session}",
            self.parts,
            f"{root}/todo/{session}.json",
            f"{root}/project/{project}.json",
        )


class ProjectLayout:
    """OpenCode up to 0.5: a `storage` folder for each project, under `project`."""

    def __init__(self, projects: str) -> None:
        self.root = projects

    def _stores(self) -> list[str]:
        return [f"{self.root}/{project}/storage/session" for project in names(self.root)]

    def folders(self) -> list[str]:
        return [f"{store}/{name}" for store in self._stores() for name in ("info", "message")]

    def sessions(self) -> dict[str, Places]:
        return {
            id_: Places(f"{store}/info/{id_}.json", f"{store}/message/{id_}", f"{store}/part/{id_}")
            for store in self._stores()
            for id_ in (*names(f"{store}/message"), *json_ids(f"{store}/info"))
        }

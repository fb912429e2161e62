"""Check the JSON files that OpenCode 1.1 and older use: for damage, and for a wrong project."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.other_stores import OtherStore
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders, ProjectRules
from opencode_introspect.apps.opencode.sources.json_layouts import json_ids, list_folder
from opencode_introspect.apps.record_files import read_file
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.support.reporter import Reporter

#: A session's list of changed files. It is not archived, as OpenCode works it out again.
DIFF_LIST = "session_diff"
#: The kinds of file that hold an array. The others hold an object with an id.
LISTS = (kinds.TODO_LIST, DIFF_LIST)
PROJECT_RULES = ProjectRules(1, by_remote=False, forward_slashes=False, history="--all")

#: The folders with each kind of file: in `storage`, and in the `project` of 0.5 and older.
_FOLDERS = {
    "storage": {
        kinds.SESSION_INFO: "session/*",
        kinds.MESSAGE: "message/*",
        kinds.PART: "part/*",
        kinds.PROJECT_INFO: "project",
        kinds.TODO_LIST: "todo",
        DIFF_LIST: "session_diff",
    },
    "project": {
        kinds.SESSION_INFO: "*/storage/session/info",
        kinds.MESSAGE: "*/storage/session/message/*",
        kinds.PART: "*/storage/session/part/*/*",
    },
}
# A crash can still destroy a file that was written a short time before it was checked.
_UNSAVED_SECONDS = 300


class DamagedFile(NamedTuple):
    path: str
    kind: str
    #: None for a project's file, and for a part whose message has no file.
    session_id: str | None

    @property
    def id(self) -> str:
        return _name(self.path)


def is_sound(kind: str, body: bytes) -> bool:
    """Return whether OpenCode can read a file of this kind."""
    try:
        value = jsonio.loads(body)
    except (ValueError, RecursionError):
        return False
    return type(value) is list if kind in LISTS else type(value) is dict and "id" in value


def find_damaged_files(
    root: str, cache: JsonNotes, reporter: Reporter, *, deep: bool
) -> list[DamagedFile]:
    """Check the files of a store. Unless `deep`, skip those that were sound and are unchanged."""
    key, started = f"files {root}", time.time()
    checked_at, damaged_before = (not deep and cache.entries.get(key)) or (0, [])
    files = list(_files(root))
    damaged = {}
    for done, (kind, path) in enumerate(files, 1):
        if path in damaged_before or _changed_at(path) > checked_at - _UNSAVED_SECONDS:
            body = read_file(path, [])
            if body is not None and not is_sound(kind, body):
                damaged[path] = kind
        if done % 5000 == 0 or done == len(files):
            reporter.progress("Checking files", done, len(files))
    with suppress(OSError):  # If it cannot be saved, the next check is only slower.
        cache.put(key, [started, list(damaged)])
    owners = {_name(path): _parent(path) for kind, path in files if kind == kinds.MESSAGE}
    return [
        DamagedFile(path, kind, _session_of(kind, path, owners)) for path, kind in damaged.items()
    ]


def _files(root: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the path of each file. Those with credentials are in other folders."""
    for kind, pattern in _FOLDERS[os.path.basename(root)].items():
        for folder in sorted(glob(f"{escape(root)}/{pattern}")):
            yield from ((kind, f"{folder}/{name}.json") for name in json_ids(folder))


def _changed_at(path: str) -> float:
    try:
        status = os.stat(path)
    except OSError:  # A running OpenCode has just deleted it.
        return 0
    return max(status.st_mtime, status.st_ctime)


def _name(path: str) -> str:
    return os.path.basename(path).removesuffix(".json")


def _parent(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _session_of(kind: str, path: str, owners: dict[str, str]) -> str | None:
    """Return the session that a file belongs to. `owners` has the session of each message."""
    if kind == kinds.PART:
        return owners.get(_parent(path))
    if kind == kinds.MESSAGE:
        return _parent(path)
    return None if kind == kinds.PROJECT_INFO else _name(path)


def find_wrong_projects(files: OtherStore) -> dict[str, str]:
    """Map each session that is not filed under its folder's project to that project's id."""
    root = files.store.path
    if os.path.basename(root) != "storage":
        return {}
    folders, known_projects = Folders(PROJECT_RULES), list_folder(f"{root}/project")
    wrong = {}
    for session_id, session in files.sessions.items():
        directory = folders.canonical_path(session.directory)
        project = folders.project(directory) if directory else None
        filed_under = os.path.basename(files.storage_folders[session_id])
        if project is None or project.id == filed_under:
            continue
        # When OpenCode first meets a project, it takes over the sessions of its top folder.
        is_new = f"{project.id}.json" not in known_projects
        if not (is_new and filed_under == GLOBAL and directory == project.root):
            wrong[session_id] = project.id
    return wrong

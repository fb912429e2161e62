"""Work out which path and which project id OpenCode stores for a folder.

OpenCode lists only the sessions whose stored values match, so this follows its rules exactly.
"""

import os
import re
import subprocess
import unicodedata
from hashlib import sha1
from typing import NamedTuple
from urllib.parse import urlsplit

from opencode_introspect.support import programs

#: The project of 1.x sessions that are in no git repository.
GLOBAL = "global"
_GIT_TIMEOUT_SECONDS = 30


class Project(NamedTuple):
    id: str
    #: The top of the folder's work tree.
    root: str
    is_git: bool = False
    #: The id that OpenCode last saved in `.git/opencode`.
    cached_id: str | None = None

    def path_of(self, directory: str) -> str:
        """Return a folder's path inside the project, for a session's `path` column."""
        inside, root = directory.replace("\\", "/") + "/", self.root.replace("\\", "/")
        if root == "/" and os.name == "nt":  # There, `/` is the top of the current drive.
            root = os.path.splitdrive(inside)[0]
        return inside.removeprefix(root.rstrip("/") + "/").rstrip("/")


class ProjectRules(NamedTuple):
    """The rules for paths and project ids that differ between OpenCode's releases."""

    generation: int
    #: A project's id comes from its git remote. Early 1.x releases used only the first commit.
    by_remote: bool = True
    #: Windows paths are stored with `/`.
    forward_slashes: bool = True
    #: Where git looks for the first commit. Up to 1.1, that is in all branches.
    history: str = "HEAD"


class Folders:
    """Looks up folders on the disk and in git, once each. It writes nothing."""

    def __init__(self, rules: ProjectRules) -> None:
        self.rules = rules
        self._canonical_paths: dict[str, str | None] = {}
        self._repositories: dict[str, Project | None] = {}

    def canonical_path(self, directory: str) -> str | None:
        """Return the path that OpenCode would store for a folder, or None if it does not exist."""
        if directory not in self._canonical_paths:
            forms = [unicodedata.normalize(form, directory) for form in ("NFC", "NFD")]
            variants = (directory, directory.replace("\\", "/"), *forms)
            existing = next(
                (path for path in variants if os.path.isabs(path) and os.path.isdir(path)), None
            )
            self._canonical_paths[directory] = existing and self._with_stored_separators(
                os.path.realpath(existing)
            )
        return self._canonical_paths[directory]

    def _with_stored_separators(self, path: str) -> str:
        return path.replace(os.sep, "/") if self.rules.forward_slashes else path

    def project(self, directory: str) -> Project | None:
        """Return the project of a folder that exists, or None if only OpenCode can tell."""
        folder = directory
        while not os.path.exists(os.path.join(folder, ".git")):
            if self.rules.generation == 2 and os.path.exists(os.path.join(folder, ".hg")):
                return None
            folder, child = os.path.dirname(folder), folder
            if folder == child:
                return self.project_outside_git(directory)
        if folder not in self._repositories:
            self._repositories[folder] = self._repository_project(folder)
        return self._repositories[folder]

    def project_outside_git(self, directory: str) -> Project:
        """Return the project of a folder that is in no repository."""
        if self.rules.generation == 1:
            return Project(GLOBAL, "/")
        native = os.path.normpath(directory) if os.name == "nt" else directory
        return Project(_sha1(f"directory:{native}"), directory)

    def _repository_project(self, root: str) -> Project | None:
        """Return a git repository's project.

        Its id comes from the remote, else from the id that OpenCode saved, else from the first
        commit.
        """
        git_folder = _git(root, "rev-parse", "--git-common-dir")
        if git_folder is None:
            return None
        try:
            with open(os.path.join(root, git_folder, "opencode"), encoding="utf-8") as file:
                cached_id = file.read(200).strip() or None
        except (OSError, ValueError):
            cached_id = None
        url = _git(root, "remote", "get-url", "origin") if self.rules.by_remote else None
        project_id = remote_id(url or "") or cached_id
        if not project_id:
            first_commits = _git(root, "rev-list", "--max-parents=0", self.rules.history)
            project_id = min((first_commits or GLOBAL).split())
        return Project(project_id, root, is_git=True, cached_id=cached_id)


def remote_id(url: str) -> str | None:
    """Return the id of a project whose `origin` is `url`, or None if that is a local path."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", url):  # JavaScript reads `host:path` as a URL too.
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        host, path = parts.hostname if parts.scheme != "file" else None, parts.path
    elif short := re.fullmatch(r"(?:[^@/:]+@)?([^/:]+):(.+)", url):
        host, path = short.groups()
    else:
        return None
    path = re.sub(r"\.git/?$", "", path.lstrip("/")).rstrip("/")
    return _sha1(f"git-remote:{host.lower()}/{path}") if host and path else None


def _sha1(text: str) -> str:
    return sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _git(folder: str, *arguments: str) -> str | None:
    """Run git in a folder, and return its output, or None if it fails."""
    # Under a git hook these would point at another repository.
    env = {
        name: value
        for name, value in programs.environment().items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            [programs.require("git"), "-C", folder, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).strip()

"""Where OpenCode files the sessions of a folder: its spelling of the path, and its project."""

import os
import re
import subprocess
import unicodedata
from hashlib import sha1
from typing import NamedTuple
from urllib.parse import urlsplit

from opencode_introspect.support import programs

GLOBAL = "global"
_GIT_PATIENCE_SECONDS = 30


class Project(NamedTuple):
    id: str
    #: The top of the folder's work tree.
    root: str
    is_git: bool = False
    #: The id that `.git/opencode` still holds.
    cached: str | None = None

    def path_of(self, directory: str) -> str:
        """A session's `path` column."""
        inside, root = directory.replace("\\", "/") + "/", self.root.replace("\\", "/")
        return inside.removeprefix(root.rstrip("/") + "/").rstrip("/")


class Rules(NamedTuple):
    """What differs between releases."""

    generation: int
    #: Later than the first 1.x databases: a project is named after its git remote.
    by_remote: bool = True
    #: Windows paths are stored with `/`.
    forward_slashes: bool = True


class Folders:
    """Looks at each folder once, and writes nothing: not even `.git/opencode`."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._spellings: dict[str, str | None] = {}
        self._repositories: dict[str, Project | None] = {}

    def spelling(self, directory: str) -> str | None:
        """The path that OpenCode would store for a folder, or None if there is no such folder."""
        if directory not in self._spellings:
            forms = [unicodedata.normalize(form, directory) for form in ("NFC", "NFD")]
            variants = (directory, directory.replace("\\", "/"), *forms)
            found = next((v for v in variants if os.path.isabs(v) and os.path.isdir(v)), None)
            self._spellings[directory] = found and self._stored(os.path.realpath(found))
        return self._spellings[directory]

    def _stored(self, path: str) -> str:
        return path.replace(os.sep, "/") if self.rules.forward_slashes else path

    def project(self, directory: str) -> Project | None:
        """The project of a folder that exists, or None if only OpenCode can tell."""
        folder = directory
        while not os.path.exists(os.path.join(folder, ".git")):
            if self.rules.generation == 2 and os.path.exists(os.path.join(folder, ".hg")):
                return None
            folder, child = os.path.dirname(folder), folder
            if folder == child:
                return self.plain(directory)
        if folder not in self._repositories:
            self._repositories[folder] = self._repository(folder)
        return self._repositories[folder]

    def plain(self, directory: str) -> Project:
        """The project of a folder that is in no repository."""
        if self.rules.generation == 1:
            return Project(GLOBAL, "/")
        native = os.path.normpath(directory) if os.name == "nt" else directory
        return Project(_hashed(f"directory:{native}"), directory)

    def _repository(self, root: str) -> Project | None:
        common = _git(root, "rev-parse", "--git-common-dir")
        if common is None:
            return None
        try:
            with open(os.path.join(root, common, "opencode"), encoding="utf-8") as file:
                cached = file.read(200).strip() or None
        except (OSError, ValueError):
            cached = None
        url = _git(root, "remote", "get-url", "origin") if self.rules.by_remote else None
        named = remote_id(url or "") or cached
        if not named:
            named = min((_git(root, "rev-list", "--max-parents=0", "HEAD") or GLOBAL).split())
        return Project(named, root, True, cached)


def remote_id(url: str) -> str | None:
    """The id of a project whose `origin` is at `url`. A remote on the same machine gives none."""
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
    return _hashed(f"git-remote:{host.lower()}/{path}") if host and path else None


def _hashed(text: str) -> str:
    return sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _git(folder: str, *arguments: str) -> str | None:
    # Under a git hook these would point at another repository.
    env = {n: v for n, v in programs.environment().items() if n not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            [programs.require("git"), "-C", folder, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_PATIENCE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).strip()

"""Run the installed OpenCode in a scratch home, where it cannot touch the user's data.

That is needed because almost all of its commands create or migrate a database.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from opencode_introspect.apps.opencode.environment import database_switches
from opencode_introspect.errors import InvalidInputError, OcinError
from opencode_introspect.support import programs
from opencode_introspect.support.folders import tilde

Version = tuple[int, ...]

_TIMEOUT_SECONDS = 120
_INHERITED_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "LD_LIBRARY_PATH", "LANG")
_DISABLED_FEATURES = (
    "AUTOUPDATE",
    "MODELS_FETCH",
    "LSP_DOWNLOAD",
    "DEFAULT_PLUGINS",
    "PROJECT_CONFIG",
)


class ProgramError(OcinError):
    """OpenCode could not be run, or did not do what it was asked."""


def version_of(text: object) -> Version:
    """Return the version number in a text, or () if it has none, as in a development build."""
    found = re.search(r"(\d{1,4})\.(\d{1,4})\.(\d{1,4})", str(text)[:200])
    version = tuple(map(int, found.groups())) if found else ()
    return version if any(version) else ()


def dotted(version: Version) -> str:
    """Format a version, such as "1.19.6"."""
    return ".".join(map(str, version))


def find(requested_path: str | None) -> str | None:
    """Return the path of the program that the user named, or else of `opencode` on PATH."""
    found = programs.find(os.path.expanduser(requested_path or "opencode"))
    if requested_path and not found:
        raise InvalidInputError(
            f"{requested_path} is not a program that can be run. Give --opencode the path of "
            "OpenCode's binary, or leave it out to use the one on PATH."
        )
    return found


class Program:
    """An OpenCode binary, with an environment that keeps it inside a scratch folder."""

    def __init__(self, path: str, home: str) -> None:
        """`home` is a scratch folder that exists."""
        self.path, self.home = path, home
        inherited = programs.environment()
        self.env = {name: inherited[name] for name in _INHERITED_VARIABLES if name in inherited}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), home)
        self.env |= {f"XDG_{kind}_HOME": home for kind in ("DATA", "CACHE", "CONFIG", "STATE")}
        self.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in _DISABLED_FEATURES}
        self.env |= database_switches()
        # The scratch folder may lie in a repository, which OpenCode would mark as a project.
        self.env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(home)

    def _run(self, *arguments: str, database: str | None = None) -> str:
        try:
            done = subprocess.run(
                [self.path, *arguments],
                cwd=self.home,
                env=self.env | ({"OPENCODE_DB": database} if database else {}),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self.failure(str(error)) from error
        if done.returncode:
            output = (done.stderr or done.stdout).decode(errors="replace").strip()[-300:]
            raise self.failure(f"exit status {done.returncode}: {output}")
        return done.stdout.decode(errors="replace")

    def failure(self, cause: str) -> ProgramError:
        """Build the error that says why the program failed."""
        return ProgramError(
            f"OpenCode ({tilde(self.path)}) failed in a scratch folder ({cause}). Nothing was "
            "changed. Check that it runs, or name another with --opencode PATH."
        )

    def version(self) -> Version:
        return version_of(self._run("--version"))

    def new_database(self, version: Version, path: str | None = None) -> str:
        """Have OpenCode create an empty database, and return its path.

        Without `path`, the file gets the name that this OpenCode would use for the user's database.
        """
        options = ["--standalone"] if version >= (2,) else []
        self._run("session", "list", *options, database=path)
        folder = os.path.join(self.home, "opencode")
        names = os.listdir(folder) if os.path.isdir(folder) else []
        candidates = [
            path or "",
            *(os.path.join(folder, name) for name in names if name.endswith(".db")),
        ]
        if found := next(filter(os.path.isfile, candidates), None):
            return found
        raise self.failure("it made no database")

    @contextmanager
    def serving(self, database: str) -> Iterator["subprocess.Popen[bytes]"]:
        """Run a private 2.x server. It ends when its input closes, even if ocin is killed."""
        with subprocess.Popen(
            [self.path, "serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"],
            cwd=self.home,
            env=self.env | {"OPENCODE_DB": database},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                yield server
            finally:
                try:
                    server.communicate(timeout=10)
                except subprocess.TimeoutExpired:
                    server.kill()

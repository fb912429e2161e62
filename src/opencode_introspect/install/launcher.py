"""Find a command for starting `ocin` that will still work after an upgrade."""

import os
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from opencode_introspect.apps.opencode.environment import database_switches
from opencode_introspect.apps.opencode.sources.locate import chosen_database
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.support import programs
from opencode_introspect.support.folders import tilde


class Launcher(NamedTuple):
    """How another program starts `ocin`."""

    words: tuple[str, ...]
    #: The variables that say where data is. A scheduler does not inherit them from the shell.
    environment: dict[str, str]

    @property
    def program(self) -> str:
        return self.words[0]

    def command(self, name: str) -> list[str]:
        return [*self.words, name]


def find() -> Launcher:
    return Launcher(_program_words(), _environment())


def require_permanent_path(launcher: Launcher) -> None:
    """Raise an error if ocin's path may disappear, or cannot be written into a config file."""
    if _runs_from_cache():
        raise InvalidInputError(
            f"This copy of ocin is in a cache ({tilde(sys.prefix)}), as under `uvx` or `pipx run`, "
            "and could vanish any day. Nothing was changed.\nInstall it with `uv tool install` or "
            "`pipx install`, then run `ocin install` again."
        )
    for text in (launcher.program, *launcher.environment.values()):
        if not text.isprintable():
            raise InvalidInputError(
                f"The path {text!r} has a character that no config file can hold. Nothing was "
                "changed. Rename it, then run `ocin install` again."
            )


def _program_words() -> tuple[str, ...]:
    """Return the path of the `ocin` script, or else a command that runs the package."""
    name = "ocin.exe" if os.name == "nt" else "ocin"
    scripts = (os.path.join(sysconfig.get_path("scripts", scheme), name) for scheme in _schemes())
    script = next(filter(os.path.exists, scripts), None)
    if script is None:
        # Without -P, a project's own files could be imported in place of our modules.
        return sys.executable, "-P", "-m", "opencode_introspect"
    # A link such as ~/.local/bin/ocin outlives the environment that it points into today.
    for folder in programs.folders():
        link = os.path.join(folder, name)
        if os.path.islink(link) and os.path.realpath(link) == os.path.realpath(script):
            return (link,)
    return (os.path.abspath(script),)


def _schemes() -> list[str]:
    """List the installation schemes whose script folder may contain `ocin`."""
    in_environment = sys.prefix != sys.base_prefix
    user = [] if in_environment else [sysconfig.get_preferred_scheme("user")]
    return [*user, sysconfig.get_default_scheme()]


def _runs_from_cache() -> bool:
    """Tell whether this Python environment is inside a cache of uv or pipx.

    Only a `CACHEDIR.TAG` above the environment counts. One inside it just excludes it from backups.
    """
    parents = Path(sys.prefix).resolve().parents
    return any(os.path.exists(folder / "CACHEDIR.TAG") for folder in parents)


def _environment() -> dict[str, str]:
    names = ("OCIN_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR")
    paths = {name: path for name in names if (path := os.environ.get(name))}
    if database := chosen_database():
        paths["OPENCODE_DB"] = database
    absolute = {name: os.path.abspath(os.path.expanduser(path)) for name, path in paths.items()}
    return absolute | database_switches()

"""How other programs start `ocin`, by a path that lasts."""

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
    words: tuple[str, ...]
    #: The variables that say where data is. A scheduler or a desktop app has not got the shell's.
    environment: dict[str, str]

    @property
    def program(self) -> str:
        return self.words[0]

    def command(self, name: str) -> list[str]:
        return [*self.words, name]


def find() -> Launcher:
    return Launcher(_words(), _environment())


def require_lasting(launcher: Launcher) -> None:
    if _is_cached():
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


def _words() -> tuple[str, ...]:
    name = "ocin.exe" if os.name == "nt" else "ocin"
    scripts = (os.path.join(sysconfig.get_path("scripts", scheme), name) for scheme in _schemes())
    own = next(filter(os.path.exists, scripts), None)
    if own is None:
        # Without -P, a project's own files could stand in for our modules.
        return sys.executable, "-P", "-m", "opencode_introspect"
    # A link such as ~/.local/bin/ocin outlives the environment that it points into today.
    for folder in programs.folders():
        link = os.path.join(folder, name)
        if os.path.islink(link) and os.path.realpath(link) == os.path.realpath(own):
            return (link,)
    return (os.path.abspath(own),)


def _schemes() -> list[str]:
    in_environment = sys.prefix != sys.base_prefix
    user = [] if in_environment else [sysconfig.get_preferred_scheme("user")]
    return [*user, sysconfig.get_default_scheme()]


def _is_cached() -> bool:
    """uv and pipx tag their caches. An environment's own tag means only "do not back me up"."""
    above = Path(sys.prefix).resolve().parents
    return any(os.path.exists(folder / "CACHEDIR.TAG") for folder in above)


def _environment() -> dict[str, str]:
    names = ("OCIN_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
    paths = {name: path for name in names if (path := os.environ.get(name))}
    if database := chosen_database():
        paths["OPENCODE_DB"] = database
    absolute = {name: os.path.abspath(os.path.expanduser(path)) for name, path in paths.items()}
    return absolute | database_switches()

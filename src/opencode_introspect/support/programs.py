"""Find other programs, and never in the working folder.

That folder is often someone else's repository. Windows and `shutil.which` look there first, and
elsewhere an empty or relative entry in PATH does the same.
"""

import errno
import os

_WINDOWS_ENDINGS = ".COM;.EXE;.BAT;.CMD"


def folders() -> list[str]:
    """The absolute entries of PATH."""
    entries = (entry.strip('"') for entry in os.get_exec_path())
    return [entry for entry in entries if os.path.isabs(entry)]


def find(name: str) -> str | None:
    """The absolute path of a program. A name with a folder in it is the user's own choice."""
    if os.path.dirname(name):
        places = [os.path.abspath(name)]
    else:
        places = [os.path.join(folder, name) for folder in folders()]
    for place in places:
        for path in _spellings(place):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def require(name: str) -> str:
    """Like `find`, but raises `FileNotFoundError`, as starting a missing program does."""
    if path := find(name):
        return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def environment() -> dict[str, str]:
    """The environment for a program, in which it follows the same rule for those it starts."""
    # An empty PATH would mean the working folder.
    path = os.pathsep.join(folders()) or os.devnull
    return os.environ | {"PATH": path, "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"}


def _spellings(path: str) -> list[str]:
    """The files that a command can mean. Windows adds an ending, and runs no file without one."""
    if os.name != "nt":
        return [path]
    listed = os.environ.get("PATHEXT") or _WINDOWS_ENDINGS
    endings = tuple(ending for ending in listed.lower().split(";") if ending)
    return [path] if path.lower().endswith(endings) else [path + ending for ending in endings]

"""Find other programs on PATH, but never in the working folder.

That folder is often someone else's repository. On Windows, `shutil.which` and the system look there
first. On other systems, an empty or relative entry in PATH has the same effect.
"""

import errno
import os

_WINDOWS_EXTENSIONS = ".COM;.EXE;.BAT;.CMD"


def folders() -> list[str]:
    """Return the absolute entries of PATH."""
    path_folders = (folder.strip('"') for folder in os.get_exec_path())
    return [folder for folder in path_folders if os.path.isabs(folder)]


def find(name: str) -> str | None:
    """Return a program's absolute path, or None. A name that includes a folder is used as given."""
    if os.path.dirname(name):
        candidates = [os.path.abspath(name)]
    else:
        candidates = [os.path.join(folder, name) for folder in folders()]
    for candidate in candidates:
        for path in _with_extensions(candidate):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def require(name: str) -> str:
    """Return a program's absolute path, or raise `FileNotFoundError`."""
    if path := find(name):
        return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def environment() -> dict[str, str]:
    """Return an environment in which a child process also ignores the working folder."""
    # An empty PATH would mean the working folder.
    path = os.pathsep.join(folders()) or os.devnull
    return os.environ | {"PATH": path, "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"}


def _with_extensions(path: str) -> list[str]:
    """Return the files that a command can mean. Windows needs an extension, such as `.exe`."""
    if os.name != "nt":
        return [path]
    listed = os.environ.get("PATHEXT") or _WINDOWS_EXTENSIONS
    extensions = tuple(extension for extension in listed.lower().split(";") if extension)
    if path.lower().endswith(extensions):
        return [path]
    return [path + extension for extension in extensions]

"""Where things live: XDG folders on every platform, as with OpenCode."""

import os

_NAME = "opencode-introspect"


def xdg(variable: str, *default: str) -> str:
    return os.path.abspath(
        os.environ.get(variable) or os.path.join(os.path.expanduser("~"), *default)
    )


def data_home() -> str:
    return xdg("XDG_DATA_HOME", ".local", "share")


def _own(parent: str) -> str:
    chosen = os.environ.get("OCIN_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else os.path.join(parent, _NAME)


def archive_folder() -> str:
    return _own(data_home())


def index_folder() -> str:
    return _own(xdg("XDG_CACHE_HOME", ".cache"))


def make_private(folder: str) -> None:
    """Make a folder, or take one that exists, that only its owner can enter."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if os.name == "posix" and os.stat(folder).st_mode & 0o1077 in range(1, 0o100):
        os.chmod(folder, 0o700)  # A sticky folder such as /tmp is everyone's, and stays so.


def make_missing_folders(folder: str) -> list[str]:
    """Create a folder and its missing parents, all private. Return them, outermost first.

    Folders that exist keep their mode. `os.makedirs` would make only the last one private.
    """
    folder = os.path.abspath(folder)
    parent = os.path.dirname(folder)
    if os.path.lexists(folder) or parent == folder:
        return []
    created = make_missing_folders(parent)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return [*created, folder]


def project_root(folder: str) -> str:
    """The git work tree around a folder, or else the folder."""
    current = folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        current, child = os.path.dirname(current), current
        if current == child:
            return folder
    return current


def tilde(path: str) -> str:
    """A path as people write it."""
    home = os.path.expanduser("~").rstrip(os.sep)
    inside = home and (path == home or path.startswith(home + os.sep))
    return "~" + path[len(home) :] if inside else path


def inode_of(path: str) -> int:
    """The number that tells a file from one that replaces it, or 0 if there is no such file."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def flush(path: str) -> None:
    """Have a file, or the names in a folder, reach the disk."""
    if os.name == "posix" or os.path.isfile(path):
        descriptor = os.open(path, os.O_RDWR if os.path.isfile(path) else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

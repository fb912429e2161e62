"""Find and create folders. ocin uses the XDG folders on every platform."""

import os
import stat

_NAME = "opencode-introspect"


def xdg(variable: str, *default: str) -> str:
    """Return the folder in an environment variable, or else `default` under the home folder."""
    return os.path.abspath(
        os.environ.get(variable) or os.path.join(os.path.expanduser("~"), *default)
    )


def data_home() -> str:
    return xdg("XDG_DATA_HOME", ".local", "share")


def _ocin_folder(parent: str) -> str:
    """Return ocin's folder under `parent`, unless OCIN_HOME names another."""
    chosen = os.environ.get("OCIN_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else os.path.join(parent, _NAME)


def archive_folder() -> str:
    return _ocin_folder(data_home())


def index_folder() -> str:
    return _ocin_folder(xdg("XDG_CACHE_HOME", ".cache"))


def make_private(folder: str) -> None:
    """Create a folder if it is missing, and let only its owner enter it."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if os.name == "posix":
        mode = os.stat(folder).st_mode
        others_have_access = mode & (stat.S_IRWXG | stat.S_IRWXO)
        is_sticky = mode & stat.S_ISVTX  # Such a folder, like /tmp, is meant to be shared.
        if others_have_access and not is_sticky:
            os.chmod(folder, 0o700)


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


def is_local_folder(path: str) -> bool:
    """Tell whether a session's folder is here. A network path could hang, so it is never tried."""
    is_network_path = path.replace("\\", "/").startswith("//")
    return not is_network_path and os.path.isabs(path) and os.path.isdir(path)


def project_root(folder: str) -> str:
    """Return the root of the git work tree that contains a folder, or else the folder itself."""
    current = folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        current, child = os.path.dirname(current), current
        if current == child:
            return folder
    return current


def tilde(path: str) -> str:
    """Shorten a path for display, with `~` for the home folder."""
    home = os.path.expanduser("~").rstrip(os.sep)
    inside = home and (path == home or path.startswith(home + os.sep))
    return "~" + path[len(home) :] if inside else path


def inode_of(path: str) -> int:
    """Return a file's inode number, or 0 if it is missing. It changes when the file is replaced."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def flush(path: str) -> None:
    """Flush a file or a folder to the disk with fsync. Windows cannot flush a folder."""
    if os.name == "posix" or os.path.isfile(path):
        descriptor = os.open(path, os.O_RDWR if os.path.isfile(path) else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

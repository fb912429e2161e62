"""Work with the paths in sessions, as text. They may come from any platform, and are not opened."""

import posixpath

from opencode_introspect.model.filters import UNKNOWN


def is_windows(path: str) -> bool:
    """Return whether a path starts with a drive letter, or is a Windows network path."""
    return path.startswith("\\\\") or (path[1:2] == ":" and path[:1].isalpha())


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def resolve(path: str, directory: str) -> str:
    """Make a path absolute and normal. Windows paths come out with `/` and a capital drive."""
    is_normal = "/." not in path and "//" not in path and not path.endswith("/")
    if is_normal and path.startswith("/"):  # The usual case, which must be quick.
        return path
    if is_windows(path) or is_windows(directory) or directory.startswith("//"):
        path, directory = path.replace("\\", "/"), directory.replace("\\", "/")
    if path.startswith("~/"):
        path = _guess_home(directory) + path[1:]
    elif directory and not is_absolute(path):
        path = f"{directory.rstrip('/')}/{path}"
    if path.startswith("//?/"):  # Windows' prefix for a long path.
        path = f"//{path[8:]}" if path.startswith("//?/UNC/") else path[4:]
    path = posixpath.normpath(path)
    return path[0].upper() + path[1:] if is_windows(path) else path


def _guess_home(directory: str) -> str:
    """Guess the home folder of whoever worked in `directory`. Return `~` if there is no clue."""
    names = directory.split("/")
    if len(names) > 2 and names[1] in ("home", "Users"):
        return "/".join(names[:3])
    return "/root" if names[:2] == ["", "root"] else "~"


def comparable(path: str) -> str:
    """Return a form of the path that ignores case and the kind of separator."""
    return path.replace("\\", "/").casefold()


def is_inside(path: str, folder: str) -> bool:
    """Return whether a path is the folder or is below it. Both must come from `resolve`."""
    if ignores_case(path):
        path, folder = path.casefold(), folder.casefold()
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def ignores_case(path: str) -> bool:
    """Return whether a path is from Windows or macOS, whose file systems ignore case."""
    return is_windows(path) or path.startswith(("//", "/Users/", "/Volumes/"))


def identity(path: str) -> str:
    """Return a key that is equal for all spellings of one file's absolute path."""
    return comparable(path) if ignores_case(path) else path


class Spellings:
    """Gives each file one spelling, the first that it meets. Agents vary the case of paths."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, path: str) -> str:
        return self._first.setdefault(identity(path), path)


def last_name(path: str) -> str:
    """Return the name of the file or folder at the end of a path."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path


def relative(path: str, directory: str) -> str:
    """Return the path relative to `directory` if it is inside, or else unchanged."""
    if not directory:
        return path
    prefix = resolve(directory, "").rstrip("/") + "/"
    start, rest = path[: len(prefix)], path[len(prefix) :]
    return rest if start == prefix or identity(start) == identity(prefix) else path


def project_key(directory: str) -> str:
    """Return a directory's canonical form. App versions write Windows paths in different ways."""
    return resolve(directory, "") if directory else UNKNOWN

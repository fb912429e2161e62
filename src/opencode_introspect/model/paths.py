"""Paths as they stand in sessions. They may come from any platform, and are never opened."""

import posixpath

from opencode_introspect.model.filters import UNKNOWN


def is_windows(path: str) -> bool:
    return path.startswith("\\\\") or (path[1:2] == ":" and path[:1].isalpha())


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def resolve(path: str, directory: str) -> str:
    """Make a path absolute and normal. Windows paths come out with `/` and a capital drive."""
    if path[:1] == "/" and "/." not in path and "//" not in path and path[-1] != "/":
        return path
    if is_windows(path) or is_windows(directory):
        path, directory = path.replace("\\", "/"), directory.replace("\\", "/")
    if path.startswith("~/"):
        path = _home(directory) + path[1:]
    elif directory and not is_absolute(path):
        path = f"{directory.rstrip('/')}/{path}"
    path = posixpath.normpath(path)
    return path[0].upper() + path[1:] if is_windows(path) else path


def _home(directory: str) -> str:
    """The home folder of whoever worked in `directory`, if it tells."""
    steps = directory.split("/")
    if len(steps) > 2 and steps[1] in ("home", "Users"):
        return "/".join(steps[:3])
    return "/root" if steps[:2] == ["", "root"] else "~"


def comparable(path: str) -> str:
    """A spelling of the path for finding it, whatever its case and separators."""
    return path.replace("\\", "/").casefold()


def is_inside(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it. Both are as `resolve` gives them."""
    if ignores_case(path):
        path, folder = path.casefold(), folder.casefold()
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def ignores_case(path: str) -> bool:
    """Whether a path is from Windows or macOS, whose file systems ignore case."""
    return is_windows(path) or path.startswith(("//", "/Users/", "/Volumes/"))


def last_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path


def relative(path: str, directory: str) -> str:
    """The path from `directory` if it lies inside, else the path itself."""
    return path.removeprefix(resolve(directory, "").rstrip("/") + "/") if directory else path


def project_key(directory: str) -> str:
    """A directory in one spelling. Versions differ in how they write those of Windows."""
    return resolve(directory, "") if directory else UNKNOWN

"""Check and convert paths, so that OpenCode on this platform accepts them in its database.

OpenCode checks each path when it reads the row. One invalid path makes a whole list fail.
"""

import os
import re

from opencode_introspect.model import paths

_ON_WINDOWS = os.name == "nt"
_DRIVE = re.compile(r"[A-Za-z]:/")


def is_absolute(path: object) -> bool:
    """Return whether a value is an absolute path on any platform."""
    return type(path) is str and (path[:1] in ("/", "\\") or paths.is_windows(path))


def is_accepted(path: object, generation: int, *, windows: bool = _ON_WINDOWS) -> bool:
    """Return whether OpenCode accepts a stored path. 1.x takes `C:/` only on Windows."""
    if type(path) is not str:
        return False
    stored = path.replace("\\", "/") if windows else path
    takes_drives = windows or generation == 2
    return stored.startswith("/") or (takes_drives and _DRIVE.match(stored) is not None)


def accepted_form(path: object, generation: int, *, windows: bool = _ON_WINDOWS) -> str | None:
    """Convert any platform's absolute path to a form that OpenCode accepts. Else return None.

    `C:\\work` becomes `C:/work`, or `/C:/work` where OpenCode takes no drive letter.
    """
    if not (type(path) is str and is_absolute(path)):
        return None
    if windows and path.startswith("/") and _DRIVE.match(path, 1):
        return path[1:]
    if is_accepted(path, generation, windows=windows):
        return path
    form = path.replace("\\", "/")
    if not form.startswith("/"):
        form = f"{form[:2]}/{form[2:].lstrip('/')}"
    return form if is_accepted(form, generation, windows=windows) else f"/{form}"

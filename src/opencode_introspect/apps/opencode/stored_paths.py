"""Which paths OpenCode on this platform accepts in its database.

It checks each path as it reads the row, and one that it refuses fails the whole list.
"""

import os
import re

from opencode_introspect.model import paths

_ON_WINDOWS = os.name == "nt"
_DRIVE = re.compile(r"[A-Za-z]:/")


def is_absolute(path: object) -> bool:
    """Whether it is an absolute path on some platform."""
    return type(path) is str and (path[:1] in ("/", "\\") or paths.is_windows(path))


def is_accepted(path: object, generation: int, *, windows: bool = _ON_WINDOWS) -> bool:
    if type(path) is not str:
        return False
    stored = path.replace("\\", "/") if windows else path
    takes_drives = windows or generation == 2
    return stored.startswith("/") or (takes_drives and _DRIVE.match(stored) is not None)


def accepted_form(path: object, generation: int, *, windows: bool = _ON_WINDOWS) -> str | None:
    """An absolute path of any platform, spelled so that OpenCode accepts it. Else None.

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

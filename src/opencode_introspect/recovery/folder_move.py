"""Check the two folders of `move`, and work out where each session's folder is now."""

import os
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model import paths


class MovedFolder(NamedTuple):
    """A folder that the user moved or renamed. The old path may be from another platform."""

    old: str
    new: str

    @classmethod
    def checked(cls, old: str, new: str) -> "MovedFolder":
        """Make both paths absolute. The new folder must exist."""
        if not (old and new):
            raise InvalidInputError(
                "A folder's name is empty. Give the old folder and the new one."
            )
        destination = os.path.realpath(os.path.expanduser(new))
        if not os.path.isdir(destination):
            raise InvalidInputError(
                f"{new} is not a folder. Nothing was changed. `move` changes only where sessions "
                "are listed, so move the folder itself first."
            )
        if not paths.is_absolute(old):
            old = os.path.abspath(os.path.expanduser(old))
        return cls(old, destination)

    def new_path(self, folder: str) -> str | None:
        """Return where a folder is now, or None if it was not in the old one."""
        path, new = paths.resolve(folder, ""), paths.resolve(self.new, "")
        for old in (paths.resolve(form, "") for form in (self.old, os.path.realpath(self.old))):
            if paths.is_inside(path, old):
                is_there_already = paths.is_inside(new, old) and paths.is_inside(path, new)
                below = path[len(old) :].strip("/")
                return folder if is_there_already else os.path.normpath(f"{self.new}/{below}")
        return None

"""Which files a user means by a path."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model import paths


class Wanted(NamedTuple):
    """A file, or a folder with all in it."""

    #: With `/` at its end, and at its start if it is not anchored.
    path: str
    #: It is a whole path, and not a run of names anywhere in one.
    anchored: bool

    @property
    def last_name(self) -> str:
        return self.path[:-1].rpartition("/")[2]

    def has(self, path: str) -> bool:
        wanted, path = self.path, f"{path}/"
        if paths.ignores_case(path):
            wanted, path = wanted.casefold(), path.casefold()
        return path.startswith(wanted) if self.anchored else wanted in f"/{path}"


class Fragment(NamedTuple):
    """Any path that has some text in it, in any case."""

    text: str

    @property
    def last_name(self) -> str:
        return ""

    def has(self, path: str) -> bool:
        return self.text in paths.comparable(path)


Reading = Wanted | Fragment


def readings(path: str, *, anywhere: bool) -> Sequence[Reading]:
    """What a path may mean, likeliest first. The first that any session touched is taken.

    With `anywhere`, a name in the working directory is no likelier than that name in any project.
    """
    found = _whole_names(path)
    if not anywhere:
        return found
    in_any_project = [wanted for wanted in found if not wanted.anchored]
    return [*(in_any_project or found), Fragment(paths.comparable(path))]


def _whole_names(path: str) -> list[Wanted]:
    if not path or "\0" in path:
        raise InvalidInputError(
            f"{path!r} is not a path. Name a file or a folder, or leave it out."
        )
    path = path.encode(errors="replace").decode()
    if paths.is_windows(path):
        return [_anchored(path)]
    path = os.path.expanduser(path)
    whole = os.path.abspath(path)
    # OpenCode may have known a folder by its link or by its target.
    found = [_anchored(whole), _anchored(os.path.realpath(whole))]
    names = path.replace("\\", "/")
    if names.startswith("/"):  # On Windows, the path of a session from another machine.
        found.append(_anchored(names))
    elif names.partition("/")[0] not in (".", ".."):
        found.append(Wanted(f"/{paths.resolve(names, '')}/", anchored=False))
    return list(dict.fromkeys(found))


def _anchored(path: str) -> Wanted:
    return Wanted(paths.resolve(path, "").rstrip("/") + "/", anchored=True)

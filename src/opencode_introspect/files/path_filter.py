"""Work out which files a user means by a path."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model import paths
from opencode_introspect.support.surrogates import replace_surrogates


class WholeNames(NamedTuple):
    """Matches a file, or a folder and everything in it, by whole names."""

    #: It ends with `/`. If it is not anchored, it also starts with `/`.
    path: str
    #: It must be at the start of a path. Otherwise it may be anywhere in one.
    anchored: bool

    @property
    def last_name(self) -> str:
        """A file or folder name that every matching path has."""
        return self.path[:-1].rpartition("/")[2]

    def matches(self, path: str) -> bool:
        wanted, path = self.path, f"{path}/"
        if paths.ignores_case(path):
            wanted, path = wanted.casefold(), path.casefold()
        return path.startswith(wanted) if self.anchored else wanted in f"/{path}"


class Substring(NamedTuple):
    """Matches any path that contains a text, ignoring case."""

    text: str

    @property
    def last_name(self) -> str:
        return ""

    def matches(self, path: str) -> bool:
        return self.text in paths.comparable(path)


PathFilter = WholeNames | Substring


def candidate_filters(path: str, *, anywhere: bool) -> Sequence[PathFilter]:
    """List what a path may mean, the likeliest first. Use the first one that has any match.

    With `anywhere`, a relative path does not start at the working directory, and it may also be
    only a part of a name.
    """
    by_names = _by_whole_names(path)
    if not anywhere:
        return by_names
    in_any_project = [candidate for candidate in by_names if not candidate.anchored]
    return [*(in_any_project or by_names), Substring(paths.comparable(path))]


def _by_whole_names(path: str) -> list[WholeNames]:
    if not path or "\0" in path:
        raise InvalidInputError(
            f"{path!r} is not a path. Name a file or a folder, or leave it out."
        )
    path = replace_surrogates(path)
    if paths.is_windows(path):
        return [_anchored(path)]
    path = os.path.expanduser(path)
    absolute = os.path.abspath(path)
    # The app may have recorded a symbolic link or its target.
    filters = [_anchored(absolute), _anchored(os.path.realpath(absolute))]
    path = path.replace("\\", "/")
    if path.startswith("/"):  # On Windows, the path of a session from another machine.
        filters.append(_anchored(path))
    elif path.partition("/")[0] not in (".", ".."):
        filters.append(WholeNames(f"/{paths.resolve(path, '')}/", anchored=False))
    return list(dict.fromkeys(filters))


def _anchored(path: str) -> WholeNames:
    return WholeNames(paths.resolve(path, "").rstrip("/") + "/", anchored=True)

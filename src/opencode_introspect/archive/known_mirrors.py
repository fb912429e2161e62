"""`mirrors.json`, beside the archive: the mirrors that this home uses, and when it last did."""

import os
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.support.json_notes import JsonNotes

_FILE_NAME = "mirrors.json"


class KnownMirror(NamedTuple):
    #: Every `sync` makes a round with it.
    automatic: bool = False
    #: When a round last ended, in Unix milliseconds, or 0. It may be up to an hour too early.
    last_round: int = 0


def absolute(folder: str) -> str:
    """Return the path under which a mirror is known."""
    if not folder:
        raise InvalidInputError("The folder's name is empty. Name a folder that you share.")
    return os.path.abspath(os.path.expanduser(folder))


def load(archive_path: str) -> dict[str, KnownMirror]:
    """Return each known mirror by its path."""
    return {
        path: KnownMirror(*fields)
        for path, fields in JsonNotes(archive_path, _FILE_NAME).entries.items()
        if type(fields) is list and list(map(type, fields)) == [bool, int]
    }


def save(archive_path: str, path: str, mirror: KnownMirror) -> None:
    JsonNotes(archive_path, _FILE_NAME).put(path, mirror)

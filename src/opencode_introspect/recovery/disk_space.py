"""Refuse to start a write for which the disk has too little room."""

import os
import shutil

from opencode_introspect.errors import WriteError
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import file_size

_SPARE_BYTES = 2_000_000


def require_room(folder: str, needed: float) -> None:
    folder = os.path.abspath(folder)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    free = shutil.disk_usage(folder).free
    if free < needed + _SPARE_BYTES:
        raise WriteError(
            f"There is too little disk space at {tilde(folder)}: this needs about "
            f"{file_size(needed + _SPARE_BYTES)}, and {file_size(free)} is free. Nothing was "
            "changed. Make room, then run the command again."
        )

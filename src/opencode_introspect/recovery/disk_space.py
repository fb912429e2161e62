"""Refuse to start a write for which the disk has too little room."""

import os
import shutil

from opencode_introspect.errors import WriteError
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import file_size

SPARE_BYTES = 2_000_000


def existing_folder(path: str) -> str:
    """Return a path if it is a folder, or else the nearest folder above it that exists."""
    folder = os.path.abspath(path)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def free_bytes(path: str) -> int:
    """Return the free space of the disk that holds a path, or would hold it."""
    return shutil.disk_usage(existing_folder(path)).free


def require_room(folder: str, needed: float) -> None:
    folder = existing_folder(folder)
    free = free_bytes(folder)
    if free < needed + SPARE_BYTES:
        raise WriteError(
            f"There is too little disk space at {tilde(folder)}: this needs about "
            f"{file_size(needed + SPARE_BYTES)}, and {file_size(free)} is free. Nothing was "
            "changed. Make room, then run the command again."
        )

"""Read the body of a record from a file, and say when a body is too large to read."""

import os
import stat

from opencode_introspect.model.records import MAX_RECORD_BYTES
from opencode_introspect.support import memory
from opencode_introspect.support.folders import tilde

# Archiving a new version holds it, the archived one, and the pack that this came from.
_COPIES_WHILE_ARCHIVING = 3


def too_large(what: str, size: int) -> str | None:
    """Why a record of this size is skipped, or None if it is not."""
    if size > MAX_RECORD_BYTES:
        return (
            f"Skipped {what}: its {size / 1e6:.0f} MB are over the limit of "
            f"{MAX_RECORD_BYTES / 1e6:.0f} MB for one record."
        )
    if size > memory.SMALL_BYTES and not memory.has_room(size * _COPIES_WHILE_ARCHIVING):
        return out_of_memory(what, size)
    return None


def out_of_memory(what: str, size: int) -> str:
    return (
        f"Skipped {what}: its {size / 1e6:.0f} MB need more memory than is free. "
        "It is read once there is enough."
    )


def contents(path: str, problems: list[str]) -> bytes | None:
    """A file's bytes. None if it is missing, or else the reason is added to `problems`."""
    try:
        found = os.lstat(path)
        if not stat.S_ISREG(found.st_mode):
            return None  # A link could lead to credentials.
        if problem := too_large(tilde(path), found.st_size):
            problems.append(problem)
            return None
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        problems.append(f"Cannot read {tilde(path)}: {error.strerror}.")
        return None

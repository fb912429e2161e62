"""Read the body of a record from a file, and refuse a body that is too large."""

import os
import stat

from opencode_introspect.model.records import MAX_RECORD_BYTES
from opencode_introspect.support import memory
from opencode_introspect.support.folders import tilde

# To archive a new version, memory must hold it, the archived version, and that version's pack.
_COPIES_WHILE_ARCHIVING = 3


def size_problem(description: str, size: int) -> str | None:
    """Return the message for a record that is too large to read, or None if it can be read."""
    if size > MAX_RECORD_BYTES:
        return (
            f"Skipped {description}: its {size / 1e6:.0f} MB are over the limit of "
            f"{MAX_RECORD_BYTES / 1e6:.0f} MB for one record."
        )
    if size > memory.SMALL_BYTES and not memory.has_room(size * _COPIES_WHILE_ARCHIVING):
        return out_of_memory_message(description, size)
    return None


def out_of_memory_message(description: str, size: int) -> str:
    return (
        f"Skipped {description}: its {size / 1e6:.0f} MB need more memory than is free. "
        "It is read once there is enough."
    )


def read_file(path: str, problems: list[str]) -> bytes | None:
    """Return a regular file's bytes, or None. If it exists and cannot be read, add a problem."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            return None  # A link could lead to credentials.
        if problem := size_problem(tilde(path), status.st_size):
            problems.append(problem)
            return None
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        problems.append(f"Cannot read {tilde(path)}: {error.strerror}.")
        return None

"""Make stamps: short strings that change when a file or a text changes."""

import os
import time

from opencode_introspect.errors import SourceError
from opencode_introspect.support.folders import tilde

# A file that changed this recently can change again without getting a new modification time.
# Also, a commit in a WAL becomes visible only after its fsync.
_RECENT_NANOSECONDS = 2_000_000_000


def file_stamp(path: str, *, settled: bool = False) -> str:
    """Return a stamp of a file's inode, size and modification time, or "-" if it is missing.

    With `settled`, a file that changed a moment ago gets a random stamp. So it still counts as
    changed the next time.
    """
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "-"
    except OSError as error:  # An unreadable file must not look like a deleted one.
        raise SourceError(f"Cannot read {tilde(path)}: {error.strerror}.") from error
    if settled and abs(time.time_ns() - stat.st_mtime_ns) < _RECENT_NANOSECONDS:
        return os.urandom(8).hex()
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}"


def file_size(path: str) -> int:
    """Return a file's size in bytes, or 0 if there is no such file."""
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def digest(text: str) -> str:
    """Return a stamp of a text's length and CRC-32. It is not a secure hash."""
    from zlib import crc32

    data = text.encode(errors="surrogatepass")
    return f"{len(data):x}.{crc32(data):08x}"


def folder_size(path: str) -> int:
    """Return the total size of the files in a folder and its subfolders."""
    total = 0
    for folder, _, names in os.walk(path):
        total += sum(file_size(os.path.join(folder, name)) for name in names)
    return total

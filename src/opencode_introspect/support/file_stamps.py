"""Stamps of files: what `stat` says of them."""

import os
import time

from opencode_introspect.errors import SourceError
from opencode_introspect.support.folders import tilde

# A file this young may change again within its file system's tick, and a commit that is in the WAL
# becomes visible only after its fsync.
_SETTLING_NANOSECONDS = 2_000_000_000


def file_stamp(path: str, *, settled: bool = False) -> str:
    """With `settled`, a file that changed a moment ago gets a stamp that nothing equals."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "-"
    except OSError as error:  # What cannot be seen has not vanished.
        raise SourceError(f"Cannot read {tilde(path)}: {error.strerror}.") from error
    if settled and abs(time.time_ns() - stat.st_mtime_ns) < _SETTLING_NANOSECONDS:
        return os.urandom(8).hex()
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}"


def file_size(path: str) -> int:
    """0 if there is no such file."""
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def digest(text: str) -> str:
    from zlib import crc32

    data = text.encode(errors="surrogatepass")
    return f"{len(data):x}.{crc32(data):08x}"

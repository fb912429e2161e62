"""Which processes have OpenCode's database open."""

import os
import struct
import sys
from contextlib import suppress

#: Stands for a process whose id is not visible from here, such as one in another container.
UNKNOWN_PID = 0
_DELETED = " (deleted)"


def holders(database: str) -> list[int]:
    """Call it while this process has no connection to the file: closing it drops our own locks."""
    # The second file still shows a process whose database was deleted under it.
    files = [path for path in (database, f"{database}-shm") if os.path.isfile(path)]
    return sorted({pid for path in files for pid in _holders_of(path)})


def deleted_but_open(database: str) -> dict[int, dict[str, str]]:
    """The processes that still use a deleted database or WAL, with where to read each by name.

    Only Linux tells: psutil leaves deleted files out elsewhere, and Windows deletes no open file.
    """
    found = {}
    pids = os.listdir("/proc") if sys.platform == "linux" and os.path.isdir("/proc") else []
    folder = os.path.dirname(database)
    for pid in {int(name) for name in pids if name.isdigit()} - {os.getpid()}:
        links = _open_files(pid)
        own = {
            path: links.get(path + _DELETED) or links.get(path)
            for path in (database, f"{database}-wal")
        }
        if any(path + _DELETED in links for path in own) and _sees_the_same(pid, folder):
            found[pid] = {os.path.basename(path): link for path, link in own.items() if link}
    return found


def _open_files(pid: int) -> dict[str, str]:
    links = {}
    with suppress(OSError):
        for number in os.listdir(folder := f"/proc/{pid}/fd"):
            with suppress(OSError):
                link = f"{folder}/{number}"
                links[os.readlink(link)] = link
    return links


def _sees_the_same(pid: int, folder: str) -> bool:
    """In a container, the same path can be another folder."""
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    try:
        return os.path.samefile(f"/proc/{pid}/root{folder}", folder)
    except OSError:
        return False


if sys.platform == "win32":

    def _holders_of(path: str) -> list[int]:
        import psutil

        found = []
        for process in psutil.process_iter(["name"]):
            if "opencode" in (process.info["name"] or "").lower():
                try:
                    if any(os.path.samefile(f.path, path) for f in process.open_files()):
                        found.append(process.pid)
                except (psutil.Error, OSError):
                    continue
        return found

else:
    import fcntl

    # `struct flock` is (type, whence, start, length, pid) on Linux, and starts at `start` on BSD.
    _LAYOUT, _TYPE, _PID = ("hhqqi4x", 0, 4) if sys.platform == "linux" else ("qqihh", 3, 2)

    def _holders_of(path: str) -> list[int]:
        """SQLite keeps a shared lock for as long as a connection to a WAL database is open."""
        asked = [fcntl.F_WRLCK if n == _TYPE else 0 for n in range(5)]
        try:
            with open(path, "rb", buffering=0) as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_LAYOUT, *asked))
        except OSError:
            return []
        lock = struct.unpack(_LAYOUT, answer)
        return [] if lock[_TYPE] == fcntl.F_UNLCK else [max(lock[_PID], UNKNOWN_PID)]

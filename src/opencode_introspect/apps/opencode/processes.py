"""Find the processes that have OpenCode's database open."""

import os
import struct
import sys
from contextlib import suppress

from opencode_introspect.support import programs

#: Stands for a process whose id is not known: one in another container, or any on Windows.
UNKNOWN_PID = 0
_DELETED = " (deleted)"
_MACOS_LSOF = "/usr/sbin/lsof"
_LSOF_TIMEOUT_SECONDS = 10


def holders(database: str) -> list[int]:
    """List the ids of the processes that have a database open.

    Call this only while this process has no connection to it. The check opens and closes the file,
    and on POSIX that drops all of this process's locks on it. Windows would count this process.
    """
    # The `-shm` file still shows a process whose database was deleted under it.
    files = [path for path in (database, f"{database}-shm") if os.path.isfile(path)]
    return sorted({pid for path in files for pid in _holders_of(path)})


def deleted_but_open(database: str) -> dict[int, dict[str, str]]:
    """Find the processes that still use a deleted database or WAL.

    For each process id, the result maps a file's name to the path in `/proc` where it can be read.
    Only Linux has such paths. Windows deletes no open file.
    """
    if sys.platform == "darwin":
        return {pid: {} for pid in deleted_by_lsof(database)}
    return _deleted_by_proc(database) if sys.platform == "linux" and os.path.isdir("/proc") else {}


def deleted_by_lsof(database: str) -> set[int]:
    """Ask `lsof` which processes have a deleted database or WAL open. psutil hides such files."""
    import subprocess

    # `+L1` selects the files that have no name left, and `-Fpn` prints `pPID` and `nPATH` lines.
    command = [programs.find("lsof") or _MACOS_LSOF, "-nPw", "+L1", "-Fpn"]
    try:
        listing = subprocess.run(
            command,
            env={"LC_ALL": "C"},  # Then it writes each byte outside ASCII as `\xNN`.
            capture_output=True,
            timeout=_LSOF_TIMEOUT_SECONDS,
            check=False,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        return set()
    escaped = os.fsencode(database).decode("ascii", "backslashreplace")
    pids, pid = set(), UNKNOWN_PID
    for line in listing.splitlines():
        field, value = line[:1], line[1:]
        # macOS may name a file by its volume, which it also shows at `/`.
        path = value.removeprefix("/System/Volumes/Data").removesuffix(_DELETED)
        if field == "p":
            pid = int(value)
        elif field == "n" and path in (escaped, f"{escaped}-wal"):
            pids.add(pid)
    return pids - {os.getpid()}


def _deleted_by_proc(database: str) -> dict[int, dict[str, str]]:
    by_pid = {}
    pids = os.listdir("/proc")
    folder = os.path.dirname(database)
    for pid in {int(name) for name in pids if name.isdigit()} - {os.getpid()}:
        links = _open_files(pid)
        database_links = {
            path: links.get(path + _DELETED) or links.get(path)
            for path in (database, f"{database}-wal")
        }
        if any(path + _DELETED in links for path in database_links) and _sees_the_same_folder(
            pid, folder
        ):
            by_pid[pid] = {
                os.path.basename(path): link for path, link in database_links.items() if link
            }
    return by_pid


def _open_files(pid: int) -> dict[str, str]:
    """Map the path of each file that a process has open to its link in `/proc`."""
    links = {}
    with suppress(OSError):
        for number in os.listdir(folder := f"/proc/{pid}/fd"):
            with suppress(OSError):
                link = f"{folder}/{number}"
                links[os.readlink(link)] = link
    return links


def _sees_the_same_folder(pid: int, folder: str) -> bool:
    """Return whether a path is the same folder for another process.

    In a container it may not be.
    """
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    try:
        return os.path.samefile(f"/proc/{pid}/root{folder}", folder)
    except OSError:
        return False


if sys.platform == "win32":
    import _winapi

    _SHARE_NOTHING, _SHARING_VIOLATION = 0, 32

    def _holders_of(path: str) -> list[int]:
        """Try to open a file as its only user. Windows refuses if any process has it open."""
        try:
            handle = _winapi.CreateFile(
                path, _winapi.GENERIC_READ, _SHARE_NOTHING, 0, _winapi.OPEN_EXISTING, 0, 0
            )
        except OSError as error:
            return [UNKNOWN_PID] if error.winerror == _SHARING_VIOLATION else []
        _winapi.CloseHandle(handle)
        return []

else:
    import fcntl

    # `struct flock` is (type, whence, start, length, pid) on Linux, and starts at `start` on BSD.
    if sys.platform == "linux":
        _LAYOUT, _TYPE_FIELD, _PID_FIELD = "hhqqi4x", 0, 4
    else:
        _LAYOUT, _TYPE_FIELD, _PID_FIELD = "qqihh", 3, 2

    def _holders_of(path: str) -> list[int]:
        """Ask the system who has a lock on a file. SQLite holds one while a connection is open."""
        request = [fcntl.F_WRLCK if position == _TYPE_FIELD else 0 for position in range(5)]
        try:
            with open(path, "rb", buffering=0) as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_LAYOUT, *request))
        except OSError:
            return []
        lock = struct.unpack(_LAYOUT, answer)
        return [] if lock[_TYPE_FIELD] == fcntl.F_UNLCK else [max(lock[_PID_FIELD], UNKNOWN_PID)]
